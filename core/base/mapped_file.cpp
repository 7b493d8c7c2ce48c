#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file_part.h"
#include "base/output_file.h"

namespace opscope {
namespace {

FileVersion versionOf(const struct stat& status) {
  return {status.st_ino, static_cast<uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

FilePtr MappedFile::open(const std::string& path) {
  std::shared_ptr<MappedFile> file(new MappedFile);
  file->path_ = path;
  // O_NONBLOCK: opening a named pipe must not hang.
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  if (file->descriptor_ < 0 || fstat(file->descriptor_, &status) != 0) systemError("cannot open the file");
  if (S_ISDIR(status.st_mode)) malformed("it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) malformed("it is not a regular file");
  file->version_ = versionOf(status);
  protectFile(path);
  if (status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->descriptor_, 0);
    if (address == MAP_FAILED) systemError("cannot map the file");
    file->bytes_ = {static_cast<const std::byte*>(address), size};
  }
  return file;
}

FilePtr MappedFile::inMemory(std::string path, std::string content) {
  std::shared_ptr<MappedFile> file(new MappedFile);
  file->path_ = std::move(path);
  file->content_ = std::move(content);
  file->bytes_ = asBytes(file->content_);
  return file;
}

MappedFile::~MappedFile() {
  if (descriptor_ < 0) return;
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  close(descriptor_);
}

bool MappedFile::hasBytesAt(size_t offset, std::string_view expected) const {
  return offset <= size() && asText(bytes_).substr(offset).starts_with(expected);
}

Bytes MappedFile::slice(uint64_t offset, uint64_t length) const {
  return FilePart{.bytes = bytes_}.slice(offset, length);
}

void MappedFile::read(Bytes part, void* destination) const {
  auto* next = static_cast<std::byte*>(destination);
  if (descriptor_ < 0) {
    std::copy(part.begin(), part.end(), next);
    return;
  }
  // Through the mapping, a file that has been shortened would raise SIGBUS.
  while (!part.empty()) {
    const ssize_t count = pread(descriptor_, next, part.size(), part.data() - bytes_.data());
    if (count < 0) systemError("cannot read " + path_);
    if (count == 0) break;
    next += count;
    part = part.subspan(count);
  }
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) systemError("cannot read " + path_);
  if (!part.empty() || versionOf(status) != version_) {
    malformed("{} has changed since it was opened; reload it", path_);
  }
}

std::string MappedFile::read(Bytes part) const {
  std::string copy(part.size(), '\0');
  read(part, copy.data());
  return copy;
}

}  // namespace opscope
