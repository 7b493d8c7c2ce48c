#include "analysis/tensor_pictures.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace opscope {
namespace {

diagram::Color alongStops(const std::array<uint32_t, 5>& stops, double fraction) {
  const double position = std::clamp(fraction, 0.0, 1.0) * (stops.size() - 1);
  const size_t low = std::min(static_cast<size_t>(position), stops.size() - 2);
  return diagram::mixed(diagram::rgb(stops[low]), diagram::rgb(stops[low + 1]), position - static_cast<double>(low));
}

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
  return unlikeness(first, middle) <= unlikeness(middle, last) ? PlaneAxes{first, middle, last}
                                                               : PlaneAxes{middle, last, first};
}

diagram::Color ColourScale::colour(double value) const {
  if (!std::isfinite(value)) return std::isnan(value) ? nanColour : infinityColour;
  if (lowest < 0 && highest > 0) {
    return alongStops({0x16407e, 0x5b9bd0, 0xf4f3f0, 0xeb8a58, 0x931a20},
                      0.5 + 0.5 * (value / std::max(-lowest, highest)));
  }
  return alongStops({0x10142e, 0x34499a, 0x4f9cb8, 0xe8b45a, 0xfff6d6},
                    highest > lowest ? (value / 2 - lowest / 2) / (highest / 2 - lowest / 2) : 0);
}

}  // namespace opscope
