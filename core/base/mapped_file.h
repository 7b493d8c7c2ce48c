#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace opscope {

using Bytes = std::span<const std::byte>;

inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Bytes asBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// Tells a file from one that has replaced it, and from itself after a change.
struct FileVersion {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modifiedNs = 0;

  bool operator==(const FileVersion&) const = default;
};

// A read-only file in memory. Readers walk `bytes()` while they open a model and keep spans of it for the
// weights. Later they fetch a span with `read`, which stays safe if the file has been rewritten meanwhile.
class MappedFile {
 public:
  static std::shared_ptr<const MappedFile> open(const std::string& path);
  // For bytes that never were a file of their own, such as a text graph re-encoded in binary.
  static std::shared_ptr<const MappedFile> inMemory(std::string path, std::string content);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& path() const { return path_; }
  Bytes bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  const FileVersion& version() const { return version_; }  // As it was opened.
  bool hasBytesAt(size_t offset, std::string_view expected) const;

  // Throws if the range is not inside the file.
  Bytes slice(uint64_t offset, uint64_t length) const;

  // Copies `part`, a span of `bytes()`. Throws if the file changed since it was opened.
  void read(Bytes part, void* destination) const;
  std::string read(Bytes part) const;

 private:
  MappedFile() = default;

  std::string path_;
  std::string content_;
  Bytes bytes_;
  int descriptor_ = -1;
  FileVersion version_;
};

using FilePtr = std::shared_ptr<const MappedFile>;

}  // namespace opscope
