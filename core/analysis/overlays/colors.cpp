#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "analysis/overlays/readers.h"
#include "base/error.h"
#include "base/text.h"

namespace opscope::diagram {
namespace {

constexpr std::string_view cssColors =
    " aliceblue#f0f8ff antiquewhite#faebd7 aqua#00ffff aquamarine#7fffd4 azure#f0ffff beige#f5f5dc"
    " bisque#ffe4c4 black#000000 blanchedalmond#ffebcd blue#0000ff blueviolet#8a2be2 brown#a52a2a"
    " burlywood#deb887 cadetblue#5f9ea0 chartreuse#7fff00 chocolate#d2691e coral#ff7f50"
    " cornflowerblue#6495ed cornsilk#fff8dc crimson#dc143c cyan#00ffff darkblue#00008b darkcyan#008b8b"
    " darkgoldenrod#b8860b darkgray#a9a9a9 darkgreen#006400 darkkhaki#bdb76b darkmagenta#8b008b"
    " darkolivegreen#556b2f darkorange#ff8c00 darkorchid#9932cc darkred#8b0000 darksalmon#e9967a"
    " darkseagreen#8fbc8f darkslateblue#483d8b darkslategray#2f4f4f darkturquoise#00ced1 darkviolet#9400d3"
    " deeppink#ff1493 deepskyblue#00bfff dimgray#696969 dodgerblue#1e90ff firebrick#b22222"
    " floralwhite#fffaf0 forestgreen#228b22 fuchsia#ff00ff gainsboro#dcdcdc ghostwhite#f8f8ff gold#ffd700"
    " goldenrod#daa520 gray#808080 green#008000 greenyellow#adff2f honeydew#f0fff0 hotpink#ff69b4"
    " indianred#cd5c5c indigo#4b0082 ivory#fffff0 khaki#f0e68c lavender#e6e6fa lavenderblush#fff0f5"
    " lawngreen#7cfc00 lemonchiffon#fffacd lightblue#add8e6 lightcoral#f08080 lightcyan#e0ffff"
    " lightgoldenrodyellow#fafad2 lightgray#d3d3d3 lightgreen#90ee90 lightpink#ffb6c1 lightsalmon#ffa07a"
    " lightseagreen#20b2aa lightskyblue#87cefa lightslategray#778899 lightsteelblue#b0c4de"
    " lightyellow#ffffe0 lime#00ff00 limegreen#32cd32 linen#faf0e6 magenta#ff00ff maroon#800000"
    " mediumaquamarine#66cdaa mediumblue#0000cd mediumorchid#ba55d3 mediumpurple#9370db"
    " mediumseagreen#3cb371 mediumslateblue#7b68ee mediumspringgreen#00fa9a mediumturquoise#48d1cc"
    " mediumvioletred#c71585 midnightblue#191970 mintcream#f5fffa mistyrose#ffe4e1 moccasin#ffe4b5"
    " navajowhite#ffdead navy#000080 oldlace#fdf5e6 olive#808000 olivedrab#6b8e23 orange#ffa500"
    " orangered#ff4500 orchid#da70d6 palegoldenrod#eee8aa palegreen#98fb98 paleturquoise#afeeee"
    " palevioletred#db7093 papayawhip#ffefd5 peachpuff#ffdab9 peru#cd853f pink#ffc0cb plum#dda0dd"
    " powderblue#b0e0e6 purple#800080 red#ff0000 rosybrown#bc8f8f royalblue#4169e1 saddlebrown#8b4513"
    " salmon#fa8072 sandybrown#f4a460 seagreen#2e8b57 seashell#fff5ee sienna#a0522d silver#c0c0c0"
    " skyblue#87ceeb slateblue#6a5acd slategray#708090 snow#fffafa springgreen#00ff7f steelblue#4682b4"
    " tan#d2b48c teal#008080 thistle#d8bfd8 tomato#ff6347 turquoise#40e0d0 violet#ee82ee wheat#f5deb3"
    " white#ffffff whitesmoke#f5f5f5 yellow#ffff00 yellowgreen#9acd32 rebeccapurple#663399";

std::optional<Color> fromHex(std::string_view digits) {
  std::string six;
  for (const char digit : digits) six.append(digits.size() <= 4 ? 2 : 1, digit);
  uint32_t code = 0;
  const char* end = six.data() + six.size();
  if ((six.size() != 6 && six.size() != 8) || std::from_chars(six.data(), end, code, 16).ptr != end)
    return std::nullopt;
  return rgb(six.size() == 8 ? code >> 8 : code);
}

// Red, green and blue from 0 to 255, for a hue in degrees and two percentages.
std::array<double, 3> fromHsl(const std::array<double, 3>& hsl) {
  const double lightness = std::clamp(hsl[2] / 100, 0.0, 1.0);
  const double reach = std::clamp(hsl[1] / 100, 0.0, 1.0) * std::min(lightness, 1 - lightness);
  const auto channel = [&](double peak) {
    const double away = std::abs(std::remainder(hsl[0] - peak, 360));
    return 255 * (lightness + reach * std::clamp((90 - away) / 30, -1.0, 1.0));
  };
  return {channel(0), channel(120), channel(240)};
}

// "rgb(1, 2, 3)", "rgba(10% 20% 30% / 50%)" or "hsl(120deg, 50%, 50%)".
std::optional<Color> fromFunction(std::string_view text) {
  constexpr std::string_view separators = "(), /";
  const bool isHsl = text.starts_with("hsl");
  std::array<double, 3> numbers = {};
  text.remove_prefix(std::min(text.find('('), text.size()));
  for (double& number : numbers) {
    text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    const std::optional<double> parsed =
        parseDouble(word.substr(0, std::min(word.find('%'), word.find("deg"))));
    if (!parsed || !std::isfinite(*parsed)) return std::nullopt;
    number = word.ends_with('%') && !isHsl ? *parsed * 255 / 100 : *parsed;
    text.remove_prefix(word.size());
  }
  if (isHsl) numbers = fromHsl(numbers);
  const auto byte = [](double value) {
    return static_cast<uint8_t>(std::lround(std::clamp(value, 0.0, 255.0)));
  };
  return Color{byte(numbers[0]), byte(numbers[1]), byte(numbers[2])};
}

std::optional<Color> fromName(std::string name) {
  if (const size_t grey = name.find("grey"); grey != std::string::npos) name[grey + 2] = 'a';
  const size_t found = cssColors.find(" " + name + "#");
  return found == std::string_view::npos ? std::nullopt
                                         : fromHex(cssColors.substr(found + name.size() + 2, 6));
}

}  // namespace

std::optional<Color> parseColor(std::string_view text) {
  const std::string lower = lowerCase(trimmed(text));
  if (lower.empty() || lower == "transparent") return std::nullopt;
  const std::optional<Color> color = lower.starts_with('#') ? fromHex(std::string_view(lower).substr(1))
                                     : lower.starts_with("rgb") || lower.starts_with("hsl")
                                         ? fromFunction(lower)
                                         : fromName(lower);
  if (!color)
    malformed("{} is not a colour: write #rrggbb, rgb(r, g, b), hsl(h, s%, l%) or a CSS name",
              inQuotes(text));
  return color;
}

Color distinctColor(size_t index) {
  static constexpr std::array colors = {rgb(0x3b7dd8), rgb(0xe8892b), rgb(0x3a9d5d), rgb(0xd6455d),
                                        rgb(0x8d62c9), rgb(0x1fa3ad), rgb(0xd9b526), rgb(0xd667b0),
                                        rgb(0x8a6a4f), rgb(0x8fb339), rgb(0x3f4f9e)};
  return colors[index % colors.size()];
}

void colorByText(std::vector<OverlayFile::Record>& records) {
  std::unordered_map<std::string_view, size_t> indices;
  for (OverlayFile::Record& record : records) {
    Overlay::Entry& entry = record.entry;
    if (entry.value || entry.color || entry.text.empty()) continue;
    entry.color = distinctColor(indices.try_emplace(entry.text, indices.size()).first->second);
  }
}

}  // namespace opscope::diagram
