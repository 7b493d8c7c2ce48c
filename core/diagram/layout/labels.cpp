#include <cmath>
#include <map>

#include "diagram/layout/routing.h"

namespace opscope::diagram {
namespace {

constexpr double clearance = 4;
constexpr size_t mostSegmentsToAvoid = 100;
constexpr size_t mostSegmentsToTry = 4;

// Near enough: a bend is flatter in its middle than this, and steeper at its ends.
double xAt(const Segment& segment, Gap gap, double y) {
  const double t = std::clamp((y - gap.top) / (gap.height - runIn), 0.0, 1.0);
  return std::lerp(segment.upperX, segment.lowerX, t * t * (3 - 2 * t));
}

std::pair<double, double> reachOver(const Segment& segment, Gap gap, double top, double bottom) {
  const double above = xAt(segment, gap, top);
  const double below = xAt(segment, gap, bottom);
  return {std::min(above, below), std::max(above, below)};
}

// A strip across the gap, one label high.
struct Line {
  double middle = 0;
  std::map<double, double> taken;  // From left side to right side.

  bool isFree(const Rect& rect) const {
    const auto next = taken.lower_bound(rect.right() + clearance);
    return next == taken.begin() || std::prev(next)->second + clearance <= rect.x;
  }
};

}  // namespace

void placeLabels(const Layers& layers, const std::vector<int32_t>& segments, Gap gap,
                 const std::vector<LabelRequest>& requests, std::vector<std::optional<Point>>& labels) {
  double height = 0;
  for (const LabelRequest& request : requests) height = std::max(height, request.size.height);
  const double middle = gap.top + gap.height / 2 - 1;
  std::vector<Line> lines = {{middle}};
  if (gap.height >= 3 * height + 3) lines.insert(lines.end(), {{middle - height}, {middle + height}});

  const auto crossings = [&](const Rect& rect) {
    if (segments.size() > mostSegmentsToAvoid) return ptrdiff_t{0};
    return std::count_if(segments.begin(), segments.end(), [&](int32_t other) {
      const auto [left, right] = reachOver(layers.segments[other], gap, rect.y, rect.bottom());
      return left < rect.right() && right > rect.x;
    });
  };
  for (const LabelRequest& request : requests) {
    double leastCost = HUGE_VAL;
    Rect best;
    Line* bestLine = nullptr;
    for (size_t i = 0; i < std::min(request.segments.size(), mostSegmentsToTry); ++i) {
      for (Line& line : lines) {
        const double top = line.middle - request.size.height / 2;
        const auto [left, right] =
            reachOver(layers.segments[request.segments[i]], gap, top, top + request.size.height);
        for (const double x : {right + clearance, left - clearance - request.size.width}) {
          const Rect rect = {x, top, request.size.width, request.size.height};
          if (leastCost == 0 || !line.isFree(rect)) continue;
          // Beside a slanting edge a label is further from it, and less clearly its own.
          const double cost = 100 * static_cast<double>(crossings(rect)) + std::floor((right - left) / 10);
          if (cost >= leastCost) continue;
          leastCost = cost;
          best = rect;
          bestLine = &line;
        }
      }
    }
    if (bestLine == nullptr) continue;
    bestLine->taken[best.x] = best.right();
    labels[request.leg] = best.corner();
  }
}

}  // namespace opscope::diagram
