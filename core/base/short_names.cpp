#include "base/short_names.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.h"

namespace opscope {
namespace {

// Each keeps the separator before it.
std::vector<std::string_view> partsOfName(std::string_view name) {
  constexpr size_t mostParts = 64;
  std::vector<std::string_view> parts;
  while (!name.empty()) {
    parts.push_back(name.substr(0, parts.size() < mostParts ? name.find_first_of("/;.", 1) : name.size()));
    name.remove_prefix(parts.back().size());
  }
  return parts;
}

std::string joinedParts(const std::vector<std::string_view>& parts) {
  std::string name;
  for (size_t i = 0; i < parts.size(); ++i) {
    name += !parts[i].empty() ? parts[i] : i == 0 || !parts[i - 1].empty() ? "…" : "";
  }
  return name;
}

}  // namespace

std::vector<std::string> shortNames(std::span<const std::string> names, size_t most) {
  std::unordered_map<std::string_view, int64_t> uses;
  for (const std::string& name : names) {
    for (const std::string_view part : partsOfName(name)) ++uses[part];
  }
  std::vector<std::string> shortened;
  shortened.reserve(names.size());
  for (const std::string& name : names) {
    std::vector<std::string_view> parts = partsOfName(name);
    std::vector<size_t> commonFirst(parts.size());
    std::iota(commonFirst.begin(), commonFirst.end(), size_t{0});
    std::ranges::stable_sort(commonFirst, std::greater(), [&](size_t i) { return uses.at(parts[i]); });
    for (size_t i = 0; i + 1 < parts.size() && joinedParts(parts).size() > most; ++i)
      parts[commonFirst[i]] = {};
    shortened.push_back(printable(joinedParts(parts), most));
  }
  return shortened;
}

}  // namespace opscope
