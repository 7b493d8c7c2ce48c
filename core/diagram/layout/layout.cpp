#include <cmath>

#include "diagram/digraph.h"
#include "diagram/layout/routing.h"

namespace opscope::diagram {
namespace {

constexpr double padding = 12;  // Inside a frame.
constexpr double margin = 24;   // Around the picture.
constexpr double partSpacing = 30;

class Assembler {
 public:
  explicit Assembler(const Plan& plan)
      : plan_(plan),
        nesting_(plan),
        footprints_(nesting_.vertices.size()),
        sizes_(plan.levels.size()),
        bounds_(nesting_.parts.size()),
        offsets_(nesting_.parts.size()),
        partsOfLevel_(plan.levels.size()) {
    for (size_t node = 0; node < plan.nodes.size(); ++node) {
      const Size size = turned(plan.nodes[node].size);
      footprints_[node] = {size, size.width / 2};
    }
    for (int32_t part = 0; part < std::ssize(nesting_.parts); ++part)
      partsOfLevel_[nesting_.parts[part].level].push_back(part);
    routes_.corners.resize(nesting_.vertices.size());
    routes_.curves.resize(nesting_.legs.size());
    routes_.labels.resize(nesting_.legs.size());
  }

  // A frame's size is known only once all inside it is laid out, so the deepest levels go first.
  Layout run(const Task& task) {
    const std::vector<std::vector<int32_t>> levelsByDepth = indicesByLabel(nesting_.depths);
    for (size_t done = 0; done < levelsByDepth.size(); ++done) {
      task.report("Laying out", static_cast<double>(done) / static_cast<double>(levelsByDepth.size()));
      layOutLevels(levelsByDepth[levelsByDepth.size() - 1 - done], task);
    }
    for (int32_t level = 0; level < std::ssize(plan_.levels); ++level) moveIntoPlace(level);
    Layout layout = result();
    rescueLabels(plan_, layout, task);
    return layout;
  }

 private:
  Size turned(Size size) const { return plan_.horizontal ? Size{size.height, size.width} : size; }
  Point turned(Point point) const { return plan_.horizontal ? Point{point.y, point.x} : point; }
  Rect rectOf(Point corner, Size size) const {
    return {turned(corner).x, turned(corner).y, turned(size).width, turned(size).height};
  }

  void layOutLevels(const std::vector<int32_t>& levels, const Task& task) {
    std::vector<int32_t> parts;
    for (const int32_t level : levels)
      parts.insert(parts.end(), partsOfLevel_[level].begin(), partsOfLevel_[level].end());
    std::vector<Layers> graphs;
    graphs.reserve(parts.size());
    for (const int32_t part : parts) graphs.emplace_back(plan_, nesting_, nesting_.parts[part], footprints_);
    for (Layers& graph : graphs) {
      orderRanks(graph, task);
      makeRoomForLabels(plan_, nesting_, graph);
    }
    placeSlots(graphs, task);
    for (size_t i = 0; i < parts.size(); ++i) {
      task.throwIfCancelled();
      bounds_[parts[i]] = route(plan_, nesting_, nesting_.parts[parts[i]], footprints_, graphs[i], routes_);
    }
    for (const int32_t level : levels) enclose(level, pack(level));
  }

  bool hasPort(int32_t part, Vertex::Kind kind) const {
    const std::vector<int32_t>& vertices = nesting_.parts[part].vertices;
    return std::any_of(vertices.rbegin(), vertices.rend(),
                       [&](int32_t v) { return nesting_.vertices[v].kind == kind; });
  }

  // Parts stand in columns, the tallest first. One with ports needs a clear way to the frame, so it stands
  // alone.
  Size pack(int32_t level) {
    std::vector<int32_t> parts = partsOfLevel_[level];
    std::stable_sort(parts.begin(), parts.end(),
                     [&](int32_t a, int32_t b) { return bounds_[a].height > bounds_[b].height; });
    double area = 0;
    for (const int32_t part : parts)
      area += (bounds_[part].width + partSpacing) * (bounds_[part].height + partSpacing);
    const double tallest =
        parts.empty() ? 0 : std::max(bounds_[parts.front()].height + padding, 0.75 * std::sqrt(area));
    std::stable_partition(parts.begin(), parts.end(), [&](int32_t part) {
      return hasPort(part, Vertex::Entrance) || hasPort(part, Vertex::Exit);
    });
    Size size;
    Point next;
    for (const int32_t part : parts) {
      const Rect& bounds = bounds_[part];
      const bool entered = hasPort(part, Vertex::Entrance);
      const bool left = hasPort(part, Vertex::Exit);
      if (next.y > 0 && (entered || left || next.y + bounds.height > tallest))
        next = {size.width + partSpacing, 0};
      if (next.y == 0 && !entered) next.y = padding;
      offsets_[part] = {next.x - bounds.x, next.y};
      size.width = std::max(size.width, next.x + bounds.width);
      size.height = std::max(size.height, next.y + bounds.height + (left ? 0 : padding));
      next.y = entered || left ? HUGE_VAL : next.y + bounds.height + partSpacing;
    }
    return size;
  }

