#include <cmath>

#include "diagram/digraph.h"
#include "diagram/drawing.h"
#include "diagram/layout/layout.h"
#include "diagram/layout/obstacles.h"

namespace opscope::diagram {
namespace {

constexpr size_t neighboursCompared = 12;
constexpr double leastOffset = 10;  // Boxes that are nearer than this stand in line.
constexpr double titleStep = 4;

// The middle of a box that two diagrams share, with x across the flow and y along it.
struct SharedBox {
  Point earlier;
  Point next;
};

// The parts of a picture that no edge or frame joins. They are packed by size, so each is mirrored in its
// place.
struct PictureParts {
  explicit PictureParts(const Diagram& diagram) {
    const GroupTree& tree = *diagram.tree;
    const auto boxes = static_cast<int32_t>(diagram.boxes.size());
    std::vector<int32_t> frameOf(tree.groups.size(), noId);  // The innermost, numbered after the boxes.
    for (int32_t i = 0; i < std::ssize(diagram.frames); ++i) frameOf[diagram.frames[i].group] = boxes + i;
    std::vector<Arc> arcs;
    const auto join = [&](int32_t a, int32_t b) {
      if (b != noId) arcs.push_back({a, b});
    };
    for (size_t group = 1; group < frameOf.size(); ++group) {
      const int32_t outer = frameOf[tree.groups[group].parent];
      if (frameOf[group] == noId) frameOf[group] = outer;
      if (frameOf[group] != outer) join(frameOf[group], outer);
    }
    for (BoxId box = 0; box < boxes; ++box) join(box, frameOf[diagram.boxes[box].parent]);
    for (const Edge& edge : diagram.edges) join(edge.from, edge.stubbed ? noId : edge.to);
    const std::vector<int32_t> parts =
        Digraph(diagram.boxes.size() + diagram.frames.size(), arcs).components();
    ofBox.assign(parts.begin(), parts.begin() + boxes);
    ofFrame.assign(parts.begin() + boxes, parts.end());
    count = parts.empty() ? 0 : std::ranges::max(parts) + 1;
  }

