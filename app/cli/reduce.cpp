#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "analysis/repair/reduction.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "formats/formats.h"

namespace opscope::cli {
namespace {

// The shell reads the user's command, and gets the path as an argument. Gives the status as the shell has it.
int runCheck(const std::string& command, std::string path) {
  constexpr int cannotExecute = 126, notFound = 127, bySignal = 128;
  std::string shell = "/bin/sh", flag = "-c", script = command + " \"$1\"";
  const std::array<char*, 6> words{shell.data(), flag.data(), script.data(),
                                   shell.data(), path.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO,
                                   STDOUT_FILENO);  // Standard output is for the result.
  pid_t child = 0;
  errno = posix_spawn(&child, shell.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (errno != 0) systemError(shell);
  // Ctrl+C ends the command, and then this, which first removes the part.
  const auto earlier = std::signal(SIGINT, SIG_IGN);
  int ending = 0;
  waitpid(child, &ending, 0);
  std::signal(SIGINT, earlier);
  const int status = WIFSIGNALED(ending) ? bySignal + WTERMSIG(ending) : WEXITSTATUS(ending);
  if (status == bySignal + SIGINT) throw Error(ErrorKind::System, "interrupted");
  if (status == cannotExecute || status == notFound)
    wrongUsage("the command {} could not be started", inQuotes(command));
  return status;
}

int runReduce(const Arguments& arguments) {
  const ModelPtr model = openForRunning(arguments.text("MODEL"));
  requireGraph(*model, "this command");
  const Reduction result = withContext(arguments.text("MODEL"), [&] {
    const RunRequest run = runRequestFrom(arguments, model);
    return reduceModel(
        {.model = model, .run = run.options, .to = refsOf(run.tensors), .path = arguments.text("--output")},
        [&](const std::string& path, const std::string& progress) {
          printMessage(progress);
          return runCheck(arguments.text("--check"), path);
        });
  });
  for (const std::string& note : result.part.notes) printMessage(note);
  std::vector<std::string> names;
  names.reserve(result.nodes.size());
  for (const NodeRef& node : result.nodes) names.push_back(qualifiedName(*model, node));
  if (arguments.has("--json")) {
    printJson({{"model", arguments.text("--output")},
               {"nodes", names},
               {"nodes_before", result.nodesBefore},
               {"calls", result.calls}});
    return exitSuccess;
  }
  printLine(fmt::format("{}: the command still fails on {} of {} nodes; it was called {} times",
                        printable(arguments.text("--output")), names.size(), result.nodesBefore,
                        result.calls));
  for (size_t i = 0; i < names.size(); ++i)
    printLine(fmt::format("  {} ({})", printable(names[i]), printable(nodeAt(*model, result.nodes[i]).op)));
  return exitSuccess;
}

}  // namespace

Command reduceCommand() {
  return {"reduce", "Shrink a model while your own command still fails on it",
          withRunOptions({modelOption(),
                          modelOutputOption(),
                          {.name = "--check",
                           .valueName = "COMMAND",
                           .help = "Gets each part's path as its last argument, and fails by its exit status",
                           .required = true}}),
          runReduce};
}

}  // namespace opscope::cli
