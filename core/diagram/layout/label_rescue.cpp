#include <array>
#include <cmath>

#include "diagram/digraph.h"
#include "diagram/layout/obstacles.h"
#include "diagram/layout/routing.h"

namespace opscope::diagram {
namespace {

constexpr size_t mostEdgesToTry = 4;
constexpr double mostStops = 32;
constexpr double leastStride = 4;
constexpr double boxClearance = 2;

// Evenly spaced points along a curve.
std::vector<Point> stopsAlong(const Curve& curve) {
  const std::vector<Point> points = flattened(curve);
  const auto lengthTo = [&](size_t i) {
    return std::abs(points[i].x - points[i - 1].x) + std::abs(points[i].y - points[i - 1].y);
  };
  double length = 0;
  for (size_t i = 1; i < points.size(); ++i) length += lengthTo(i);
  const double stride = std::max(leastStride, length / mostStops);
  std::vector<Point> stops;
  double ahead = std::min(stride, 4 * leastStride);
  for (size_t i = 1; i < points.size(); ahead -= lengthTo(i++)) {
    while (ahead < lengthTo(i)) {
      const double share = ahead / lengthTo(i);
      stops.push_back(
          {std::lerp(points[i - 1].x, points[i].x, share), std::lerp(points[i - 1].y, points[i].y, share)});
      ahead += stride;
    }
  }
  return stops;
}

// The free place beside a curve that is nearest to its start.
std::optional<Rect> placeBeside(const Curve& curve, Size size, bool horizontal, const Obstacles& obstacles) {
  for (const Point stop : stopsAlong(curve)) {
    const std::array xs = {stop.x + labelClearance, stop.x - labelClearance - size.width,
                           stop.x - size.width / 2};
    const std::array ys = {stop.y - labelClearance - size.height, stop.y + labelClearance,
                           stop.y - size.height / 2};
    // Level with the point, or else with a corner toward it, as suits a slanting edge.
    for (const size_t along : {2, 0, 1}) {
      for (const size_t across : {0, 1}) {
        const Rect rect = {xs[horizontal ? along : across], ys[horizontal ? across : along], size.width,
                           size.height};
        if (obstacles.isFree(rect.grown(1))) return rect;
      }
    }
  }
  return std::nullopt;
}

// Drops the labels that an edge crosses. Gives the edges of each bundle that is left without one.
std::vector<std::vector<int32_t>> dropCrossed(const Plan& plan, const Obstacles& curves, Layout& layout) {
  std::vector<bool> labelled(plan.edges.size());
  for (size_t i = 0; i < plan.edges.size(); ++i) {
    std::optional<Point>& corner = layout.labels[i];
    const Size size = plan.edges[i].label;
    if (corner && !curves.isFree({corner->x, corner->y, size.width, size.height})) corner.reset();
    if (corner) labelled[plan.edges[i].bundle] = true;
  }
  std::vector<int32_t> bundles;
  bundles.reserve(plan.edges.size());
  for (const Plan::Edge& edge : plan.edges)
    bundles.push_back(edge.stubbed || edge.label.width == 0 || labelled[edge.bundle] ? -1 : edge.bundle);
  return indicesByLabel(bundles);
}

void addAllButCurves(const Plan& plan, const Layout& layout, Obstacles& obstacles) {
  for (const Rect& node : layout.nodes) obstacles.addSolid(node.grown(boxClearance));
  for (size_t level = 1; level < layout.levels.size(); ++level) {
    const Rect& frame = layout.levels[level];
    obstacles.addOutline(frame);
    // Wherever the title may stand once the picture is mirrored.
    obstacles.addSolid({frame.x, frame.y, frame.width, frameTitleHeight});
    if (plan.horizontal)
      obstacles.addSolid({frame.x, frame.bottom() - frameTitleHeight, frame.width, frameTitleHeight});
  }
  for (size_t i = 0; i < plan.edges.size(); ++i) {
    if (const std::optional<Point>& corner = layout.labels[i])
      obstacles.addSolid({corner->x, corner->y, plan.edges[i].label.width, plan.edges[i].label.height});
  }
}

}  // namespace

void rescueLabels(const Plan& plan, Layout& layout, const Task& task) {
  Obstacles obstacles(layout.levels.front(), plan.nodes.size() + plan.edges.size());
  for (const Curve& curve : layout.curves) obstacles.addCurve(curve);
  const std::vector<std::vector<int32_t>> bundles = dropCrossed(plan, obstacles, layout);
  if (bundles.empty()) return;
  addAllButCurves(plan, layout, obstacles);
  for (const std::vector<int32_t>& edges : bundles) {
    task.throwIfCancelled();
    for (size_t i = 0; i < std::min(edges.size(), mostEdgesToTry); ++i) {
      const int32_t edge = edges[i];
      const std::optional<Rect> rect =
          placeBeside(layout.curves[edge], plan.edges[edge].label, plan.horizontal, obstacles);
      if (!rect) continue;
      layout.labels[edge] = rect->corner();
      obstacles.addSolid(*rect);
      break;
    }
  }
}

}  // namespace opscope::diagram
