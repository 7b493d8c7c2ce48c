#pragma once

#include "diagram/layout/layers.h"

namespace opscope::diagram {

// Where everything is, relative to the part that it belongs to.
struct Routes {
  std::vector<Point> corners;                // By vertex: the top left.
  std::vector<Curve> curves;                 // By leg.
  std::vector<std::optional<Point>> labels;  // By leg: the top left corner.
};

// Gives ranks their heights, then draws and labels the part's legs. Gives the part's bounds, whose top is 0.
Rect route(const Plan& plan, const Nesting& nesting, const Part& part,
           const std::vector<Footprint>& footprints, Layers& layers, Routes& routes);

// Extends a curve along the flow.
void lineTo(Curve& curve, double y);

// The space between two ranks.
struct Gap {
  double top = 0;
  double height = 0;
};

// How far before a rank a bend ends, which leaves a straight end for an arrowhead.
inline constexpr double runIn = 6;

// A label that wants to be beside one of these segments.
struct LabelRequest {
  int32_t leg = 0;
  Size size;
  std::vector<int32_t> segments;
};

inline constexpr double labelClearance = 4;  // From its own edge.

// Widens the slots of boxes whose edges run between others, so that placing leaves room for their labels.
void makeRoomForLabels(const Plan& plan, const Nesting& nesting, Layers& layers);

// Places the labels of one gap clear of each other, and of edges where it can. One with no room is left out.
// Gives how many are left out or crossed.
size_t placeLabels(const Layers& layers, const std::vector<int32_t>& segments, Gap gap,
                   const std::vector<LabelRequest>& requests, std::vector<std::optional<Point>>& labels);

// Moves each label that is crossed or left out to a free place further along its edge, or else drops it.
void rescueLabels(const Plan& plan, Layout& layout, const Task& task);

}  // namespace opscope::diagram
