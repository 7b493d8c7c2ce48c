#include "analysis/tensor_pictures.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace opscope {
namespace {

// A table, since a picture asks for millions of colours.
class ColourRamp {
 public:
  explicit ColourRamp(const std::array<uint32_t, 5>& stops) {
    constexpr size_t span = steps / 4;
    for (size_t i = 0; i <= steps; ++i) {
      const size_t low = std::min(i / span, stops.size() - 2);
      colours_[i] = diagram::mixed(diagram::rgb(stops[low]), diagram::rgb(stops[low + 1]),
                                   static_cast<double>(i - low * span) / span);
    }
  }
  diagram::Color at(double fraction) const {
    return colours_[static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * steps)];
  }

 private:
  static constexpr size_t steps = 1024;
  std::array<diagram::Color, steps + 1> colours_{};
};

}  // namespace

PlaneAxes likelyPlane(const Ints& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.size() < 3) return {axes.size() == 2 ? axes.front() : -1, axes.empty() ? -1 : axes.back()};
  // Of the last three axes, the two neighbours that are most alike in size are taken for height and width.
  const int first = axes.end()[-3], middle = axes.end()[-2], last = axes.back();
  const auto unlikeness = [&](int a, int b) {
    return std::abs(std::log(static_cast<double>(shape[a]) / static_cast<double>(shape[b])));
  };
  const bool mayBePicture = shape[first] >= 4 && unlikeness(first, middle) < 1;  // Not a batch of sequences.
  return mayBePicture && unlikeness(first, middle) <= unlikeness(middle, last)
             ? PlaneAxes{first, middle, last}
             : PlaneAxes{middle, last, first};
}

diagram::Color ColourScale::colour(double value) const {
  if (!std::isfinite(value)) return std::isnan(value) ? nanColour : infinityColour;
  static const ColourRamp aroundZero({0x16407e, 0x5b9bd0, 0xf4f3f0, 0xeb8a58, 0x931a20});
  static const ColourRamp oneWay({0x10142e, 0x34499a, 0x4f9cb8, 0xe8b45a, 0xfff6d6});
  if (lowest < 0 && highest > 0) return aroundZero.at(0.5 + 0.5 * (value / std::max(-lowest, highest)));
  return oneWay.at(highest / 2 > lowest / 2 ? (value / 2 - lowest / 2) / (highest / 2 - lowest / 2) : 0);
}

}  // namespace opscope
