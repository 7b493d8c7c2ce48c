#include "base/files.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

const fs::path& installPrefix() {
  static const fs::path prefix = [] {
    Dl_info symbol;
    void* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&installPrefix), &symbol, &object, RTLD_DL_LINKMAP);
    // The loader has a name for each library, but not for the program.
    const char* library = object != nullptr ? static_cast<link_map*>(object)->l_name : "";
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const char* file = *library != '\0' ? library : reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    std::error_code gone;
    return fs::canonical(file, gone).parent_path().parent_path();
  }();
  return prefix;
}

// Either name may be relative, so it is resolved before the working folder can change.
[[maybe_unused]] const fs::path& prefixAtLoad = installPrefix();

}  // namespace

std::string installedPath(std::string_view relative) { return installPrefix() / relative; }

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

void refuseLfsPointer(const MappedFile& file) {
  std::string_view start = withoutByteOrderMark(asText(file.bytes()).substr(0, 256));
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  if (start.starts_with("version https://git-lfs"))
    malformed("it is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'");
}

}  // namespace opscope
