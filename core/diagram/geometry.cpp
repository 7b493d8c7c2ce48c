#include "diagram/geometry.h"

namespace opscope::diagram {

Rect Rect::united(const Rect& r) const {
  const Point start = {std::min(x, r.x), std::min(y, r.y)};
  return {start.x, start.y, std::max(right(), r.right()) - start.x, std::max(bottom(), r.bottom()) - start.y};
}

std::vector<Point> flattened(const Curve& curve) {
  constexpr int steps = 6;
  std::vector<Point> points;
  if (!curve.empty()) points.push_back(curve.front());
  for (size_t i = 0; i + 3 < curve.size(); i += 3) {
    const Point* p = &curve[i];
    const auto shared = [&](double Point::*axis) {
      return std::all_of(p, p + 4, [&](const Point& other) { return other.*axis == p->*axis; });
    };
    const bool straight = shared(&Point::x) || shared(&Point::y);
    for (int step = 1; step < steps && !straight; ++step) {
      const double t = static_cast<double>(step) / steps;
      const double u = 1 - t;
      const auto blend = [&](double Point::*axis) {
        return u * u * u * p[0].*axis + 3 * u * t * (u * p[1].*axis + t * p[2].*axis) +
               t * t * t * p[3].*axis;
      };
      points.push_back({blend(&Point::x), blend(&Point::y)});
    }
    points.push_back(p[3]);
  }
  return points;
}

}  // namespace opscope::diagram
