#include "tensor/column_major.h"

#include <cstring>
#include <utility>

namespace opscope {

Tensor fromColumnMajor(const Tensor& stored) {
  Tensor result = Tensor::uninitialized(stored.dtype(), stored.shape());
  const size_t width = elementSize(stored.dtype());
  Ints strides(stored.rank(), 1);
  for (int i = 1; i < stored.rank(); ++i) strides[i] = strides[i - 1] * stored.shape()[i - 1];
  Ints index(stored.rank());
  int64_t source = 0;
  for (int64_t target = 0; target < stored.size(); ++target) {
    std::memcpy(static_cast<std::byte*>(result.mutableData()) + target * width,
                &stored.bytes()[source * width], width);
    for (int axis = stored.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < stored.shape()[axis]) break;
      source -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

}  // namespace opscope
