#include "base/temporary_folder.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace opscope {

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "opscope-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) systemError("cannot make a temporary folder");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::pathOf(std::string_view name) const {
  return std::filesystem::path(path_) / name;
}

}  // namespace opscope
