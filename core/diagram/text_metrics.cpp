#include "diagram/text_metrics.h"

#include <array>
#include <cstdint>

namespace opscope::diagram {
namespace {

// Advances of the characters from space to tilde, in thousandths of the font's size.
using Advances = std::array<int16_t, 95>;
constexpr Advances regular = {278,  278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278,
                              556,  556, 556, 556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556,
                              1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833, 722, 778,
                              667,  778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556,
                              333,  556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556,
                              556,  556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584};
constexpr Advances bold = {278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278,
                           556, 556, 556, 556, 556, 556, 556, 556, 556, 556, 333, 333, 584, 584, 584, 611,
                           975, 722, 722, 722, 722, 667, 611, 778, 722, 278, 556, 722, 611, 833, 722, 778,
                           667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 333, 278, 333, 584, 556,
                           333, 556, 611, 556, 611, 556, 333, 611, 611, 278, 278, 556, 278, 889, 611, 611,
                           611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389, 280, 389, 584};

constexpr std::string_view ellipsis = "…";

bool continuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

// Of the character that starts at `position`; 0 inside one.
double advanceAt(std::string_view text, size_t position, Font font) {
  const auto lead = static_cast<unsigned char>(text[position]);
  int thousandths = 0;
  if (lead >= ' ' && lead <= '~') {
    thousandths = (font.bold ? bold : regular)[lead - ' '];
  } else if (!continuesCharacter(text[position])) {
    const std::string_view rest = text.substr(position);
    // Four bytes are mostly emoji, which are wider than a square.
    thousandths = rest.starts_with("×") ? 584 : rest.starts_with("·") ? 333 : lead >= 0xf0 ? 1400 : 1050;
  }
  return thousandths * static_cast<double>(font.size) / 1000;
}

}  // namespace

double textWidth(std::string_view text, Font font) {
  double width = 0;
  for (size_t i = 0; i < text.size(); ++i) width += advanceAt(text, i, font);
  return width;
}

std::string elided(std::string_view text, Font font, double width) {
  if (textWidth(text, font) <= width) return std::string(text);
  double used = textWidth(ellipsis, font);
  size_t end = 0;
  for (; end < text.size(); ++end) {
    used += advanceAt(text, end, font);
    if (used > width) break;
  }
  return std::string(text.substr(0, end)).append(ellipsis);
}

std::string elidedAtStart(std::string_view text, Font font, double width) {
  double excess = textWidth(text, font) - width;
  if (excess <= 0) return std::string(text);
  excess += textWidth(ellipsis, font);
  size_t start = 0;
  for (; start < text.size() && (excess > 0 || continuesCharacter(text[start])); ++start) {
    excess -= advanceAt(text, start, font);
  }
  return std::string(ellipsis).append(text.substr(start));
}

}  // namespace opscope::diagram
