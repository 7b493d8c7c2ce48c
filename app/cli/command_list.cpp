#include "cli/command_list.h"

#include <algorithm>
#include <sstream>

#include "cli/serve.h"
#include "formats/catalogs.h"

namespace opscope::cli {
namespace {

// A command that opens models, which are given without an option's name, also takes --catalog.
void addCatalogOption(Command& command) {
  if (std::none_of(command.options.begin(), command.options.end(), isPositional)) return;
  command.options.push_back(
      {.name = "--catalog",
       .valueName = "FILE",
       .help = "A Netron metadata file that adds ops, categories, names and descriptions",
       .repeatable = true});
  command.run = [run = std::move(command.run)](const Arguments& arguments) {
    useCatalogFiles(arguments.all("--catalog"));
    return run(arguments);
  };
}

}  // namespace

std::vector<Command> allCommands() {
  std::vector<Command> commands;
  commands.push_back(infoCommand());
  commands.push_back(exportCommand());
  commands.push_back(runCommand());
  commands.push_back(nanCommand());
  commands.push_back(diffCommand());
  commands.push_back(extractCommand());
  commands.push_back(fixCommand());
  commands.push_back(editCommand());
  commands.push_back(reduceCommand());
  commands.push_back(planCommand());
  commands.push_back(profileCommand());
  commands.push_back(devicesCommand());
  commands.push_back(windowCommand());
  for (Command& command : commands) addCatalogOption(command);
  commands.push_back(opsCommand());
  commands.push_back(serveCommand());
  commands.push_back(completionCommand());
  commands.push_back(manualCommand());
  return commands;
}

bool isPositional(const Option& option) { return !option.name.starts_with('-'); }

std::vector<std::string> namesOf(const Option& option) { return splitAt(option.name, ','); }

std::vector<std::string> splitAt(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace opscope::cli
