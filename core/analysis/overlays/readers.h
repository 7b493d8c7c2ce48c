#pragma once

#include "analysis/overlays/overlay_sources.h"
#include "base/text_table.h"

namespace opscope::diagram {

// `text` is UTF-8 without a byte order mark, and its lines end in \n.
OverlayFile readJsonOverlay(std::string_view text);
OverlayFile readTextOverlay(std::string_view text);
OverlayFile readTfliteProfile(std::string_view text);
OverlayFile readTable(std::string_view text);

inline NodeRef callerOf(const Scope& scope) {
  return {{scope.root, {scope.calls.begin(), scope.calls.end() - 1}}, scope.calls.back().node};
}

// Those of the names in ONNX Runtime's profile that stand for nodes of local functions.
std::map<std::string, NodeRef> matchInlinedNodes(const std::vector<std::string>& names,
                                                 const GroupTree& tree);

// #rgb, #rrggbb, rgb(...), hsl(...) or a CSS name; any opacity is ignored. Nothing for "transparent". Throws
// on others.
std::optional<Color> parseColor(std::string_view text);

std::optional<int32_t> parseIndex(std::string_view text);  // Decimal digits and nothing else.

// Gives records that have a text but neither a value nor a colour one colour for each text.
void colorByText(std::vector<OverlayFile::Record>& records);

}  // namespace opscope::diagram
