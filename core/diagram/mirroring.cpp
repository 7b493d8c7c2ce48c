#include <cmath>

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

std::vector<SharedBox> sharedBoxes(const Diagram& next, const Diagram& earlier) {
  const auto middleOf = [&](const Box& box) {
    const Point middle = box.rect.center();
    return next.options.horizontal ? Point{middle.y, middle.x} : middle;
  };
  std::vector<SharedBox> shared;
  for (const Box& box : earlier.boxes) {
    const ItemId item = box.item != noId ? box.item : earlier.tree->itemsIn(box.group).front();
    const BoxId same = next.boxOfItem[item];
    if (same != noId && next.boxes[same].group == box.group)
      shared.push_back({middleOf(box), middleOf(next.boxes[same])});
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

void mirror(Diagram& diagram) {
  const auto shiftOf = [&](Point middle) {
    return diagram.options.horizontal ? Point{0, diagram.bounds.height - 2 * middle.y}
                                      : Point{diagram.bounds.width - 2 * middle.x, 0};
  };
  const auto flipCurve = [&](Curve& curve) {
    for (Point& point : curve) point = point + shiftOf(point);
  };
  const auto flipWithText = [&](Rect& rect, TextRun& text) {
    const Point shift = shiftOf(rect.center());
    rect = rect.moved(shift);
    text.at = text.at + shift;
  };
  for (Box& box : diagram.boxes) box.rect = box.rect.moved(shiftOf(box.rect.center()));
  for (Frame& frame : diagram.frames) flipWithText(frame.rect, frame.title);
  for (Stub& stub : diagram.stubs) {
    flipWithText(stub.rect, stub.label);
    flipCurve(stub.curve);
  }
  for (Edge& edge : diagram.edges) {
    if (!edge.label.text.empty()) edge.label.at = edge.label.at + shiftOf(boundsOf(edge.label).center());
    flipCurve(edge.curve);
  }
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
      next.boxOfItem.empty() || !haveChangedSides(sharedBoxes(next, earlier)))
    return;
  mirror(next);
  if (!next.options.horizontal && !next.frames.empty()) slideTitles(next);
}

}  // namespace opscope::diagram
