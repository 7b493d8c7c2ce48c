#include <charconv>

#include "analysis/overlays/readers.h"

namespace opscope::diagram {
namespace {

// "Group 3:", then a line "Order: 7, OP Type: Mul, Name: x" for each of its nodes.
OverlayFile readGroupListing(std::string_view text) {
  constexpr std::string_view nameKey = ", Name: ";
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  while (!text.empty()) {
    const std::string_view line = trimmed(takeLine(text));
    if (line.starts_with("Group ")) groups.push_back({std::string(line.substr(0, line.find(':'))), {}});
    if (const size_t key = line.find(nameKey); key != std::string_view::npos && !groups.empty())
      groups.back().second.emplace_back(line.substr(key + nameKey.size()));
  }
  OverlayFile file = {.overlay = {.title = groupsTitle(groups.size())}};
  size_t colored = 0;
  for (const auto& [title, names] : groups) {
    const std::optional<Color> color =
        names.size() > 1 ? std::optional(distinctColor(colored++)) : std::nullopt;
    for (const std::string& name : names) file.records.push_back({{name}, {.color = color, .text = title}});
  }
  return file;
}

}  // namespace

std::optional<int32_t> parseIndex(std::string_view text) {
  int32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() && index >= 0 ? std::optional(index)
                                                                                : std::nullopt;
}

OverlayFile readTextOverlay(std::string_view text) {
  if (trimmed(text).starts_with("Group ") && text.find(", Name: ") != std::string_view::npos)
    return readGroupListing(text);
  if (text.find("node type,") != std::string_view::npos && text.find("avg_ms") != std::string_view::npos)
    return readTfliteProfile(text);
  return readTable(text);
}

}  // namespace opscope::diagram
