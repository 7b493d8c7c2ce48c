#include "diagram/layout/routing.h"

#include <cmath>
#include <map>

namespace opscope::diagram {
namespace {

constexpr double rankSpacing = 36;
constexpr double portSpacing = 10;
constexpr double turnSpacing = 24;
constexpr double mostExtraSpacing = 60;  // For a gap whose edges run far across.
constexpr double roomForLabels = 24;     // Likewise for one whose labels do not fit.
constexpr double endSpacing = 12;        // Between the ends of edges on a box.
constexpr double usableWidth = 0.7;      // The part of a box's side that edges end on.

void bendTo(Curve& curve, Point end, double controlY) {
  const Point start = curve.back();
  curve.insert(curve.end(), {{start.x, controlY}, {end.x, controlY}, end});
}

class Router {
 public:
  Router(const Plan& plan, const Nesting& nesting, const Part& part, const std::vector<Footprint>& footprints,
         Layers& layers, Routes& routes)
      : plan_(plan),
        nesting_(nesting),
        part_(part),
        footprints_(footprints),
        layers_(layers),
        routes_(routes) {}

  Rect run() {
    double y = 0;
    for (size_t rank = 0; rank < layers_.ranks.size(); ++rank) {
      y += placeRank(rank, y);
      attachEnds(layers_.gaps[rank]);
      const std::vector<LabelRequest> requests = labelRequests(layers_.gaps[rank]);
      gaps_.push_back({y, gapHeight(rank, requests)});
      if (!requests.empty()) labelGap(layers_.gaps[rank], requests, gaps_.back());
      for (const LabelRequest& request : requests) {
        if (const auto& corner = routes_.labels[request.leg]) cover(corner->x, request.size.width);
      }
      y += gaps_.back().height;
    }
    for (size_t i = 0; i < part_.legs.size(); ++i) {
      const Leg& leg = nesting_.legs[part_.legs[i]];
      routes_.curves[part_.legs[i]] =
          nesting_.span(leg) > 0 ? forward(leg, layers_.ways[i]) : backward(leg, layers_.ways[i]);
    }
    return {std::floor(left_), 0, std::ceil(right_) - std::floor(left_), y};
  }

 private:
  void cover(double x, double width) {
    left_ = std::min(left_, x);
    right_ = std::max(right_, x + width);
  }

  double widthOf(const RankPlace& slot) const {
    return slot.vertex < 0 ? 0 : footprints_[slot.vertex].size.width;
  }
  double heightOf(const RankPlace& slot) const {
    return slot.vertex < 0 ? 0 : footprints_[slot.vertex].size.height;
  }
  bool isBox(const RankPlace& slot) const { return slot.vertex >= 0 && slot.vertex < nesting_.nodeCount; }

  double placeRank(size_t rank, double top) {
    double height = 0;
    for (const int32_t slot : layers_.ranks[rank]) height = std::max(height, heightOf(layers_.slots[slot]));
    for (const int32_t index : layers_.ranks[rank]) {
      const RankPlace& slot = layers_.slots[index];
      cover(slot.x - slot.axis, widthOf(slot));
      if (slot.vertex >= 0)
        routes_.corners[slot.vertex] = {slot.x - slot.axis, top + std::round((height - heightOf(slot)) / 2)};
    }
    return height;
  }

  // An edge meets a frame at its port, and a box as near to straight as the box's other edges allow.
  void attachEnds(const std::vector<int32_t>& gap) {
    for (const int32_t index : gap) {
      Segment& segment = layers_.segments[index];
      segment.upperX += layers_.slots[segment.upper].x;
      segment.lowerX += layers_.slots[segment.lower].x;
    }
    if (gap.size() == 1 && layers_.segments[gap.front()].upperX == layers_.segments[gap.front()].lowerX)
      return;
    spreadEnds(gap, &Segment::upper, &Segment::upperX, &Segment::lowerX);
    spreadEnds(gap, &Segment::lower, &Segment::lowerX, &Segment::upperX);
  }

  void spreadEnds(std::vector<int32_t> gap, int32_t Segment::*end, double Segment::*x,
                  double Segment::*farX) {
    std::vector<Segment>& segments = layers_.segments;
    const auto key = [&](int32_t i) { return std::tuple(segments[i].*end, segments[i].*farX, i); };
    std::sort(gap.begin(), gap.end(), [&](int32_t a, int32_t b) { return key(a) < key(b); });
    for (auto first = gap.begin(), last = first; first != gap.end(); first = last) {
      last = std::find_if(first, gap.end(),
                          [&](int32_t i) { return segments[i].*end != segments[*first].*end; });
      const RankPlace& slot = layers_.slots[segments[*first].*end];
      if (!isBox(slot)) continue;
      const double reach = std::floor(widthOf(slot) * usableWidth / 2);
      const auto count = static_cast<double>(last - first);
      const double spacing = std::min(endSpacing, 2 * reach / count);
      double previous = -HUGE_VAL;
      for (auto i = first; i != last; ++i) {
        const double highest = slot.x + reach - spacing * static_cast<double>(last - i - 1);
        const double lowest = std::max(slot.x - reach, previous + spacing);
        previous = segments[*i].*x = std::min(std::max(segments[*i].*farX, lowest), highest);
      }
    }
  }

