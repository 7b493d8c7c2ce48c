#pragma once

#include <filesystem>
#include <vector>

#include "base/file_part.h"

namespace opscope {

class ZipArchive;

// All that a format sees of the place where a model lies: a folder on disk, or one in a ZIP archive. Names
// are relative to it, and may have slashes. It opens nothing outside itself.
class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}
  // The folder that holds a file. Where that file is a link, as in the Hugging Face cache, other links may
  // lead into the folder of its target.
  static Folder around(const std::string& path);
  static Folder inArchive(const FilePtr& file);  // Throws if its directory is damaged.
  static Folder inArchive(std::shared_ptr<const ZipArchive> archive);

  Folder below(const std::string& name) const;
  Folder aroundFile(const std::string& name) const;  // As `around`.
  bool isInArchive() const { return archive_ != nullptr; }
  std::string pathOf(const std::string& name) const;  // For messages: "models/net.zip/net.onnx".

  bool has(const std::string& name) const;   // A file.
  std::vector<std::string> files() const;    // Those directly in it, sorted.
  std::vector<std::string> folders() const;  // Likewise, but not links to folders, which may loop.

  // These throw, with the name, for a file that is missing, lies outside, or is only Git LFS's pointer to it.
  FilePtr open(const std::string& name) const;           // An entry of an archive is copied into memory.
  FilePart openPart(const std::string& name) const;      // For weights: only a compressed entry is.
  FileVersion versionOf(const std::string& name) const;  // Unpacks no weights.

 private:
  std::string entryFor(const std::string& name) const;
  std::vector<std::string> list(bool folders) const;

  std::filesystem::path path_;  // On disk, or from the root of the archive.
  std::string modelPath_;       // The file that it is around, if any.
  std::shared_ptr<const ZipArchive> archive_;
};

}  // namespace opscope
