#include "engine/plan/matrix_walks.h"

namespace opscope::plan {
namespace {

// Follows walks into a layout, and notes how far they get along each of its axes.
class WalkFollower {
 public:
  WalkFollower(const StridedLayout& inner, int64_t start)
      : inner_(inner.merged()), units_(StridedLayout::dense(inner_.sizes).strides), reach_(units_.size()) {
    for (size_t axis = 0; axis < units_.size(); ++axis)
      reach_[axis] = start / units_[axis] % inner_.sizes[axis];
  }

  std::optional<StridedLayout> follow(const StridedLayout& walk) {
    StridedLayout result;
    for (size_t axis = walk.sizes.size(); axis-- > 0;) {
      if (!followAxis(walk.sizes[axis], walk.strides[axis], axis == 0, result)) return std::nullopt;
    }
    return result.merged();
  }

  // Otherwise steps along several axes add up to a carry, which no stride shows.
  bool staysWithinAxes() const {
    for (size_t axis = 0; axis < reach_.size(); ++axis) {
      if (reach_[axis] >= inner_.sizes[axis]) return false;
    }
    return true;
  }

 private:
  // An axis that runs across several of the inner ones is split.
  bool followAxis(int64_t size, int64_t stride, bool isOutermost, StridedLayout& result) {
    const auto prepend = [&](int64_t count, size_t axis, int64_t step) {
      result.sizes.insert(result.sizes.begin(), count);
      result.strides.insert(result.strides.begin(), step * inner_.strides[axis]);
      reach_[axis] += (count - 1) * step;
    };
    if (size == 1 || stride == 0) {
      prepend(size, 0, 0);
      return true;
    }
    if (stride < 0) return false;
    size_t axis = 0;
    while (units_[axis] > stride) ++axis;
    if (stride % units_[axis] != 0) return false;
    int64_t step = stride / units_[axis];
    for (; (size - 1) * step >= inner_.sizes[axis]; --axis, step = 1) {
      if (axis == 0 || inner_.sizes[axis] % step != 0) return false;
      const int64_t count = inner_.sizes[axis] / step;
      if (size % count != 0 && !isOutermost) return false;
      prepend(count, axis, step);
      size = (size + count - 1) / count;
    }
    prepend(size, axis, step);
    return true;
  }

  StridedLayout inner_;
  Ints units_;  // How many elements a step along each axis passes.
  Ints reach_;
};

}  // namespace

MatrixWalk matrixWalk(const StridedLayout& layout) {
  StridedLayout terms = layout;
  terms.sizes.pop_back();
  terms.strides.pop_back();
  return {terms.merged(), {{layout.sizes.back()}, {layout.strides.back()}}};
}

std::optional<MatrixWalk> walkThrough(const MatrixWalk& outer, const StridedLayout& inner) {
  const int64_t start = outer.terms.offset + outer.columns.offset;
  WalkFollower follower(inner, start);
  std::optional<StridedLayout> terms = follower.follow(outer.terms), columns = follower.follow(outer.columns);
  if (!terms || !columns || !follower.staysWithinAxes()) return std::nullopt;
  terms->offset = inner.offsetOf(start);
  return MatrixWalk{std::move(*terms), std::move(*columns)};
}

}  // namespace opscope::plan
