#include "diagram/theme.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace opscope::diagram {
namespace {

double lumaOf(Color color) { return 0.299 * color.red + 0.587 * color.green + 0.114 * color.blue; }

}  // namespace

std::string Color::hex() const { return fmt::format("#{:06x}", red << 16 | green << 8 | blue); }

Color mixed(Color from, Color to, double fraction) {
  const auto channel = [&](uint8_t Color::*part) {
    return static_cast<uint8_t>(std::lround(std::lerp(from.*part, to.*part, fraction)));
  };
  return {channel(&Color::red), channel(&Color::green), channel(&Color::blue)};
}

Color textColorOn(Color fill) { return lumaOf(fill) > 150 ? rgb(0x1b1f24) : rgb(0xffffff); }

Category categoryNamed(std::string_view name) {
  static constexpr std::array<std::string_view, 14> names = {
      "",       "Layer",     "Activation", "Pool",         "Normalization", "Dropout",  "Shape",
      "Tensor", "Transform", "Data",       "Quantization", "Attention",     "Constant", "Control"};
  const auto* found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? Category::Other : static_cast<Category>(found - names.begin());
}

const Theme& lightTheme() {
  static constexpr Theme theme = {
      .background = rgb(0xfafbfc),
      .boxFill = rgb(0xffffff),
      .boxBorder = rgb(0x8b939e),
      .text = rgb(0x1b1f24),
      .faintText = rgb(0x5b6470),
      .edge = rgb(0x59626e),
      .frameFill = rgb(0xf0f3f7),
      .frameBorder = rgb(0xc3cbd6),
      .selection = rgb(0x0b6fe8),
      .warning = rgb(0xd9480f),
      .headers = {rgb(0x3d444d), rgb(0x33609e), rgb(0x9c3d2e), rgb(0x37753f), rgb(0x25756b), rgb(0x5d5f94),
                  rgb(0x85674d), rgb(0x75574a), rgb(0x3f6b7d), rgb(0x6a6a3f), rgb(0x7d4a8c), rgb(0xa85f12),
                  rgb(0xe3e6ea), rgb(0x8f3f69), rgb(0xe9ecf0), rgb(0x566273), rgb(0xdde1e6)}};
  return theme;
}

const Theme& darkTheme() {
  static constexpr Theme theme = {
      .background = rgb(0x1a1d22),
      .boxFill = rgb(0x2a2f37),
      .boxBorder = rgb(0x5c6573),
      .text = rgb(0xe6e9ee),
      .faintText = rgb(0xa2abb8),
      .edge = rgb(0x8c96a4),
      .frameFill = rgb(0x21252c),
      .frameBorder = rgb(0x414956),
      .selection = rgb(0x58a6ff),
      .warning = rgb(0xff8a4c),
      .headers = {rgb(0x49515d), rgb(0x3663a3), rgb(0x9a4335), rgb(0x3a7543), rgb(0x29756c), rgb(0x5d5f94),
                  rgb(0x80644c), rgb(0x73574b), rgb(0x406b7d), rgb(0x69693f), rgb(0x7b4b8a), rgb(0xa15e17),
                  rgb(0x3a404a), rgb(0x8c4269), rgb(0x353b45), rgb(0x566273), rgb(0x333841)},
      .isDark = true};
  return theme;
}

Color shownColor(Color color, bool adapts, const Theme& theme) {
  if (!adapts || !theme.isDark) return color;
  // White comes out just brighter than a box with no value, and black well short of white, which has no hue.
  const double luma = lumaOf(color);
  const double target = std::lerp(205.0, 58.0, luma / 255);
  double saturation = 1;
  for (const uint8_t channel : {color.red, color.green, color.blue}) {
    const double room = channel > luma ? 255 - target : target;
    saturation = std::min(saturation, room / std::max(std::abs(channel - luma), 1.0));
  }
  const auto shown = [&](uint8_t channel) {
    return static_cast<uint8_t>(std::lround(target + saturation * (channel - luma)));
  };
  return {shown(color.red), shown(color.green), shown(color.blue)};
}

}  // namespace opscope::diagram
