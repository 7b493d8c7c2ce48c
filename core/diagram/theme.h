#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace opscope::diagram {

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;

  bool operator==(const Color&) const = default;
  std::string hex() const;  // "#33558a"
};

constexpr Color rgb(uint32_t code) {
  return {static_cast<uint8_t>(code >> 16), static_cast<uint8_t>(code >> 8), static_cast<uint8_t>(code)};
}
Color mixed(Color from, Color to, double fraction);
Color textColorOn(Color fill);  // Near black or white, whichever reads better.

// What decides a header's colour: Netron's op categories, then three of our own.
enum class Category : uint8_t {
  Other,
  Layer,
  Activation,
  Pool,
  Normalization,
  Dropout,
  Shape,
  Tensor,
  Transform,
  Data,
  Quantization,
  Attention,
  Constant,
  Control,
  Terminal,  // A graph's input or output.
  Group,
  Aside,  // A group that is no part of the computation on show.
};
inline constexpr size_t categoryCount = static_cast<size_t>(Category::Aside) + 1;

Category categoryNamed(std::string_view name);  // Other for a name that is not one of Netron's.

struct Theme {
  Color background;
  Color boxFill;
  Color boxBorder;
  Color text;
  Color faintText;
  Color edge;
  Color frameFill;
  Color frameBorder;
  Color selection;
  Color warning;
  std::array<Color, categoryCount> headers;
  bool isDark = false;

  Color header(Category category) const { return headers[static_cast<size_t>(category)]; }
};

const Theme& lightTheme();
const Theme& darkTheme();

// A colour that `adapts` is from a scale that runs from pale to dark. On a dark theme it keeps its hue, and
// the scale runs from dim to bright.
Color shownColor(Color color, bool adapts, const Theme& theme);

}  // namespace opscope::diagram
