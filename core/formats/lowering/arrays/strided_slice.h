#pragma once

#include "engine/builder.h"

// TensorFlow's slicing, which TFLite, MindSpore Lite and SameDiff share. Get the Dims from Builder::dims,
// so that named sizes survive.
namespace opscope {

// Bit i of a mask is about entry i of begin, end and strides.
struct SliceMasks {
  int64_t begin = 0;  // Start at the very first element.
  int64_t end = 0;    // Go on to the very last.
  int64_t ellipsis = 0;
  int64_t newAxis = 0;
  int64_t shrinkAxis = 0;  // Take the element at `begin` and drop the axis.
};

// Axes that the lists do not reach stay whole.
Value stridedSlice(Value x, const Dims& begin, const Dims& end, const Ints& strides, const SliceMasks& masks);

// x with that slice replaced by `update`, which broadcasts to it.
Value stridedSliceUpdate(Value x, const Dims& begin, const Dims& end, const Ints& strides,
                         const SliceMasks& masks, Value update);

// One entry for each axis. A size of -1 reaches the end. Throws if the slice is not within x.
Value sliceBySize(Value x, const Dims& begin, const Dims& size);

}  // namespace opscope
