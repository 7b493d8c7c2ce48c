#pragma once

#include <string>
#include <string_view>

// Text is measured from a table, not from the machine's fonts, so a model gives the same picture anywhere.
namespace opscope::diagram {

// These share their advance widths.
inline constexpr std::string_view fontFamilies = "Arial, 'Liberation Sans', Helvetica, Arimo, sans-serif";

struct Font {
  float size = 11;  // In pixels.
  bool bold = false;

  bool operator==(const Font&) const = default;
};

// Exact for ASCII, and generous for other scripts.
double textWidth(std::string_view text, Font font);

// `text`, or as much of its start as fits `width` with an ellipsis.
std::string elided(std::string_view text, Font font, double width);
// Likewise, keeping its end, which is what tells long paths apart.
std::string elidedAtStart(std::string_view text, Font font, double width);

}  // namespace opscope::diagram