  std::vector<int32_t> ofBox;
  std::vector<int32_t> ofFrame;
  size_t count = 0;
};

// By part of `next`.
std::vector<std::vector<SharedBox>> sharedBoxes(const Diagram& next, const PictureParts& parts,
                                                const Diagram& earlier) {
  const auto middleOf = [&](const Box& box) {
    const Point middle = box.rect.center();
    return next.options.horizontal ? Point{middle.y, middle.x} : middle;
  };
  std::vector<std::vector<SharedBox>> shared(parts.count);
  for (const Box& box : earlier.boxes) {
    const ItemId item = box.item != noId ? box.item : earlier.tree->itemsIn(box.group).front();
    const BoxId same = next.boxOfItem[item];
    if (same != noId && next.boxes[same].group == box.group)
      shared[parts.ofBox[same]].push_back({middleOf(box), middleOf(next.boxes[same])});
  }
  return shared;
}

// A group that opens pushes the rest about, so each box is judged against those near it.
bool haveChangedSides(std::vector<SharedBox> boxes) {
  std::stable_sort(boxes.begin(), boxes.end(),
                   [](const SharedBox& a, const SharedBox& b) { return a.earlier.y < b.earlier.y; });
  const auto sideOf = [](Point a, Point b) {
    return std::abs(a.x - b.x) < leastOffset ? 0 : a.x < b.x ? -1 : 1;
  };
  int64_t agreement = 0;
  for (size_t i = 0; i < boxes.size(); ++i) {
    for (size_t k = i + 1; k < std::min(boxes.size(), i + 1 + neighboursCompared); ++k)
      agreement += int64_t{sideOf(boxes[i].earlier, boxes[k].earlier)} * sideOf(boxes[i].next, boxes[k].next);
  }
  return agreement < 0;
}

// Moves each thing that is drawn by `shiftOf(part, bounds)`.
template <class Shift>
void moveEachShape(Diagram& diagram, const PictureParts& parts, const Shift& shiftOf) {
  const auto moveRect = [&](int32_t part, Rect& rect, Point* text) {
    const Point shift = shiftOf(part, rect);
    rect = rect.moved(shift);
    if (text != nullptr) *text = *text + shift;
  };
  const auto moveCurve = [&](int32_t part, Curve& curve) {
    for (Point& point : curve) point = point + shiftOf(part, Rect{point.x, point.y, 0, 0});
  };
  for (size_t i = 0; i < diagram.boxes.size(); ++i) moveRect(parts.ofBox[i], diagram.boxes[i].rect, nullptr);
  for (size_t i = 0; i < diagram.frames.size(); ++i)
    moveRect(parts.ofFrame[i], diagram.frames[i].rect, &diagram.frames[i].title.at);
  for (Stub& stub : diagram.stubs) {
    moveRect(parts.ofBox[stub.box], stub.rect, &stub.label.at);
    moveCurve(parts.ofBox[stub.box], stub.curve);
  }
  for (Edge& edge : diagram.edges) {
    TextRun& label = edge.label;
    if (!label.text.empty()) label.at = label.at + shiftOf(parts.ofBox[edge.from], boundsOf(label));
    moveCurve(parts.ofBox[edge.from], edge.curve);
  }
}

void mirror(Diagram& diagram, const PictureParts& parts, std::vector<bool> chosen) {
  std::vector<Rect> extents(parts.count);
  std::vector<bool> seen(parts.count);
  moveEachShape(diagram, parts, [&](int32_t part, const Rect& rect) {
    extents[part] = seen[part] ? rect.united(extents[part]) : rect;
    seen[part] = true;
    return Point();
  });
  // A label may reach in among a neighbour's boxes.
  for (size_t part = 0; part < parts.count; ++part) {
    for (size_t other = 0; other < parts.count && chosen[part]; ++other)
      chosen[part] = other == part || !extents[part].overlaps(extents[other]);
  }
  moveEachShape(diagram, parts, [&](int32_t part, const Rect& rect) {
    if (!chosen[part]) return Point();
    // Boxes stay on whole pixels.
    const Point axis = extents[part].center();
    return diagram.options.horizontal ? Point{0, std::round(2 * axis.y) - 2 * rect.center().y}
                                      : Point{std::round(2 * axis.x) - 2 * rect.center().x, 0};
  });
}

// Edges may now enter a frame at its left. The title's mirrored place, at the right, is sure to be free.
void slideTitles(Diagram& diagram) {
  Obstacles curves(diagram.bounds, diagram.edges.size());
  for (const Edge& edge : diagram.edges) curves.addCurve(edge.curve);
  for (Frame& frame : diagram.frames) {
    TextRun& title = frame.title;
    const double rightmost = frame.rect.right() - frameTitleIndent - boundsOf(title).width;
    while (title.at.x < rightmost && !curves.isFree(boundsOf(title).grown(titleStep)))
      title.at.x = std::min(title.at.x + titleStep, rightmost);
  }
}

}  // namespace

void keepSides(Diagram& next, const Diagram& earlier) {
  // A picture of weights has no items to go by, and no flow.
  if (next.tree != earlier.tree || next.options.horizontal != earlier.options.horizontal ||
      next.boxOfItem.empty())
    return;
  const PictureParts parts(next);
  std::vector<bool> changed;
  for (std::vector<SharedBox>& boxes : sharedBoxes(next, parts, earlier))
    changed.push_back(haveChangedSides(std::move(boxes)));
  if (std::find(changed.begin(), changed.end(), true) == changed.end()) return;
  mirror(next, parts, std::move(changed));
  if (!next.options.horizontal && !next.frames.empty()) slideTitles(next);
}

}  // namespace opscope::diagram
