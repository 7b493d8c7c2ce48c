#include "engine/strided_layout.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace opscope {

StridedLayout StridedLayout::dense(const Ints& shape) {
  StridedLayout layout{shape, Ints(shape.size(), 1)};
  if (product(shape) == 0) return layout;
  for (size_t axis = shape.size(); axis > 1; --axis) {
    layout.strides[axis - 2] = layout.strides[axis - 1] * shape[axis - 1];
  }
  return layout;
}

StridedLayout StridedLayout::broadcastTo(const Ints& shape) const {
  StridedLayout layout{shape, Ints(shape.size(), 0), offset};
  const size_t added = shape.size() - sizes.size();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] != 1) layout.strides[added + axis] = strides[axis];
  }
  return layout;
}

StridedLayout StridedLayout::transposed(const Ints& permutation) const {
  return {permuted(sizes, permutation), permuted(strides, permutation), offset};
}

StridedLayout StridedLayout::sliced(const prim::Slice& slice, const Ints& shape) const {
  StridedLayout layout{shape, strides, offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    layout.offset += slice.starts[axis] * strides[axis];
    if (shape[axis] > 1) layout.strides[axis] *= slice.steps[axis];
  }
  return layout;
}

std::optional<StridedLayout> StridedLayout::reshaped(const Ints& shape) const {
  const StridedLayout runs = merged();
  StridedLayout layout{shape, Ints(shape.size(), 0), offset};
  size_t run = runs.sizes.size();
  int64_t rest = 1, stride = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (rest == 1) {
      rest = runs.sizes[--run];
      stride = runs.strides[run];
    }
    if (rest % shape[axis] != 0) return std::nullopt;
    layout.strides[axis] = stride;
    stride *= shape[axis];
    rest /= shape[axis];
  }
  return layout;
}

bool StridedLayout::isDense(int64_t count) const {
  int64_t covered = 1;
  for (size_t axis = sizes.size(); axis-- > 0; covered *= sizes[axis]) {
    if (sizes[axis] != 1 && strides[axis] != covered && count > 0) return false;
  }
  return offset == 0 && covered == count;
}

Ints StridedLayout::memoryOrder() const {
  Ints order = identityOrder(sizes.size()), moving;
  for (const int64_t axis : order) {
    if (sizes[axis] > 1 && strides[axis] != 0) moving.push_back(axis);
  }
  Ints sorted = moving;
  std::sort(sorted.begin(), sorted.end(),
            [&](int64_t a, int64_t b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  for (size_t i = 0; i < moving.size(); ++i) order[moving[i]] = sorted[i];
  return order;
}

StridedLayout StridedLayout::merged() const {
  StridedLayout layout = *this, twin = *this;
  mergeAxes(layout, twin);
  return layout;
}

void mergeAxes(StridedLayout& a, StridedLayout& b) {
  size_t rank = 0;
  for (size_t axis = 0; axis < a.sizes.size(); ++axis) {
    const int64_t size = a.sizes[axis];
    if (size == 1) continue;
    const bool continues = rank > 0 && a.strides[rank - 1] == a.strides[axis] * size &&
                           b.strides[rank - 1] == b.strides[axis] * size;
    if (!continues) ++rank;
    a.sizes[rank - 1] = continues ? a.sizes[rank - 1] * size : size;
    a.strides[rank - 1] = a.strides[axis];
    b.strides[rank - 1] = b.strides[axis];
  }
  for (Ints* list : {&a.sizes, &a.strides, &b.strides}) {
    list->resize(rank);
    if (rank == 0) list->push_back(1);
  }
  b.sizes = a.sizes;
}

Ints permuted(const Ints& values, const Ints& permutation) {
  Ints result(permutation.size());
  for (size_t i = 0; i < result.size(); ++i) result[i] = values[permutation[i]];
  return result;
}

Ints identityOrder(size_t rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Ints inverseOrder(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(inverse); ++i) inverse[permutation[i]] = i;
  return inverse;
}

Ints lastTwoSwapped(size_t rank) {
  Ints order = identityOrder(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

AxisSplit::AxisSplit(const Ints& shape, int64_t first, int64_t end) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    (axis < first ? outer : axis < end ? length : inner) *= shape[axis];
  }
}

math::WindowGeometry windowGeometry(const Window& window, const Ints& input, const Ints& output) {
  const auto fromEnd = [&](size_t count) -> math::WindowAxis {
    if (count > window.size.size()) return {};
    const size_t i = window.size.size() - count;
    return {input[i + 1],        output[i + 1],    window.size[i], window.strides[i],
            window.dilations[i], window.before[i], window.after[i]};
  };
  return {fromEnd(3), fromEnd(2), fromEnd(1)};
}

DType computeType(DType dtype) {
  if (!isReal(dtype)) unsupported("cannot compute with {} tensors", dtypeName(dtype));
  if (isFloat(dtype)) return dtype == DType::Float64 ? dtype : DType::Float32;
  if (dtype == DType::UInt32) return DType::Int64;
  return elementSize(dtype) == 8 ? dtype : DType::Int32;
}

}  // namespace opscope
