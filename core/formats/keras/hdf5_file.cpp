#include "formats/keras/hdf5_file.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"

namespace opscope::keras {
namespace {

constexpr size_t largestListing = size_t{256} << 20;

// One run of opscope-hdf5.
class Hdf5Process {
 public:
  Hdf5Process() = default;
  Hdf5Process(const Hdf5Process&) = delete;
  Hdf5Process& operator=(const Hdf5Process&) = delete;

  ~Hdf5Process() {
    for (const int descriptor : {input_, pipe_[0], pipe_[1]}) {
      if (descriptor >= 0) close(descriptor);
    }
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  // Stops reading once the answer is longer than `most`.
  std::string ask(const FilePart& content, const std::string& dataset, size_t most, const Task& task) {
    const size_t offset = openInput(content);
    start(std::to_string(offset), std::to_string(content.bytes.size()), dataset);
    std::string answer;
    std::array<char, 65536> buffer;
    while (answer.size() <= most) {
      task.throwIfCancelled();
      pollfd watched{pipe_[0], POLLIN, 0};
      if (poll(&watched, 1, 50) <= 0) continue;
      const ssize_t count = ::read(pipe_[0], buffer.data(), buffer.size());
      if (count == 0) requireLoaded();
      if (count <= 0) break;
      answer.append(buffer.data(), count);
    }
    return answer;
  }

 private:
  // Gives where the content starts. What is not on disk, or no longer under its name, is copied.
  size_t openInput(const FilePart& content) {
    const FileVersion& version = content.file->version();
    if (version.inode != 0) {
      input_ = open(content.file->path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
      struct stat now {};
      if (input_ >= 0 && fstat(input_, &now) == 0 &&
          version == FileVersion{now.st_ino, static_cast<uint64_t>(now.st_size),
                                 now.st_mtim.tv_sec * 1'000'000'000 + now.st_mtim.tv_nsec})
        return content.bytes.data() - content.file->bytes().data();
      if (input_ >= 0) close(input_);
    }
    input_ = memfd_create("opscope-hdf5", MFD_CLOEXEC);
    for (Bytes rest = content.bytes; !rest.empty();) {
      const std::string piece = content.file->read(rest.first(std::min<size_t>(rest.size(), 1 << 20)));
      const ssize_t count = write(input_, piece.data(), piece.size());
      if (count <= 0) systemError("cannot hand the file to opscope-hdf5");
      rest = rest.subspan(count);
    }
    return 0;
  }

  void start(std::string offset, std::string length, std::string dataset) {
    std::string program = installedPath("bin/opscope-hdf5");
    if (pipe2(pipe_.data(), O_CLOEXEC) != 0) systemError("cannot start " + program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input_, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipe_[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const std::array<char*, 5> words = {program.data(), offset.data(), length.data(),
                                        dataset.empty() ? nullptr : dataset.data(), nullptr};
    const int error = posix_spawn(&process_, program.c_str(), &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(std::exchange(pipe_[1], -1));
    errno = error;
    if (error != 0) systemError("cannot start " + program);
  }

  // So that a broken installation is not reported as a damaged file.
  void requireLoaded() {
    constexpr int loaderFailed = 127;
    int ending = 0;
    waitpid(std::exchange(process_, 0), &ending, 0);
    if (WIFEXITED(ending) && WEXITSTATUS(ending) == loaderFailed)
      throw Error(ErrorKind::System, "opscope-hdf5 does not run; is libhdf5 installed?");
  }

  int input_ = -1;
  std::array<int, 2> pipe_ = {-1, -1};
  pid_t process_ = 0;
};

Weight weightOfDataset(const FilePart& content, const std::string& path, const nlohmann::json& listed,
                       DType dtype) {
  const Ints shape = listed.at("shape");
  const size_t size = checkedByteSize(dtype, shape);
  if (listed.contains("offset"))
    return Weight::inFile(dtype, shape, content.file, content.slice(listed["offset"], size));
  constexpr size_t bestCompression = 1100;  // Of deflate.
  if (size / bestCompression > content.bytes.size()) malformed("it is larger than the file can hold");
  return {dtype, shape, [=] {
            const std::string bytes = Hdf5Process().ask(content, path, size, Task::none());
            if (bytes.size() != size) malformed("the HDF5 dataset {} is damaged", inQuotes(path));
            return Tensor::fromBytes(dtype, shape, asBytes(bytes));
          }};
}

Hdf5Object objectOf(const FilePart& content, const std::string& path, const nlohmann::json& listed) {
  Hdf5Object object{.texts = listed.at("texts"), .fault = listed.value("fault", "")};
  if (!listed.contains("dtype")) return object;
  // HDF5 has no bfloat16, so Keras writes opaque pairs of bytes and names their type.
  const bool isBFloat16 = listed["dtype"] == "opaque16" && object.text("dtype") == "bfloat16";
  const std::optional<DType> dtype = isBFloat16 ? DType::BFloat16 : parseDType(listed.value("dtype", ""));
  if (!dtype) return {.fault = "its elements are not plain numbers"};
  object.data = withContext("the HDF5 dataset " + inQuotes(path),
                            [&] { return weightOfDataset(content, path, listed, *dtype); });
  return object;
}

}  // namespace

std::string Hdf5Object::text(const std::string& name) const {
  const auto found = texts.find(name);
  return found != texts.end() && found->second.size() == 1 ? found->second[0] : "";
}

Hdf5Objects readHdf5(const FilePart& content, const Task& task) {
  if (content.bytes.size() < hdf5Signature.size() ||
      content.file->read(content.bytes.first(hdf5Signature.size())) != hdf5Signature)
    malformed("it is not an HDF5 file");
  const nlohmann::json answer =
      nlohmann::json::from_msgpack(Hdf5Process().ask(content, "", largestListing, task), true, false);
  if (!answer.is_object()) malformed("it is a damaged HDF5 file, on which libhdf5 crashed or did not finish");
  if (answer.contains("error"))
    malformed("it is an HDF5 file that is damaged or cut short: {}",
              printable(answer.value("error", ""), 200));
  Hdf5Objects objects;
  for (const auto& [path, listed] : answer.at("objects").items())
    objects.emplace(path, objectOf(content, path, listed));
  return objects;
}

}  // namespace opscope::keras
