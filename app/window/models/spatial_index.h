#pragma once

#include <cstdint>
#include <vector>

#include "diagram/geometry.h"

namespace opscope::gui {

diagram::Rect united(const diagram::Rect& a, const diagram::Rect& b);

// Finds the rectangles in an area, in time that grows with the answer: a tree of bounding boxes.
class SpatialIndex {
 public:
  SpatialIndex() = default;
  explicit SpatialIndex(std::vector<diagram::Rect> rects);

  // Positions in the constructor's list, in no particular order.
  std::vector<int32_t> overlapping(const diagram::Rect& area) const;
  const diagram::Rect& rect(int32_t id) const { return rects_[id]; }

 private:
  struct Branch {
    diagram::Rect bounds;
    int32_t first = 0;  // Its range in order_.
    int32_t last = 0;
    int32_t skip = 0;  // The next branch that is not inside it.
  };

  void build(int32_t first, int32_t last);

  std::vector<diagram::Rect> rects_;
  std::vector<int32_t> order_;
  std::vector<Branch> branches_;  // Depth first.
};

}  // namespace opscope::gui
