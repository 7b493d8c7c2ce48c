#pragma once

#include <cstdint>

#include "diagram/geometry.h"

namespace opscope::diagram {

// What text must keep clear of, in a grid over the picture.
class Obstacles {
 public:
  // `count` is roughly how many there will be.
  Obstacles(const Rect& bounds, size_t count);

  void addCurve(const Curve& curve);
  void addOutline(const Rect& rect);
  void addSolid(const Rect& rect);

  // Whether it is inside the picture and touches nothing.
  bool isFree(const Rect& rect) const;

 private:
  struct Obstacle {
    Point from;
    Point to;
    bool solid = false;  // The rectangle between the points, instead of the line.

    Rect bounds() const;
    bool touches(const Rect& rect) const;
  };
  // Columns and rows, with both ends included.
  struct Cells {
    size_t left = 0;
    size_t right = 0;
    size_t top = 0;
    size_t bottom = 0;
  };

  Cells cellsUnder(const Rect& rect) const;
  void add(const Obstacle& obstacle);

  Rect bounds_;
  double cellSize_;
  size_t columns_;
  size_t rows_;
  std::vector<Obstacle> obstacles_;
  std::vector<std::vector<int32_t>> cells_;
};

}  // namespace opscope::diagram
