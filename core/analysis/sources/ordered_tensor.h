#pragma once

#include "tensor/tensor.h"

namespace opscope {

// A tensor in host memory whose axes lie in an order of their own. Kernels leave images channels-last
// whatever the model says, and two tensors can be compared as they lie.
struct OrderedTensor {
  Tensor data;  // Its axis i is the tensor's axis order[i].
  Ints order;

  static OrderedTensor rowMajor(const Tensor& tensor);

  Ints shape() const;
  Tensor inOrder(const Ints& wanted) const;  // Copies only if the elements must move.
  Tensor inRowMajor() const;
  // Axis i of the result is this one's axis permutation[i]. An empty permutation changes nothing.
  OrderedTensor transposed(const Ints& permutation) const;
  // The same elements in row-major order under the other's shape, lying as the other's do.
  OrderedTensor laidOutLike(const OrderedTensor& other) const;
};

// An empty permutation leaves it as it is.
Ints reordered(const Ints& shape, const Ints& permutation);

Ints withoutOnes(Ints shape);

}  // namespace opscope
