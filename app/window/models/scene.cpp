#include "window/models/scene.h"

#include <cmath>
#include <limits>

#include "diagram/drawing.h"

namespace opscope::gui {

using diagram::BoxId;
using diagram::Point;
using diagram::Rect;

namespace {

constexpr double frameTitleHeight = 24;

Rect around(Point point, double reach) { return Rect{point.x, point.y}.grown(reach); }

Rect withCurve(Rect bounds, const diagram::Curve& curve, const diagram::TextRun& label) {
  for (const Point point : curve) bounds = united(bounds, around(point, 1));
  return label.text.empty() ? bounds : united(bounds, diagram::boundsOf(label));
}

template <class Part, class Bounds>
SpatialIndex indexOf(const std::vector<Part>& parts, Bounds bounds) {
  std::vector<Rect> rects;
  rects.reserve(parts.size());
  for (const Part& part : parts) rects.push_back(bounds(part));
  return SpatialIndex(std::move(rects));
}

double distance(Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); }

double distanceToSegment(Point point, Point a, Point b) {
  const Point along{b.x - a.x, b.y - a.y};
  const double squaredLength = std::max(along.x * along.x + along.y * along.y, 1e-9);
  const double t =
      std::clamp(((point.x - a.x) * along.x + (point.y - a.y) * along.y) / squaredLength, 0.0, 1.0);
  return distance(point, {a.x + t * along.x, a.y + t * along.y});
}

double distanceToEdge(Point point, const diagram::Edge& edge) {
  if (!edge.label.text.empty() && diagram::boundsOf(edge.label).contains(point)) return 0;
  double nearest = std::numeric_limits<double>::infinity();
  if (edge.curve.empty()) return nearest;
  const std::vector<Point> points = diagram::flattened(edge.curve);
  for (size_t i = 1; i < points.size(); ++i) {
    nearest = std::min(nearest, distanceToSegment(point, points[i - 1], points[i]));
  }
  return nearest;
}

int32_t weightRowAt(const diagram::Box& box, Point point) {
  const double y = point.y - box.rect.y;
  for (int32_t i = 0; i < std::ssize(box.rows); ++i) {
    if (box.rows[i].tensor && y >= box.rows[i].top && y < box.rows[i].top + box.rows[i].height) return i;
  }
  return noId;
}

BoxId nearestOf(const std::vector<BoxId>& candidates, const SpatialIndex& boxes, Point point) {
  const auto nearest = std::min_element(candidates.begin(), candidates.end(), [&](BoxId a, BoxId b) {
    return distance(boxes.rect(a).center(), point) < distance(boxes.rect(b).center(), point);
  });
  return nearest == candidates.end() ? noId : *nearest;
}

}  // namespace

Scene::Scene(DocumentPtr sourceDocument, diagram::Diagram laidOutDiagram)
    : document(std::move(sourceDocument)),
      diagram(std::move(laidOutDiagram)),
      edgesOfBox(diagram.boxes.size()),
      boxOfGroup(diagram.states.size(), noId),
      frameOfGroup(diagram.states.size(), noId) {
  boxes = indexOf(diagram.boxes, [](const diagram::Box& box) { return box.rect; });
  frames = indexOf(diagram.frames, [](const diagram::Frame& frame) { return frame.rect; });
  stubs =
      indexOf(diagram.stubs, [](const diagram::Stub& stub) { return withCurve(stub.rect, stub.curve, {}); });
  edges = indexOf(diagram.edges, [&](const diagram::Edge& edge) {
    const Point start = edge.curve.empty() ? diagram.boxes[edge.from].rect.center() : edge.curve.front();
    return withCurve(around(start, 1), edge.curve, edge.label);
  });
  for (int32_t i = 0; i < std::ssize(diagram.edges); ++i) {
    edgesOfBox[diagram.edges[i].from].push_back(i);
    edgesOfBox[diagram.edges[i].to].push_back(i);
  }
  for (BoxId i = 0; i < std::ssize(diagram.boxes); ++i) {
    if (diagram.boxes[i].group != noId) boxOfGroup[diagram.boxes[i].group] = i;
  }
  for (int32_t i = 0; i < std::ssize(diagram.frames); ++i) frameOfGroup[diagram.frames[i].group] = i;
}

