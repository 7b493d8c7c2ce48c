#include "engine/layout.h"

#include "base/error.h"

namespace opscope {

Layout Layout::dense(const Ints& shape) {
  Layout layout{shape, Ints(shape.size(), 1)};
  if (product(shape) == 0) return layout;
  for (size_t axis = shape.size(); axis > 1; --axis) {
    layout.strides[axis - 2] = layout.strides[axis - 1] * shape[axis - 1];
  }
  return layout;
}

Layout Layout::broadcastTo(const Ints& shape) const {
  Layout layout{shape, Ints(shape.size(), 0), offset};
  const size_t added = shape.size() - sizes.size();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] != 1) layout.strides[added + axis] = strides[axis];
  }
  return layout;
}

Layout Layout::transposed(const Ints& permutation) const {
  return {permuted(sizes, permutation), permuted(strides, permutation), offset};
}

Layout Layout::sliced(const prim::Slice& slice, const Ints& shape) const {
  Layout layout{shape, strides, offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    layout.offset += slice.starts[axis] * strides[axis];
    if (shape[axis] > 1) layout.strides[axis] *= slice.steps[axis];
  }
  return layout;
}

Layout Layout::merged() const {
  Layout layout = *this, twin = *this;
  mergeAxes(layout, twin);
  return layout;
}

void mergeAxes(Layout& a, Layout& b) {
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
