#include "base/folder.h"

#include <algorithm>
#include <set>

#include "base/changed_files.h"
#include "base/files.h"
#include "base/text.h"
#include "base/zip_archive.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool isInside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

fs::path placeInside(const fs::path& folder, const fs::path& name) {
  fs::path place = (folder / name).lexically_normal();
  if (name.is_absolute() || !isInside(place, folder) || (!place.empty() && *place.begin() == ".."))
    malformed("it is outside the model's folder");
  return place;
}

}  // namespace

Folder Folder::around(const std::string& path) { return Folder("").aroundFile(path); }

Folder Folder::inArchive(const FilePtr& file) { return inArchive(std::make_shared<const ZipArchive>(file)); }

Folder Folder::inArchive(std::shared_ptr<const ZipArchive> archive) {
  Folder folder("");
  folder.archive_ = std::move(archive);
  return folder;
}

Folder Folder::below(const std::string& name) const {
  Folder folder = *this;
  if (!name.empty()) folder.path_ /= name;
  return folder;
}

Folder Folder::aroundFile(const std::string& name) const {
  Folder folder = below(name);
  folder.modelPath_ = folder.path_;
  folder.path_ = folder.path_.parent_path();
  return folder;
}

std::string Folder::pathOf(const std::string& name) const {
  return archive_ ? archive_->path() / path_ / name : path_ / name;
}

bool Folder::has(const std::string& name) const {
  std::error_code ignored;
  return archive_ ? archive_->entries().contains((path_ / name).lexically_normal())
                  : fs::is_regular_file(path_ / name, ignored);
}

std::vector<std::string> Folder::files() const { return list(false); }
std::vector<std::string> Folder::folders() const { return list(true); }

std::vector<std::string> Folder::list(bool folders) const {
  std::set<std::string> names;
  if (archive_) {
    const std::string prefix = path_ / "";
    const auto& entries = archive_->entries();
    for (auto at = entries.lower_bound(prefix); at != entries.end() && at->first.starts_with(prefix); ++at) {
      const size_t slash = at->first.find('/', prefix.size());
      if (folders == (slash != std::string::npos))
        names.insert(at->first.substr(prefix.size(), slash - prefix.size()));
    }
  } else {
    std::error_code error;
    std::error_code ignored;
    for (fs::directory_iterator at("." / path_, error), end; !error && at != end; at.increment(error)) {
      if (folders ? fs::is_directory(at->symlink_status(ignored)) : at->is_regular_file(ignored))
        names.insert(at->path().filename());
    }
  }
  return {names.begin(), names.end()};
}

std::string Folder::entryFor(const std::string& name) const {
  constexpr uint64_t longestLfsPointer = 1024;
  std::string entry = placeInside(path_, name);
  if (archive_->sizeOf(entry) <= longestLfsPointer) refuseLfsPointer(*archive_->unpack(entry));
  return entry;
}

FilePtr Folder::open(const std::string& name) const {
  return withContext(inQuotes(name), [&] {
    if (archive_) return archive_->unpack(entryFor(name));
    const fs::path folder = resolvedPath("." / path_);
    const fs::path target = resolvedPath(placeInside(folder, name));
    if (!isInside(target, folder) &&
        (modelPath_.empty() || !isInside(target, fs::path(resolvedPath(modelPath_)).parent_path())))
      malformed("it is a link to a place outside the model's folder");
    FilePtr file = MappedFile::open(target);
    walkMapping(*file, [&] { refuseLfsPointer(*file); });
    return file;
  });
}

FilePart Folder::openPart(const std::string& name) const {
  if (archive_) return withContext(inQuotes(name), [&] { return archive_->part(entryFor(name)); });
  const FilePtr file = open(name);
  return {file, file->bytes()};
}

FileVersion Folder::versionOf(const std::string& name) const {
  if (!archive_) return open(name)->version();
  // The archive stays open, so a change to it shows when it is read.
  return {.size = withContext(inQuotes(name), [&] { return archive_->sizeOf(entryFor(name)); })};
}

}  // namespace opscope
