#include "support/testing.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "support/seeds.h"
#include "tensor/npy.h"

namespace opscope::test {

std::string testFile(const std::string& relative) { return installedPath("test-sources/" + relative); }

ScratchFolder::ScratchFolder() : folder_(std::filesystem::temp_directory_path() / "opscope-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) systemError("cannot make a scratch folder");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::path(const std::string& name) const {
  return name.empty() ? folder_ : folder_ + "/" + name;
}

std::string ScratchFolder::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  keepAsSeed(content);
  overwrite(path(name), content);
  return path(name);
}

std::string readFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) systemError(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const std::string& path, std::string_view content) {
  std::filesystem::remove(path);
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush)) systemError(path);
}

void writeNpz(const std::string& path, const std::vector<std::pair<std::string, Tensor>>& tensors) {
  std::filesystem::remove(path);
  OutputFile file(path, {});
  appendNpz(file, tensors, "");
  file.commit();
}

Tensor floats(const Ints& shape, const std::vector<double>& values) {
  return Tensor::fromDoubles(DType::Float32, shape, values);
}

testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, double rtol, double atol) {
  if (actual.type() != expected.type()) {
    return testing::AssertionFailure()
           << "got " << actual.type().toString() << ", expected " << expected.type().toString();
  }
  if (expected.dtype() == DType::String) {
    return testing::AssertionResult(std::ranges::equal(actual.strings(), expected.strings()));
  }
  if (asText(actual.bytes()) == asText(expected.bytes())) return testing::AssertionSuccess();
  const bool exact = !isFloat(expected.dtype()) && atol < 1;
  const std::vector<double> got = actual.toDoubles();
  const std::vector<double> wanted = expected.toDoubles();
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const double allowed = exact || std::isinf(wanted[i]) ? 0 : atol + rtol * std::abs(wanted[i]);
    if (!(std::abs(got[i] - wanted[i]) <= allowed)) {
      return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", expected " << wanted[i];
    }
  }
  return exact ? testing::AssertionFailure() << "integers above 2^53 differ" : testing::AssertionSuccess();
}

testing::AssertionResult failsWith(const std::string& part, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

ProgramResult runOpscope(const std::vector<std::string>& arguments) {
  const ScratchFolder scratch;
  std::vector<std::string> words = {installedPath("bin/opscope")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::transform(words.begin(), words.end(), argv.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, scratch.path("out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, scratch.path("err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child = 0;
  errno = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (child == 0 || waitpid(child, &status, 0) < 0) systemError("cannot run opscope");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), readFile(scratch.path("out")),
          readFile(scratch.path("err"))};
}

}  // namespace opscope::test
