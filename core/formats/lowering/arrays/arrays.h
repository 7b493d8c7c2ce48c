#pragma once

#include "engine/builder.h"

// Ops that reshape, cut, fill or search whole tensors.
namespace opscope {

// A matrix whose rows are counted by the axes before `axis`, which may be x's rank.
Value flattenAt(Value x, int64_t axis);

// Where an empty list stands for every axis of size 1, and for the reverse order.
Value squeezeOrAll(Value x, const Ints& axes);
Value transposeOrReverse(Value x, const Ints& permutation);

// The slices along an axis that must have `count` of them.
Values unstack(Value x, int64_t axis, int64_t count);

// Cuts the end off an axis, or fills it up with zeros.
Value fitAxis(Value x, int64_t axis, Dim size);

// A tensor of `shape` that holds `values`, or one value, at `indices` [count, rank] and `background`
// elsewhere. Indices of a lower rank are places in a vector.
Value sparseToDense(Value indices, const Dims& shape, Value values, Value background);

// For each of `values` [batch, m], how many of the ascending `sorted` [batch, n] come before it, as Int64.
Value countBefore(Value sorted, Value values, bool pastEqual);
// For each element, how many of the ascending boundaries it has reached, as Int32.
Value bucketize(Value x, const std::vector<double>& boundaries);

}  // namespace opscope
