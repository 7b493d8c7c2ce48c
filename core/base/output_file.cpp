#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/held_signals.h"
#include "base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view cannotWrite = "cannot write the file";

std::mutex protectedMutex;
std::map<std::pair<dev_t, ino_t>, fs::path> protectedFiles;

bool isProtected(const std::string& path, const struct stat& status) {
  const std::scoped_lock lock(protectedMutex);
  const auto found = protectedFiles.find({status.st_dev, status.st_ino});
  std::error_code gone;  // Then another file has taken its number.
  return found != protectedFiles.end() && fs::equivalent(found->second, path, gone);
}

bool mayWrite(const std::string& path) { return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0; }

bool hasMark(const std::string& path, int64_t size, std::string_view mark) {
  std::string ends(std::min<int64_t>(size, 4096), '\0');
  std::ifstream file(path, std::ios::binary);
  for (const int64_t offset : {int64_t{0}, size - std::ssize(ends)}) {
    if (file.seekg(offset).read(ends.data(), std::ssize(ends)) && ends.find(mark) != std::string::npos)
      return true;
  }
  return false;
}

std::string temporaryBeside(const fs::path& target) {
  static std::atomic<int> serial = 0;
  return target.parent_path() / fmt::format(".opscope-{}-{}.part", getpid(), serial++);
}

}  // namespace

void protectFile(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  std::error_code ignored;
  const std::scoped_lock lock(protectedMutex);
  protectedFiles[{status.st_dev, status.st_ino}] = fs::absolute(path, ignored);
}

OutputFile::OutputFile(std::string path, Replaces replaces) : path_(std::move(path)), replaces_(replaces) {
  withContext(printable(path_), [&] {
    if (path_.empty()) wrongUsage("the file to write has no name");
    if (path_ == "-") wrongUsage("opscope writes no file to standard output; give it a name");
    target_ = resolvedPath(path_);
    if (!mayWrite(fs::path(target_).parent_path())) systemError(cannotWrite);
    check();
  });
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
  if (holdsSignals_) releaseSignals();
}

void OutputFile::check() const {
  struct stat status {};
  if (stat(target_.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode)) wrongUsage("it is not a regular file");
  if (isProtected(target_, status))
    wrongUsage("opscope has read this file, so it does not write over it; choose another name");
  // The superuser has access to any file, but its mode still says what is wanted.
  if ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || !mayWrite(target_))
    wrongUsage("it is read-only");
  if (status.st_size == 0) return;
  if (!replaces_.extension.empty() && lowerExtension(target_) == replaces_.extension) return;
  if (replaces_.mark.empty() || !hasMark(target_, status.st_size, replaces_.mark))
    wrongUsage("it exists, and is not an earlier result of this kind; remove it, or choose another name");
}

void OutputFile::open() {
  holdSignals();
  holdsSignals_ = true;
  // A file without a name is given one through /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    descriptor_ = ::open(fs::path(target_).parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  // Network and FAT file systems have no files without names.
  const std::string temporary = temporaryBeside(target_);
  descriptor_ = ::open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) systemError(cannotWrite);
  temporary_ = temporary;
}

void OutputFile::append(std::string_view bytes) {
  withContext(printable(path_), [&] {
    if (descriptor_ < 0) open();
    while (!bytes.empty()) {
      constexpr size_t betweenSignals = 16 << 20;
      const ssize_t count = write(descriptor_, bytes.data(), std::min(bytes.size(), betweenSignals));
      if (count < 0) systemError(cannotWrite);
      if (isSignalWaiting()) throw Error(ErrorKind::System, "the write was interrupted");
      bytes.remove_prefix(count);
    }
  });
}

// All that can fail before the file takes its place.
void OutputFile::name() {
  check();
  if (descriptor_ < 0) return;
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
  if (temporary_.empty()) {
    const std::string temporary = temporaryBeside(target_);
    if (linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD, temporary.c_str(),
               AT_SYMLINK_FOLLOW) != 0)
      systemError(cannotWrite);
    temporary_ = temporary;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) systemError(cannotWrite);
}

void OutputFile::commit() { commit(std::array{this}); }

void OutputFile::commit(std::span<OutputFile* const> files) {
  for (OutputFile* file : files) withContext(printable(file->path_), [&] { file->name(); });
  for (OutputFile* file : files) {
    if (file->temporary_.empty()) {
      unlink(file->target_.c_str());
    } else if (std::rename(file->temporary_.c_str(), file->target_.c_str()) != 0) {
      systemError(fmt::format("{}: {}", printable(file->path_), cannotWrite));
    }
    file->temporary_.clear();
  }
  for (OutputFile* file : files) {
    if (std::exchange(file->holdsSignals_, false)) releaseSignals();
  }
}

void writeFile(const std::string& path, std::string_view content) {
  const std::string extension = lowerExtension(path);
  OutputFile file(path, {.extension = extension});
  file.append(content);
  file.commit();
}

}  // namespace opscope
