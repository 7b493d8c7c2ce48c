#pragma once

#include "tensor/convert.h"
#include "tensor/tensor.h"

// A run of a tensor's elements as doubles, for loops that take any type a block at a time.
namespace opscope {

inline void readDoubles(const Tensor& tensor, int64_t start, int64_t count, double* values) {
  convertElements(tensor.dtype(), &tensor.bytes()[start * elementSize(tensor.dtype())], DType::Float64,
                  values, count);
}

inline void writeDoubles(Tensor& tensor, int64_t start, int64_t count, const double* values) {
  convertElements(DType::Float64, values, tensor.dtype(),
                  static_cast<std::byte*>(tensor.mutableData()) + start * elementSize(tensor.dtype()), count);
}

}  // namespace opscope
