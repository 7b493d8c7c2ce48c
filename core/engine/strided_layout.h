#pragma once

#include "engine/math/indices.h"
#include "engine/primitives.h"

// How the primitives walk memory, in terms that suit any device.
namespace opscope {

// A row-major walk over `sizes` that visits the elements at offset + index . strides of some buffer.
struct StridedLayout {
  Ints sizes;
  Ints strides;
  int64_t offset = 0;

  bool operator==(const StridedLayout&) const = default;

  static StridedLayout dense(const Ints& shape);
  StridedLayout broadcastTo(const Ints& shape) const;
  StridedLayout transposed(const Ints& permutation) const;
  StridedLayout sliced(const prim::Slice& slice, const Ints& shape) const;
  // The same walk under another shape, if strides can express it. Not for an empty walk.
  std::optional<StridedLayout> reshaped(const Ints& shape) const;
  // The same walk with as few axes as can be, and at least one.
  StridedLayout merged() const;

  // Whether it visits the first `count` elements of the buffer in order.
  bool isDense(int64_t count) const;
  // The permutation that sorts the axes by falling stride. Axes that repeat or have size 1 keep their places.
  Ints memoryOrder() const;

  int64_t offsetOf(int64_t flat) const {
    return offset + math::stridedOffset(flat, sizes.data(), strides.data(), static_cast<int>(sizes.size()));
  }
};

// Merges the axes of two walks over the same sizes, wherever both allow it.
void mergeAxes(StridedLayout& a, StridedLayout& b);

Ints permuted(const Ints& values, const Ints& permutation);
Ints identityOrder(size_t rank);
Ints inverseOrder(const Ints& permutation);
Ints lastTwoSwapped(size_t rank);

// A shape seen as [outer, length, inner], where `length` stands for the axes [first, end).
struct AxisSplit {
  AxisSplit(const Ints& shape, int64_t first, int64_t end);
  AxisSplit(const Ints& shape, int64_t axis) : AxisSplit(shape, axis, axis + 1) {}

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

// Of a window that slides over the channels-last shape `input` and gives `output`.
math::WindowGeometry windowGeometry(const Window& window, const Ints& input, const Ints& output);

// The type that arithmetic on `dtype` is done in: Float32, Float64, Int32, Int64 or UInt64.
DType computeType(DType dtype);

}  // namespace opscope
