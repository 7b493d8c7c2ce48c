#include <cmath>
#include <map>

#include "diagram/layout/routing.h"

namespace opscope::diagram {
namespace {

constexpr size_t mostSegmentsToAvoid = 100;
constexpr size_t mostSegmentsToTry = 4;
constexpr double crossingCost = 100;
constexpr double otherEdgeClearance = 2;

// The share of its way across that a bend has come at `y`.
double shareAt(Gap gap, double y) {
  // With t counted from the middle, the curve's y is t³ + 0.75 t, which Newton's method inverts.
  const double wanted = std::clamp((y - gap.top) / (gap.height - runIn), 0.0, 1.0) - 0.5;
  double t = wanted;
  for (int step = 0; step < 3; ++step) t -= (t * t * t + 0.75 * t - wanted) / (3 * t * t + 0.75);
  return 0.5 + t * (1.5 - 2 * t * t);
}

// The part of a gap that is level with a label.
struct Strip {
  Strip(Gap gap, double top, double height)
      : first(shareAt(gap, top - 1)), last(shareAt(gap, top + height + 1)) {}

  std::pair<double, double> reachOf(const Segment& segment) const {
    const double across = segment.lowerX - segment.upperX;
    const double above = segment.upperX + first * across;
    const double below = segment.upperX + last * across;
    return {std::min(above, below), std::max(above, below)};
  }

  double first;
  double last;
};

// Runs across the gap, one label high.
struct Line {
  double middle = 0;
  std::map<double, double> taken;  // From left side to right side.

  bool isFree(const Rect& rect) const {
    const auto next = taken.lower_bound(rect.right() + labelClearance);
    return next == taken.begin() || std::prev(next)->second + labelClearance <= rect.x;
  }
};

// From the middle outward.
std::vector<Line> linesAcross(Gap gap, const std::vector<LabelRequest>& requests) {
  constexpr int mostOnEachSide = 2;
  double height = 0;
  for (const LabelRequest& request : requests) height = std::max(height, request.size.height);
  const double middle = gap.top + gap.height / 2 - 1;
  std::vector<Line> lines = {{middle}};
  for (int i = 1; i <= mostOnEachSide && gap.height >= (2 * i + 1) * height + 3; ++i)
    lines.insert(lines.end(), {{middle - i * height}, {middle + i * height}});
  return lines;
}

double crossingsOf(const Rect& rect, Strip strip, const Layers& layers,
                   const std::vector<int32_t>& segments) {
  if (segments.size() > mostSegmentsToAvoid) return 0;
  return static_cast<double>(std::ranges::count_if(segments, [&](int32_t other) {
    const auto [left, right] = strip.reachOf(layers.segments[other]);
    return left < rect.right() + otherEdgeClearance && right > rect.x - otherEdgeClearance;
  }));
}

}  // namespace

void makeRoomForLabels(const Plan& plan, const Nesting& nesting, Layers& layers) {
  // Coarse widths keep like pieces equal, so that they are placed once.
  constexpr double widthStep = 16;
  std::vector<double> needs(layers.slots.size());  // From a slot's middle to that of a neighbour.
  for (const Segment& segment : layers.segments) {
    const Leg& leg = nesting.legs[segment.leg];
    if (!leg.outermost || layers.slots[segment.upper].vertex != leg.from) continue;
    const Size label = plan.edges[leg.edge].label;
    const double need =
        (plan.horizontal ? label.height : label.width) + labelClearance + 2 * otherEdgeClearance;
    for (const int32_t slot : {segment.upper, segment.lower}) needs[slot] = std::max(needs[slot], need);
  }
  for (const std::vector<int32_t>& rank : layers.ranks) {
    for (size_t i = 1; i + 1 < rank.size(); ++i) {
      RankPlace& slot = layers.slots[rank[i]];
      const double beside = std::max(layers.slots[rank[i - 1]].width, layers.slots[rank[i + 1]].width);
      const double width = 2 * (needs[rank[i]] - slotSpacing) - beside;
      if (slot.vertex >= 0 && slot.vertex < nesting.nodeCount && width > slot.width)
        slot.width = widthStep * std::ceil(width / widthStep);
    }
  }
}

size_t placeLabels(const Layers& layers, const std::vector<int32_t>& segments, Gap gap,
                   const std::vector<LabelRequest>& requests, std::vector<std::optional<Point>>& labels) {
  std::vector<Line> lines = linesAcross(gap, requests);
  size_t failures = 0;
  for (const LabelRequest& request : requests) {
    double leastCost = HUGE_VAL;
    Rect best;
    Line* bestLine = nullptr;
    for (size_t i = 0; i < std::min(request.segments.size(), mostSegmentsToTry) && leastCost > 0; ++i) {
      for (Line& line : lines) {
        const double top = line.middle - request.size.height / 2;
        const Strip strip(gap, top, request.size.height);
        const auto [left, right] = strip.reachOf(layers.segments[request.segments[i]]);
        for (const double x : {right + labelClearance, left - labelClearance - request.size.width}) {
          const Rect rect = {x, top, request.size.width, request.size.height};
          if (leastCost == 0 || !line.isFree(rect)) continue;
          // Beside a slanting edge a label is further from it, and less clearly its own.
          const double cost = crossingCost * crossingsOf(rect, strip, layers, segments) +
                              std::min(std::floor((right - left) / 10), crossingCost - 1);
          if (cost >= leastCost) continue;
          leastCost = cost;
          best = rect;
          bestLine = &line;
        }
      }
    }
    failures += leastCost >= crossingCost ? 1 : 0;
    labels[request.leg].reset();
    if (bestLine == nullptr) continue;
    bestLine->taken[best.x] = best.right();
    labels[request.leg] = best.corner();
  }
  return failures;
}

}  // namespace opscope::diagram
