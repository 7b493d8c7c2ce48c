#include "diagram/layout/obstacles.h"

#include <cmath>

namespace opscope::diagram {
namespace {

constexpr double leastCellSize = 128;
constexpr double cellsPerObstacle = 4;
constexpr double lineClearance = 1;

}  // namespace

Rect Obstacles::Obstacle::bounds() const {
  const Rect rect = {std::min(from.x, to.x), std::min(from.y, to.y), std::abs(to.x - from.x),
                     std::abs(to.y - from.y)};
  return solid ? rect : rect.grown(lineClearance);
}

bool Obstacles::Obstacle::touches(const Rect& rect) const {
  if (!bounds().overlaps(rect)) return false;
  if (solid) return true;
  // The line misses if the rectangle's middle is further to one side than its corners reach.
  const Point way = {to.x - from.x, to.y - from.y};
  const Rect kept = rect.grown(lineClearance);
  const double aside = way.x * (kept.center().y - from.y) - way.y * (kept.center().x - from.x);
  return 2 * std::abs(aside) <= std::abs(way.x) * kept.height + std::abs(way.y) * kept.width;
}

Obstacles::Obstacles(const Rect& bounds, size_t count)
    : bounds_(bounds),
      cellSize_(std::max(leastCellSize, std::sqrt(bounds.width * bounds.height /
                                                  (cellsPerObstacle * static_cast<double>(count + 1))))),
      columns_(static_cast<size_t>(bounds.width / cellSize_) + 1),
      rows_(static_cast<size_t>(bounds.height / cellSize_) + 1),
      cells_(columns_ * rows_) {}

void Obstacles::addCurve(const Curve& curve) {
  const std::vector<Point> points = flattened(curve);
  for (size_t i = 1; i < points.size(); ++i) add({points[i - 1], points[i]});
}

void Obstacles::addOutline(const Rect& rect) {
  for (const Point corner : {rect.corner(), Point{rect.right(), rect.bottom()}}) {
    add({corner, {rect.right(), rect.y}});
    add({corner, {rect.x, rect.bottom()}});
  }
}

void Obstacles::addSolid(const Rect& rect) { add({rect.corner(), {rect.right(), rect.bottom()}, true}); }

bool Obstacles::isFree(const Rect& rect) const {
  if (!bounds_.contains(rect.corner()) || !bounds_.contains({rect.right(), rect.bottom()})) return false;
  const Cells cells = cellsUnder(rect);
  for (size_t row = cells.top; row <= cells.bottom; ++row) {
    for (size_t column = cells.left; column <= cells.right; ++column) {
      for (const int32_t index : cells_[row * columns_ + column]) {
        if (obstacles_[index].touches(rect)) return false;
      }
    }
  }
  return true;
}

Obstacles::Cells Obstacles::cellsUnder(const Rect& rect) const {
  const auto cell = [&](double offset, size_t count) {
    return std::min(static_cast<size_t>(std::max(offset, 0.0) / cellSize_), count - 1);
  };
  return {cell(rect.x - bounds_.x, columns_), cell(rect.right() - bounds_.x, columns_),
          cell(rect.y - bounds_.y, rows_), cell(rect.bottom() - bounds_.y, rows_)};
}

void Obstacles::add(const Obstacle& obstacle) {
  const Cells cells = cellsUnder(obstacle.bounds());
  for (size_t row = cells.top; row <= cells.bottom; ++row) {
    for (size_t column = cells.left; column <= cells.right; ++column)
      cells_[row * columns_ + column].push_back(static_cast<int32_t>(obstacles_.size()));
  }
  obstacles_.push_back(obstacle);
}

}  // namespace opscope::diagram
