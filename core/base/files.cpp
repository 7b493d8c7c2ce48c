#include "base/files.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw Error(ErrorKind::System, "cannot resolve the path: " + error.message());
  return result;
}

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

FilePtr openBeside(const std::string& modelPath, const std::string& location) {
  return withContext(inQuotes(location), [&] {
    const fs::path folder = resolved(fs::absolute(modelPath).parent_path());
    const fs::path named = (folder / location).lexically_normal();
    if (fs::path(location).is_absolute() || !isInside(named, folder)) {
      malformed("it is outside the model's folder");
    }
    const fs::path target = resolved(named);
    if (!isInside(target, folder) && !isInside(target, resolved(modelPath).parent_path())) {
      malformed("it is a link to a place outside the model's folder");
    }
    return MappedFile::open(target);
  });
}

void replaceFile(const std::string& path, const std::function<void(const std::string&)>& write) {
  static std::atomic<int> serial = 0;
  const fs::path target = resolved(path);
  if (fs::exists(target) && !fs::is_regular_file(target)) malformed("{}: it is not a regular file", path);
  const fs::path temporary = target.parent_path() / fmt::format(".opscope-{}-{}.part", getpid(), serial++);
  std::error_code ignored;
  try {
    withContext(path, [&] {
      write(temporary);
      if (fs::exists(target)) fs::permissions(temporary, fs::status(target).permissions(), ignored);
      if (std::rename(temporary.c_str(), target.c_str()) != 0) systemError("cannot write the file");
    });
  } catch (...) {
    fs::remove(temporary, ignored);
    throw;
  }
}

void writeFile(const std::string& path, std::string_view content) {
  replaceFile(path, [&](const std::string& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    stream.write(content.data(), static_cast<std::streamsize>(content.size()));
    stream.close();
    if (!stream) systemError("cannot write the file");
  });
}

}  // namespace opscope