Hit Scene::hitAt(Point point, double tolerance) const {
  const Rect spot = around(point, 0.01);
  if (const std::vector<BoxId> found = boxes.overlapping(spot); !found.empty()) {
    return {Hit::Kind::Box, found.front(), weightRowAt(diagram.boxes[found.front()], point)};
  }
  for (const int32_t stub : stubs.overlapping(spot)) {
    if (diagram.stubs[stub].rect.contains(point)) return {Hit::Kind::Stub, stub};
  }
  Hit hit;
  for (const int32_t edge : edges.overlapping(around(point, tolerance))) {
    const double away = distanceToEdge(point, diagram.edges[edge]);
    if (away > tolerance) continue;
    tolerance = away;
    hit = {Hit::Kind::Edge, edge};
  }
  const std::vector<int32_t> enclosing = frames.overlapping(spot);
  if (hit.kind != Hit::Kind::Nothing || enclosing.empty()) return hit;
  const int32_t innermost = *std::max_element(enclosing.begin(), enclosing.end());
  const bool onTitle = point.y < diagram.frames[innermost].rect.y + frameTitleHeight;
  return {onTitle ? Hit::Kind::FrameTitle : Hit::Kind::FrameInside, innermost};
}

std::optional<Target> Scene::targetOf(const Hit& hit) const {
  switch (hit.kind) {
    case Hit::Kind::Box: return targetOfBox(hit.index);
    case Hit::Kind::FrameTitle: return document->targetOfGroup(diagram.frames[hit.index].group);
    case Hit::Kind::Edge:
      if (const std::optional<TensorRef>& tensor = diagram.edges[hit.index].tensor) return *tensor;
      return std::nullopt;
    default: return std::nullopt;
  }
}

Target Scene::targetOfBox(BoxId boxId) const {
  const diagram::Box& box = diagram.boxes[boxId];
  if (box.node) return *box.node;
  if (box.tensor) return *box.tensor;
  return GroupRef{box.group};
}

BoxId Scene::boxOf(const Target& target) const {
  const auto* ref = std::get_if<GroupRef>(&target);
  if (ref == nullptr) {
    const diagram::ItemId item = document->itemOf(target);
    return item == noId ? noId : diagram.boxOfItem[item];
  }
  for (diagram::GroupId group = ref->group; group != noId; group = diagram.tree->groups[group].parent) {
    if (boxOfGroup[group] != noId) return boxOfGroup[group];
  }
  return noId;
}

std::optional<Rect> Scene::rectOf(const Target& target) const {
  if (const BoxId box = boxOf(target); box != noId) return diagram.boxes[box].rect;
  const diagram::GroupId group = document->groupOf(target);
  if (group == noId) return std::nullopt;
  if (frameOfGroup[group] != noId) return diagram.frames[frameOfGroup[group]].rect;
  std::optional<Rect> bounds;
  for (const diagram::ItemId item : diagram.tree->itemsIn(group)) {
    if (diagram.boxOfItem[item] == noId) continue;
    const Rect& rect = diagram.boxes[diagram.boxOfItem[item]].rect;
    bounds = united(bounds.value_or(rect), rect);
  }
  return bounds;
}

BoxId Scene::nearestBox(Point point) const {
  std::vector<BoxId> near;
  for (double reach = 200; near.empty() && !diagram.boxes.empty(); reach *= 4) {
    near = boxes.overlapping(around(point, reach));
  }
  return nearestOf(near, boxes, point);
}

BoxId Scene::neighbour(BoxId box, Heading step) const {
  const Rect& rect = diagram.boxes[box].rect;
  std::vector<BoxId> candidates;
  if (step == Heading::Upstream || step == Heading::Downstream) {
    for (const int32_t id : edgesOfBox[box]) {
      const BoxId other = step == Heading::Upstream ? diagram.edges[id].from : diagram.edges[id].to;
      if (other != box) candidates.push_back(other);
    }
    return nearestOf(candidates, boxes, rect.center());
  }
  const Rect band = rect.grown(40);
  const Rect& all = diagram.bounds;
  const bool horizontal = diagram.options.horizontal;
  const auto across = horizontal ? &Point::y : &Point::x;
  candidates = boxes.overlapping(horizontal ? Rect{band.x, all.y, band.width, all.height}
                                            : Rect{all.x, band.y, all.width, band.height});
  std::erase_if(candidates, [&](BoxId other) {
    const double offset = boxes.rect(other).center().*across - rect.center().*across;
    return (step == Heading::After ? offset : -offset) < (horizontal ? rect.height : rect.width) / 2;
  });
  return nearestOf(candidates, boxes, rect.center());
}

std::vector<BoxId> Scene::farEnds(const diagram::Stub& stub) const {
  std::vector<BoxId> ends;
  ends.reserve(stub.edges.size());
  for (const int32_t id : stub.edges)
    ends.push_back(stub.incoming ? diagram.edges[id].from : diagram.edges[id].to);
  std::sort(ends.begin(), ends.end());
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace opscope::gui
