#pragma once

#include <map>
#include <mutex>

#include "base/file_part.h"

namespace opscope {

// Whether it starts as a ZIP archive does. A file that only ends in one, as a TFLite model with metadata
// does, is not one.
bool isZipArchive(const MappedFile& file);

// Reads a ZIP archive, and writes nothing to disk. It is not libzip, which does not tell where an entry's
// bytes lie. Threads may share it.
class ZipArchive {
 public:
  struct Entry {
    uint64_t size = 0;
    uint64_t packedSize = 0;
    uint64_t headerOffset = 0;
    uint32_t checksum = 0;
    uint16_t method = 0;
    bool isEncrypted = false;
    bool isLink = false;
    bool isBare = false;  // It has no header and no checksum.
  };

  // These throw if its directory is damaged.
  explicit ZipArchive(FilePart content);
  explicit ZipArchive(const FilePtr& file) : ZipArchive(FilePart{file, file->bytes()}) {}
  // For another kind of container, whose reader has found these spans of it.
  ZipArchive(const FilePtr& file, const std::map<std::string, Bytes>& parts);

  const std::string& path() const { return content_.file->path(); }
  // Its files, by names such as "a/b.bin". One whose name is absolute or leads out is left out.
  const std::map<std::string, Entry>& entries() const { return entries_; }

  // These throw for an entry that is missing or cannot be read.
  uint64_t sizeOf(const std::string& name) const { return readableEntry(name).size; }
  // In place if it is stored. Otherwise it is unpacked once, and kept.
  FilePart part(const std::string& name) const;
  // In memory, with its checksum checked.
  FilePtr unpack(const std::string& name) const;

 private:
  const Entry& readableEntry(const std::string& name) const;
  Bytes packedBytes(const Entry& entry) const;

  FilePart content_;
  std::map<std::string, Entry> entries_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, FilePtr> unpacked_;
  mutable uint64_t unpackedBytes_ = 0;
};

}  // namespace opscope
