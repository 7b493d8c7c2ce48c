#pragma once

#include <cstdint>
#include <optional>

#include "base/task.h"
#include "diagram/geometry.h"

// Layered layout of plain boxes in nested frames. It knows nothing of models.
//
// Each frame's contents are laid out alone, and the frame is then one box of the level around it. Boxes
// stand in ranks. An edge has a slot of its own in each rank that it passes and bends only in the gaps
// between ranks, where its label goes too, so neither can touch a box.
namespace opscope::diagram {

struct Size {
  double width = 0;
  double height = 0;
};

struct Plan {
  struct Box {
    Size size;
    int32_t level = 0;
  };
  struct Level {
    int32_t parent = -1;  // Comes before it.
    double titleWidth = 0;
  };
  struct Edge {
    int32_t from = 0;
    int32_t to = 0;
    // The index of the first edge of its bundle. Those have one source, and share their way and their label.
    int32_t bundle = 0;
    Size label;
    bool closesLoop = false;  // The edge to draw backward, if it is part of a cycle.
    bool stubbed = false;     // Left out of the layout.
  };

  std::vector<Box> nodes;
  std::vector<Level> levels = {{}};  // The first is the whole picture, and each other is a frame.
  std::vector<Edge> edges;
  bool horizontal = false;
};

struct Layout {
  std::vector<Rect> nodes;
  std::vector<Rect> levels;
  std::vector<Curve> curves;                 // By edge.
  std::vector<std::optional<Point>> labels;  // By edge: the top left corner.
};

inline constexpr double frameTitleHeight = 22;
inline constexpr double frameTitleIndent = 10;

// Stubs the edges that span very many ranks or fan out widely, which bounds the layout's work.
void chooseStubs(Plan& plan);

Layout layOut(const Plan& plan, const Task& task);

}  // namespace opscope::diagram
