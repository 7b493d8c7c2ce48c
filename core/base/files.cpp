#include "base/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/changed_files.h"
#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool isInside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

std::string installedPath(std::string_view relative) {
  static const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / relative;
}

std::string configFolder() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  if (config != nullptr && *config != '\0') return fs::path(config) / "opscope";
  const char* home = std::getenv("HOME");
  return fs::path(home != nullptr ? home : "/") / ".config/opscope";
}

std::string lowerExtension(const std::string& path) { return lowerCase(fs::path(path).extension().string()); }

std::string resolvedPath(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw Error(ErrorKind::System, "cannot resolve the path: " + error.message());
  return result;
}

FilePtr openBeside(const std::string& modelPath, const std::string& location) {
  return withContext(inQuotes(location), [&] {
    const fs::path folder = resolvedPath(fs::absolute(modelPath).parent_path());
    const fs::path named = (folder / location).lexically_normal();
    if (fs::path(location).is_absolute() || !isInside(named, folder)) {
      malformed("it is outside the model's folder");
    }
    const fs::path target = resolvedPath(named);
    if (!isInside(target, folder) && !isInside(target, fs::path(resolvedPath(modelPath)).parent_path())) {
      malformed("it is a link to a place outside the model's folder");
    }
    FilePtr file = MappedFile::open(target);
    walkMapping(*file, [&] { refuseLfsPointer(*file); });
    return file;
  });
}

void refuseLfsPointer(const MappedFile& file) {
  std::string_view start = withoutByteOrderMark(asText(file.bytes()).substr(0, 256));
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  if (start.starts_with("version https://git-lfs"))
    malformed("it is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'");
}

}  // namespace opscope
