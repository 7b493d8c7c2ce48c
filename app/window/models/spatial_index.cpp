#include "window/models/spatial_index.h"

#include <numeric>

namespace opscope::gui {

using diagram::Rect;

namespace {

constexpr int32_t leafSize = 16;

}  // namespace

Rect united(const Rect& a, const Rect& b) {
  const double x = std::min(a.x, b.x);
  const double y = std::min(a.y, b.y);
  return {x, y, std::max(a.right(), b.right()) - x, std::max(a.bottom(), b.bottom()) - y};
}

SpatialIndex::SpatialIndex(std::vector<Rect> rects) : rects_(std::move(rects)), order_(rects_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!rects_.empty()) build(0, std::ssize(rects_));
}

void SpatialIndex::build(int32_t first, int32_t last) {
  Rect bounds = rects_[order_[first]];
  for (int32_t i = first + 1; i < last; ++i) bounds = united(bounds, rects_[order_[i]]);
  const size_t self = branches_.size();
  branches_.push_back({bounds, first, last});
  if (last - first > leafSize) {
    const int32_t middle = first + (last - first) / 2;
    const auto axis = bounds.width > bounds.height ? &diagram::Point::x : &diagram::Point::y;
    std::nth_element(
        order_.begin() + first, order_.begin() + middle, order_.begin() + last,
        [&](int32_t a, int32_t b) { return rects_[a].center().*axis < rects_[b].center().*axis; });
    build(first, middle);
    build(middle, last);
  }
  branches_[self].skip = std::ssize(branches_);
}

std::vector<int32_t> SpatialIndex::overlapping(const Rect& area) const {
  std::vector<int32_t> found;
  for (size_t at = 0; at < branches_.size();) {
    const Branch& branch = branches_[at];
    at = branch.skip;
    if (!branch.bounds.overlaps(area)) continue;
    if (area.contains(branch.bounds.corner()) &&
        area.contains({branch.bounds.right(), branch.bounds.bottom()})) {
      found.insert(found.end(), order_.begin() + branch.first, order_.begin() + branch.last);
    } else if (branch.last - branch.first <= leafSize) {
      for (int32_t i = branch.first; i < branch.last; ++i) {
        if (rects_[order_[i]].overlaps(area)) found.push_back(order_[i]);
      }
    } else {
      at = &branch - branches_.data() + 1;
    }
  }
  return found;
}

}  // namespace opscope::gui
