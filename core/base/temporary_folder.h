#pragma once

#include <string>
#include <string_view>

namespace opscope {

// Only the user can read it, since it may hold real weights and inputs. It goes with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string pathOf(std::string_view name) const;

 private:
  std::string path_;
};

}  // namespace opscope
