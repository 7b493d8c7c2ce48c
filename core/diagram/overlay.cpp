#include "diagram/overlay.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/text.h"

namespace opscope::diagram {
namespace {

constexpr int gradientSwatches = 5;
constexpr size_t mostSwatches = 12;
constexpr Color notFinite = rgb(0xc026d3);

// Pale yellow to deep red, which reads without colour vision.
const std::vector<Overlay::Stop> heat = {
    {0, rgb(0xfdf0c2)}, {0.33, rgb(0xfdb863)}, {0.66, rgb(0xe8602c)}, {1, rgb(0xa31621)}};

Color colorAlong(const std::vector<Overlay::Stop>& gradient, double at) {
  const auto next =
      std::find_if(gradient.begin(), gradient.end(), [&](const Overlay::Stop& stop) { return stop.at > at; });
  if (next == gradient.begin()) return next->color;
  const Overlay::Stop& before = *std::prev(next);
  return next == gradient.end() ? before.color
                                : mixed(before.color, next->color, (at - before.at) / (next->at - before.at));
}

bool isNamed(const Overlay::Entry& entry) { return entry.color && !entry.text.empty(); }

// What the entries of one box come to.
struct Tally {
  std::optional<double> value;
  const Overlay::Entry* first = nullptr;
  const Overlay::Entry* highest = nullptr;  // Under RollUp::Maximum.
  size_t entries = 0;
  bool oneColor = true;
  std::set<std::string_view> texts;

  void add(const Overlay::Entry& entry, Overlay::RollUp rollUp) {
    if (entries++ == 0) first = &entry;
    oneColor = oneColor && entry.color == first->color;
    if (!entry.text.empty()) texts.insert(entry.text);
    if (!entry.value) return;
    if (rollUp == Overlay::RollUp::Sum) {
      value = value.value_or(0) + *entry.value;
    } else if (!value || *entry.value > *value || std::isnan(*entry.value) ||
               (*entry.value == *value && isNamed(entry) && !isNamed(*highest))) {
      value = entry.value;
      highest = &entry;
    }
  }

  // The highest entry speaks for the box if it has a colour and a text of its own.
  bool showsHighest() const { return highest != nullptr && isNamed(*highest); }

  std::optional<Color> color() const {
    if (showsHighest()) return highest->color;
    return first != nullptr && oneColor ? first->color : std::nullopt;
  }

  std::string text(const Overlay& overlay) const {
    if (showsHighest()) return printable(highest->text);
    if (value && (entries > 1 || texts.empty())) return overlay.format(*value);
    return texts.size() > 1 ? fmt::format("{} different", texts.size())
                            : printable(texts.empty() ? "" : *texts.begin());
  }
};

// From values to colours.
class Scale {
 public:
  Scale(const Overlay& overlay, const std::vector<Tally>& tallies)
      : overlay_(overlay), gradient_(overlay.gradient.empty() ? heat : overlay.gradient) {
    for (const Tally& tally : tallies) {
      if (!tally.value || !std::isfinite(*tally.value)) continue;
      lowest_ = std::min(lowest_, *tally.value);
      highest_ = std::max(highest_, *tally.value);
    }
  }

  std::optional<Color> colorOf(double value) const {
    if (!std::isfinite(value)) return notFinite;
    for (const Overlay::Stop& threshold : overlay_.thresholds) {
      if (value <= threshold.at) return threshold.color;
    }
    if (!overlay_.thresholds.empty()) return std::nullopt;
    return colorAlong(gradient_,
                      highest_ > lowest_ ? (value / 2 - lowest_ / 2) / (highest_ / 2 - lowest_ / 2) : 1);
  }

  bool adapts() const {
    return overlay_.adapts || (overlay_.thresholds.empty() && overlay_.gradient.empty());
  }