  // One for each bundle that starts here, on the level where it passes from one box or frame to another.
  std::vector<LabelRequest> labelRequests(const std::vector<int32_t>& gap) const {
    std::vector<LabelRequest> requests;
    std::map<int32_t, size_t> byBundle;
    for (const int32_t index : gap) {
      const Segment& segment = layers_.segments[index];
      const Leg& leg = nesting_.legs[segment.leg];
      const Plan::Edge& edge = plan_.edges[leg.edge];
      if (!leg.outermost || segment.inTurn || layers_.slots[segment.upper].vertex != leg.from ||
          edge.label.width == 0)
        continue;
      const auto [entry, isNew] = byBundle.try_emplace(edge.bundle, requests.size());
      if (isNew)
        requests.push_back(
            {segment.leg, plan_.horizontal ? Size{edge.label.height, edge.label.width} : edge.label});
      requests[entry->second].segments.push_back(index);
    }
    return requests;
  }

  double gapHeight(size_t rank, const std::vector<LabelRequest>& requests) const {
    if (layers_.gaps[rank].empty()) return 0;
    double height = rank == 0 || rank + 2 == layers_.ranks.size() ? portSpacing : rankSpacing;
    for (const LabelRequest& request : requests)
      height = std::max(height, request.size.height + 2 * runIn + 4);
    double across = 0;
    for (const int32_t index : layers_.gaps[rank]) {
      const Segment& segment = layers_.segments[index];
      across = std::max(across, std::abs(segment.lowerX - segment.upperX));
      if (segment.inTurn || across > 1) height = std::max(height, turnSpacing);
    }
    return std::round(height + std::clamp((across - 150) / 12, 0.0, mostExtraSpacing));
  }

  // The gap grows if more labels then stand clear.
  void labelGap(const std::vector<int32_t>& segments, const std::vector<LabelRequest>& requests, Gap& gap) {
    const auto failuresIn = [&](Gap tried) {
      return placeLabels(layers_, segments, tried, requests, routes_.labels);
    };
    const size_t failures = failuresIn(gap);
    if (failures == 0) return;
    const Gap taller = {gap.top, gap.height + (plan_.horizontal ? 2 : 1) * roomForLabels};
    if (failuresIn(taller) < failures) {
      gap = taller;
    } else {
      failuresIn(gap);
    }
  }

  Gap gapOf(const Segment& segment) const { return gaps_[layers_.slots[segment.upper].rank]; }
  Point startOf(const Leg& leg, const Segment& first) const {
    return {first.upperX, routes_.corners[leg.from].y + footprints_[leg.from].size.height};
  }

  // Crosses the segment's gap, downward or upward.
  void cross(Curve& curve, const Segment& segment, bool downward) const {
    if (segment.upperX == segment.lowerX) return;
    const Gap gap = gapOf(segment);
    const Point top = {segment.upperX, gap.top};
    const Point bottom = {segment.lowerX, gap.top + gap.height - runIn};
    lineTo(curve, downward ? top.y : bottom.y);
    bendTo(curve, downward ? bottom : top, (top.y + bottom.y) / 2);
  }

  Curve forward(const Leg& leg, const std::vector<int32_t>& way) const {
    Curve curve = {startOf(leg, layers_.segments[way.front()])};
    for (const int32_t index : way) cross(curve, layers_.segments[index], true);
    lineTo(curve, routes_.corners[leg.to].y);
    return curve;
  }

  Curve backward(const Leg& leg, const std::vector<int32_t>& way) const {
    const auto segment = [&](size_t i) -> const Segment& { return layers_.segments[way[i]]; };
    const size_t last = way.size() - 1;
    Curve curve = {startOf(leg, segment(last))};
    const Gap below = gapOf(segment(last));
    lineTo(curve, below.top);
    bendTo(curve, {segment(last - 1).upperX, below.top}, below.top + turnSpacing);
    for (size_t i = last - 2; i > 1; --i) cross(curve, segment(i), false);
    const Gap above = gapOf(segment(0));
    const double turnY = above.top + above.height - runIn;
    lineTo(curve, turnY);
    bendTo(curve, {segment(0).lowerX, turnY}, turnY - turnSpacing + runIn);
    lineTo(curve, routes_.corners[leg.to].y);
    return curve;
  }

  const Plan& plan_;
  const Nesting& nesting_;
  const Part& part_;
  const std::vector<Footprint>& footprints_;
  Layers& layers_;
  Routes& routes_;
  std::vector<Gap> gaps_;  // Below each rank.
  double left_ = HUGE_VAL;
  double right_ = -HUGE_VAL;
};

}  // namespace

void lineTo(Curve& curve, double y) {
  if (curve.back().y == y) return;
  const Point end = {curve.back().x, y};
  if (curve.size() > 1 && curve[curve.size() - 4].x == end.x) curve.resize(curve.size() - 3);
  bendTo(curve, end, (curve.back().y + y) / 2);
}

Rect route(const Plan& plan, const Nesting& nesting, const Part& part,
           const std::vector<Footprint>& footprints, Layers& layers, Routes& routes) {
  return Router(plan, nesting, part, footprints, layers, routes).run();
}

}  // namespace opscope::diagram
