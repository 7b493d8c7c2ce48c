#include "analysis/sources/ordered_tensor.h"

#include "engine/cpu/compute.h"
#include "engine/strided_layout.h"

namespace opscope {

OrderedTensor OrderedTensor::rowMajor(const Tensor& tensor) { return {tensor, identityOrder(tensor.rank())}; }

Ints OrderedTensor::shape() const { return permuted(data.shape(), inverseOrder(order)); }

Tensor OrderedTensor::inOrder(const Ints& wanted) const {
  if (wanted == order) return data;
  const Ints permutation = permuted(inverseOrder(order), wanted);
  const StridedLayout layout = StridedLayout::dense(data.shape()).transposed(permutation);
  if (layout.isDense(data.size())) return data.reshaped(layout.sizes);
  const TensorType type{data.dtype(), toDims(layout.sizes)};
  return cpu::compute(prim::Transpose{permutation}, {&data, 1}, {&type, 1})[0];
}

Tensor OrderedTensor::inRowMajor() const { return inOrder(identityOrder(order.size())); }

OrderedTensor OrderedTensor::transposed(const Ints& permutation) const {
  return permutation.empty() ? *this : OrderedTensor{data, permuted(inverseOrder(permutation), order)};
}

OrderedTensor OrderedTensor::laidOutLike(const OrderedTensor& other) const {
  const Ints wanted = other.shape();
  const OrderedTensor shaped = shape() == wanted ? *this : rowMajor(inRowMajor().reshaped(wanted));
  return {shaped.inOrder(other.order), other.order};
}

Ints reordered(const Ints& shape, const Ints& permutation) {
  return permutation.empty() ? shape : permuted(shape, permutation);
}

Ints withoutOnes(Ints shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace opscope
