#include "formats/lowering/arrays/arrays.h"

#include <bit>

namespace opscope {

Value flattenAt(Value x, int64_t axis) {
  const int first = axis == x.rank() ? x.rank() : x.axis(axis);
  return x.builder().reshape(x, {product(x.shape(), 0, first), product(x.shape(), first, x.rank())});
}

Value squeezeOrAll(Value x, const Ints& axes) {
  return axes.empty() ? x.builder().squeezeAll(x) : x.builder().squeeze(x, axes);
}

Value transposeOrReverse(Value x, const Ints& permutation) {
  if (!permutation.empty()) return x.builder().transpose(x, permutation);
  const Ints axes = axisRange(0, x.rank());
  return x.builder().transpose(x, {axes.rbegin(), axes.rend()});
}

Values unstack(Value x, int64_t axis, int64_t count) {
  if (x.dim(axis).differsFrom(count)) {
    malformed("axis {} of shape {} does not hold {} parts", axis, toString(x.shape()), count);
  }
  Values parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(x.builder().pick(x, axis, i));
  return parts;
}

Value fitAxis(Value x, int64_t axis, Dim size) {
  if (size.sameAs(x.dim(axis))) return x;
  Dims after(x.rank(), 0);
  after[x.axis(axis)] = size - x.dim(axis);
  return x.builder().pad(x, Dims(x.rank(), 0), after);
}

Value sparseToDense(Value indices, const Dims& shape, Value values, Value background) {
  Builder& b = indices.builder();
  if (indices.rank() < 2) indices = b.reshape(indices, {indices.size(), 1});
  return b.scatterND(b.broadcast(b.reshape(background, {}), shape), indices,
                     b.broadcast(values, {indices.dim(0)}), ScatterKind::Replace, false);
}

Value countBefore(Value sorted, Value values, bool pastEqual) {
  Builder& b = sorted.builder();
  if (!sorted.dim(1).isInteger()) return b.unknown({DType::Int64, values.shape()});
  const int64_t length = sorted.dim(1).value();
  Value count = b.full(DType::Int64, values.shape(), 0);
  for (uint64_t step = std::bit_floor(static_cast<uint64_t>(length)); step > 0; step /= 2) {
    const Value next = b.binary(BinaryKind::Min, count + static_cast<double>(step), b.fromDim(length));
    const Value probe = b.gatherElements(sorted, next - 1.0, 1);
    const Value before = pastEqual ? b.unary(UnaryKind::Not, b.compare(CompareKind::Less, values, probe))
                                   : b.compare(CompareKind::Less, probe, values);
    count = b.select(before, next, count);
  }
  return count;
}

Value bucketize(Value x, const std::vector<double>& boundaries) {
  Builder& b = x.builder();
  const DType dtype = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Value sorted = b.constant(Tensor::fromDoubles(dtype, {1, std::ssize(boundaries)}, boundaries));
  const Value buckets = countBefore(sorted, b.reshape(b.cast(x, dtype), {1, x.size()}), true);
  return b.cast(b.reshape(buckets, x.shape()), DType::Int32);
}

}  // namespace opscope
