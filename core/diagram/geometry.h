#pragma once

#include <algorithm>
#include <vector>

// Lengths are in pixels at actual size, and y grows downward.
namespace opscope::diagram {

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
};

struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  Point corner() const { return {x, y}; }
  Point center() const { return {x + width / 2, y + height / 2}; }
  Rect moved(Point by) const { return {x + by.x, y + by.y, width, height}; }
  Rect grown(double by) const { return {x - by, y - by, width + 2 * by, height + 2 * by}; }
  Rect united(const Rect& r) const;
  bool contains(Point p) const { return p.x >= x && p.x <= right() && p.y >= y && p.y <= bottom(); }
  bool overlaps(const Rect& r) const {
    return x < r.right() && r.x < right() && y < r.bottom() && r.y < bottom();
  }
};

// Cubic Bézier segments: a start, then two control points and an end for each.
using Curve = std::vector<Point>;

// Points on the curve, close enough to stand for it.
std::vector<Point> flattened(const Curve& curve);

}  // namespace opscope::diagram
