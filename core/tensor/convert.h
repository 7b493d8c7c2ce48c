#pragma once

#include "tensor/tensor.h"

namespace opscope {

// Converts between real types. To a float: the nearest value, ties to even; an overflow gives infinity,
// or NaN in a type that has none. Float to integer: toward zero, clamped to the range of int32 (int64 and
// uint64 for targets that int32 cannot hold), NaN as 0. Integers wrap into a narrower integer type.
// To Bool: whether the value is not zero.
void convertElements(DType from, const void* source, DType to, void* target, int64_t count);

// Shares the elements when the tensor has that type already.
Tensor convert(const Tensor& tensor, DType to);

}  // namespace opscope
