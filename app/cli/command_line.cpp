#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "cli/command_list.h"
#include "cli/output.h"
#include "engine/device.h"

namespace opscope::cli {
namespace {

void declare(CLI::App& parser, const Option& option) {
  if (option.valueName.empty()) {
    parser.add_flag(option.name)->description(option.help);
    return;
  }
  const bool positional = isPositional(option);
  CLI::Option* added = parser.add_option(option.name, CLI::callback_t(), option.help);
  added->type_name(positional ? "" : option.valueName)->required(option.required);
  if (option.repeatable) added->take_all();
  if (option.repeatable && positional) added->expected(1, -1)->allow_extra_args();
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

Arguments argumentsOf(const CLI::App& parser, const Command& command) {
  std::map<std::string, std::vector<std::string>> values;
  for (const Option& option : command.options) {
    const std::string key = namesOf(option).back();
    const CLI::Option* parsed = parser.get_option(key);
    if (parsed->count() > 0) values[key] = parsed->results();
  }
  return Arguments(std::move(values));
}

}  // namespace

int runWords(std::vector<std::string> words) {
  CLI::App root("A debugger for neural-network graphs: draw a model, run any node, see its tensor.",
                "opscope");
  root.set_version_flag("--version", "opscope " OPSCOPE_VERSION);
  root.require_subcommand(0, 1);
  const std::vector<Command> commands = allCommands();
  for (const Command& command : commands) {
    CLI::App& parser = command.name.empty() ? root : *root.add_subcommand(command.name, command.help);
    for (const Option& option : command.options) declare(parser, option);
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the end.
    root.parse(words);
  } catch (const CLI::Success& helpOrVersion) {
    return root.exit(helpOrVersion);
  } catch (const CLI::ParseError& error) {
    wrongUsage("{} (see --help)", error.what());
  }
  const CLI::App& chosen = root.get_subcommands().empty() ? root : *root.get_subcommands().front();
  // The window's options would be lost before a command's name.
  for (const CLI::Option* option : root.parse_order()) {
    if (&chosen != &root && option->nonpositional() && option->get_name() != "--catalog")
      wrongUsage("write {} after '{}' (see --help)", option->get_name(), chosen.get_name());
  }
  for (const Command& command : commands) {
    if (command.name == (&chosen == &root ? "" : chosen.get_name()))
      return command.run(argumentsOf(chosen, command));
  }
  wrongUsage("there is no such command (see --help)");
}

namespace {

int runAndReport(int argc, char** argv) {
  try {
    const int status = runWords({argv + std::min(argc, 1), argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) systemError("cannot write the output");
    return status;
  } catch (const std::bad_alloc&) {
    printMessage("out of memory");
  } catch (const std::exception& error) {
    printMessage(error.what());
  }
  return exitError;
}

bool isRunning = false;

// OpenMP ends the program with the status 1 when it cannot make a thread, which would read as a finding.
void refuseEarlyExit() {
  if (!isRunning) return;
  printMessage("a library ended the program; if it could not make threads, try --threads 1");
  std::_Exit(exitError);
}

}  // namespace

int runCommandLine(int argc, char** argv) {
  isRunning = std::atexit(refuseEarlyExit) == 0;
  const int status = runAndReport(argc, argv);
  closeDevices();
  isRunning = false;
  return status;
}

}  // namespace opscope::cli
