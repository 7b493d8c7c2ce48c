#pragma once

#include "tensor/tensor.h"

// Element by element, for real tensors of one size. NaN equals NaN.
namespace opscope {

bool haveEqualValues(const Tensor& a, const Tensor& b);

// Whether each value of `rounded` is one that `type` holds, and is the nearest such to that of `source`.
// Float32 stands for a few roundings, as arithmetic leaves them.
bool isRoundingOf(const Tensor& source, const Tensor& rounded, DType type);

}  // namespace opscope
