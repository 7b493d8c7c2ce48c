#include "analysis/runtimes/python_job.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/held_signals.h"
#include "base/text.h"
#include "tensor/npy.h"

namespace opscope {

PythonJob::PythonJob() { holdSignals(); }

PythonJob::~PythonJob() {
  if (process_ > 0) {
    kill(-process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  folder_.reset();
  releaseSignals();
}

// As a script, so that nothing is imported from the working folder, which may be a stranger's.
void PythonJob::start(std::string program) {
  const char* preset = std::getenv("OPSCOPE_PYTHON");
  if (program.empty()) program = preset != nullptr && *preset != '\0' ? preset : "python3";
  std::string script = installedPath("share/opscope/resources/bridge.py"), folder = pathOf("");
  const std::array<char*, 4> words{program.data(), script.data(), folder.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, pathOf("log").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int failure = posix_spawnp(&process_, program.c_str(), &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) return;
  process_ = 0;
  wrongUsage("cannot start {}: {}; name a Python with --python", inQuotes(program), std::strerror(failure));
}

int PythonJob::wait(double seconds, const Task& task) {
  const auto started = std::chrono::steady_clock::now();
  int ending = 0;
  while (waitpid(process_, &ending, WNOHANG) == 0) {
    task.report("Waiting for Python");
    if (isSignalWaiting()) throw Error(ErrorKind::System, "interrupted");
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() > seconds)
      overLimit("it has not answered in {} s, and was stopped; allow more with --timeout", seconds);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  process_ = 0;
  return ending;
}

std::string PythonJob::lastWords() const {
  std::ifstream log(pathOf("log"));
  std::string last;
  for (std::string line; std::getline(log, line);) last = line.empty() ? last : line;
  return last.empty() ? "" : "; it last said: " + printable(last, 400);
}

PythonAnswer PythonJob::run(const nlohmann::json& job, const std::vector<Tensor>& inputs,
                            const PythonChoice& python, const Task& task) {
  try {
    writeFile(pathOf("job.json"), job.dump());
  } catch (const nlohmann::json::type_error&) {
    unsupported("a name, a path or the text is not UTF-8");
  }
  if (!inputs.empty()) {
    NamedTensors byPosition;
    for (const Tensor& input : inputs) byPosition.emplace_back(std::to_string(byPosition.size()), input);
    OutputFile file(pathOf("inputs.npz"), {});
    appendNpz(file, byPosition, "");
    file.commit();
  }
  start(python.program);
  const int ending = wait(python.seconds, task);
  // A library may still crash as it is unloaded, when the answer is whole.
  const nlohmann::json answer = nlohmann::json::parse(std::ifstream(pathOf("answer.json")), nullptr, false);
  if (!answer.is_object() && WIFSIGNALED(ending))
    unsupported("it crashed ({}){}", strsignal(WTERMSIG(ending)), lastWords());
  if (!answer.is_object())
    unsupported("it ended with the status {}, and no answer{}", WEXITSTATUS(ending), lastWords());
  if (answer.contains("error")) unsupported("{}{}", printable(answer.value("error", ""), 800), lastWords());
  PythonAnswer result{.about = answer.value("about", "")};
  for (const auto& [position, data] : openNpz(pathOf("results.npz")))
    result.results.emplace(std::stoul(position), data);
  return result;
}

}  // namespace opscope
