#include "support/seeds.h"

#include <cstdlib>

#include "base/error.h"
#include "support/testing.h"

namespace opscope::test {

void keepAsSeed(std::string_view content) {
  static const char* const folder = std::getenv("OPSCOPE_SEEDS");
  constexpr size_t largestSeed = 1 << 20;
  if (folder == nullptr || content.size() > largestSeed) return;
  overwrite(fmt::format("{}/{:016x}", folder, std::hash<std::string_view>()(content)), content);
}

FilePtr memoryFile(const std::string& name, std::string content) {
  keepAsSeed(content);
  return MappedFile::inMemory(name, std::move(content));
}

}  // namespace opscope::test