  template <class Visit>
  void forEachPort(int32_t level, Visit visit) const {
    for (const int32_t part : partsOfLevel_[level]) {
      for (const int32_t v : nesting_.parts[part].vertices) {
        if (nesting_.vertices[v].isPort()) visit(v, routes_.corners[v].x + offsets_[part].x);
      }
    }
  }

  // Where a frame's contents start: below its title, and with no edge coming in through the title.
  Point insetOf(int32_t level, Size content) const {
    if (level == 0) return {margin, margin - padding};
    if (plan_.horizontal) return {frameTitleHeight + padding / 2, padding / 2};
    const double title = plan_.levels[level].titleWidth + 2 * frameTitleIndent;
    double left = std::max(padding, (title - content.width) / 2);
    forEachPort(level, [&](int32_t port, double x) {
      if (nesting_.vertices[port].kind == Vertex::Entrance) left = std::max(left, title - x);
    });
    return {std::ceil(left), frameTitleHeight - padding / 4};
  }

  void enclose(int32_t level, Size content) {
    const Point inset = insetOf(level, content);
    for (const int32_t part : partsOfLevel_[level]) offsets_[part] = offsets_[part] + inset;
    // A horizontal frame has room for its title on both sides, so that it can be mirrored.
    const Size after =
        level == 0 ? Size{margin, margin - padding} : Size{plan_.horizontal ? inset.x : padding, padding / 4};
    const Size least = turned(Size{plan_.levels[level].titleWidth + 2 * frameTitleIndent, frameTitleHeight});
    const Size size =
        sizes_[level] = {std::ceil(std::max(inset.x + content.width + after.width, least.width)),
                         std::ceil(std::max(inset.y + content.height + after.height, least.height))};
    if (level == 0) return;
    std::vector<double> ports;
    forEachPort(level, [&](int32_t port, double x) { ports.push_back(footprints_[port].axis = x); });
    std::sort(ports.begin(), ports.end());
    footprints_[nesting_.frameVertex(level)] = {
        size, ports.empty() ? std::round(size.width / 2) : ports[ports.size() / 2]};
  }

  Point originOf(int32_t level) const {
    return level == 0 ? Point() : routes_.corners[nesting_.frameVertex(level)];
  }

  void moveIntoPlace(int32_t level) {
    for (const int32_t part : partsOfLevel_[level]) {
      const Point offset = originOf(level) + offsets_[part];
      for (const int32_t v : nesting_.parts[part].vertices) routes_.corners[v] = routes_.corners[v] + offset;
      for (const int32_t leg : nesting_.parts[part].legs) {
        for (Point& point : routes_.curves[leg]) point = point + offset;
        if (routes_.labels[leg]) routes_.labels[leg] = *routes_.labels[leg] + offset;
      }
    }
  }

  Curve curveOf(const std::vector<int32_t>& legs) const {
    Curve curve;
    for (const int32_t leg : legs) {
      const Curve& next = routes_.curves[leg];
      if (!curve.empty()) lineTo(curve, next.front().y);
      curve.insert(curve.end(), next.begin() + (curve.empty() ? 0 : 1), next.end());
    }
    for (Point& point : curve) point = turned(point);
    return curve;
  }

  Layout result() const {
    Layout layout;
    for (size_t node = 0; node < plan_.nodes.size(); ++node)
      layout.nodes.push_back(rectOf(routes_.corners[node], footprints_[node].size));
    for (int32_t level = 0; level < std::ssize(plan_.levels); ++level)
      layout.levels.push_back(rectOf(originOf(level), sizes_[level]));
    for (const std::vector<int32_t>& legs : nesting_.legsOfEdge) layout.curves.push_back(curveOf(legs));
    layout.labels.resize(plan_.edges.size());
    for (size_t leg = 0; leg < nesting_.legs.size(); ++leg) {
      if (routes_.labels[leg]) layout.labels[nesting_.legs[leg].edge] = turned(*routes_.labels[leg]);
    }
    return layout;
  }

  const Plan& plan_;
  Nesting nesting_;
  std::vector<Footprint> footprints_;  // By vertex.
  std::vector<Size> sizes_;            // By level.
  std::vector<Rect> bounds_;           // By part.
  std::vector<Point> offsets_;         // By part, in its level.
  std::vector<std::vector<int32_t>> partsOfLevel_;
  Routes routes_;
};

}  // namespace

Layout layOut(const Plan& plan, const Task& task) { return Assembler(plan).run(task); }

}  // namespace opscope::diagram