  std::vector<Legend::Swatch> swatches() const {
    std::vector<Legend::Swatch> swatches;
    for (const Overlay::Stop& threshold : overlay_.thresholds)
      swatches.push_back({threshold.color, "up to " + overlay_.format(threshold.at), adapts()});
    const int count = !swatches.empty() || highest_ < lowest_ ? 0 : highest_ > lowest_ ? gradientSwatches : 1;
    for (int i = 0; i < count; ++i) {
      const double value = std::lerp(highest_, lowest_, i / (gradientSwatches - 1.0));
      swatches.push_back({*colorOf(value), overlay_.format(value), adapts()});
    }
    return swatches;
  }

 private:
  const Overlay& overlay_;
  const std::vector<Overlay::Stop>& gradient_;
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
};

// The colours that entries chose, highest first, if each has one text and they are few.
std::vector<Legend::Swatch> namedColors(const std::vector<const Tint*>& tints) {
  std::map<std::string_view, const Tint*> byText;
  for (const Tint* tint : tints) {
    if (tint->color && !tint->text.empty()) byText.emplace(tint->text, tint);
    if (byText.size() > mostSwatches) return {};
  }
  std::multimap<double, const Tint*, std::greater<>> byValue;
  for (const auto& [text, tint] : byText) {
    const double value = tint->value.value_or(-HUGE_VAL);
    byValue.emplace(std::isnan(value) ? HUGE_VAL : value, tint);
  }
  std::vector<Legend::Swatch> swatches;
  swatches.reserve(byValue.size());
  for (const auto& [value, tint] : byValue)
    swatches.push_back({*tint->color, printable(tint->text, 40), tint->adapts});
  return swatches;
}

// A node of an open call is its frame, which has no colour.
std::vector<Tally> talliesOf(const Diagram& diagram, const Overlay& overlay) {
  std::vector<Tally> tallies(diagram.boxes.size());
  for (const Overlay::Entry& entry : overlay.entries) {
    const BoxId box = diagram.boxOf(entry.node);
    if (box != noId) tallies[box].add(entry, overlay.rollUp);
  }
  return tallies;
}

}  // namespace

std::string Overlay::format(double value) const {
  if (unit == Unit::Count) return formatCount(value);
  if (unit == Unit::Bytes) return formatBytes(value);
  if (unit == Unit::Share) return fmt::format("{:.3g}%", 100 * value);
  if (unit == Unit::Plain) return fmt::format("{:.5g}", value);
  if (value >= 999.5) return fmt::format("{:.3g} s", value / 1000);
  return value >= 0.9995 ? fmt::format("{:.3g} ms", value) : fmt::format("{:.3g} µs", value * 1000);
}

Shading shade(const Diagram& diagram, const Overlay& overlay) {
  const std::vector<Tally> tallies = talliesOf(diagram, overlay);
  const Scale scale(overlay, tallies);
  Shading shading = {.legend = {printable(overlay.title, 60)}};
  bool scaled = false;
  for (const Tally& tally : tallies) {
    Tint tint = {tally.color(), tally.value, tally.text(overlay), overlay.adapts};
    if (!tint.color && tint.value) {
      tint.color = scale.colorOf(*tint.value);
      tint.adapts = scale.adapts();
      scaled = true;
    }
    shading.tints.push_back(std::move(tint));
  }
  const auto isRolledUp = [](const Tally& tally) {
    return tally.value && tally.entries > 1 && !tally.showsHighest();
  };
  if (std::any_of(tallies.begin(), tallies.end(), isRolledUp)) {
    shading.legend.title +=
        overlay.rollUp == Overlay::RollUp::Sum ? " (sum in each box)" : " (highest in each box)";
  }
  std::vector<const Tint*> named;
  for (size_t box = 0; box < tallies.size(); ++box) {
    if (!scaled || tallies[box].showsHighest()) named.push_back(&shading.tints[box]);
  }
  shading.legend.swatches = namedColors(named);
  if (scaled) std::ranges::move(scale.swatches(), std::back_inserter(shading.legend.swatches));
  return shading;
}

}  // namespace opscope::diagram
