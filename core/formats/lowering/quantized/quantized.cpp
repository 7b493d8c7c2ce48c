#include "formats/lowering/quantized/quantized.h"

#include <algorithm>

#include "formats/lowering/arrays/channel_order.h"

namespace opscope {
namespace {

// One element, or a vector along one axis of x, shaped to broadcast against it.
Value forChannels(Value values, Value x, int64_t axis) {
  return values.size().is(1) ? x.builder().reshape(values, {}) : alongAxis(values, x, axis);
}

template <class T>
bool allZero(const std::vector<T>& values) {
  return std::all_of(values.begin(), values.end(), [](T value) { return value == 0; });
}

Value parameter(Builder& b, const std::vector<double>& values, Value x, int axis) {
  return forChannels(b.constant(Tensor::fromDoubles(DType::Float32, {std::ssize(values)}, values)), x, axis);
}

Value parameter(Builder& b, Value values, Value x, const LinearQuantization& quantization) {
  values = b.cast(values, x.dtype());
  const int64_t block = quantization.blockSize;
  if (block <= 0) return forChannels(values, x, quantization.axis);
  const Dim size = x.dim(quantization.axis);
  if (values.rank() != x.rank() || values.dim(quantization.axis).differsFrom(ceilDiv(size, block))) {
    malformed("quantization parameters of the shape {} do not fit blocks of {} in the shape {}",
              toString(values.shape()), block, toString(x.shape()));
  }
  if (!values.type().isConcrete() || !size.isInteger() || size.is(0))
    return b.gather(values, b.iota(DType::Int64, size) / static_cast<double>(block), quantization.axis);
  // As views, through which a product finds the parameters of its weights.
  const int axis = x.axis(quantization.axis);
  const int64_t repeats = std::min(block, size.value());
  Dims spread = values.shape(), joined = values.shape();
  spread.insert(spread.begin() + axis + 1, repeats);
  joined[axis] = joined[axis] * repeats;
  return b.narrow(b.reshape(b.broadcast(b.unsqueeze(values, {axis + 1}), spread), joined), axis, 0, size);
}

Value saturate(Builder& b, Value x, DType dtype) {
  return b.cast(b.clamp(x, lowestValue(dtype), highestValue(dtype)), dtype);
}

DType workingType(Value x) { return x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32; }

}  // namespace

Value lessZeroPoints(Builder& b, Value stored, const Quantization& quantization, DType dtype) {
  const Value x = b.cast(stored, dtype);
  const Ints& zeroPoints = quantization.zeroPoints;
  if (allZero(zeroPoints)) return x;
  const Value vector = b.constant(Tensor::fromInts(dtype, {std::ssize(zeroPoints)}, zeroPoints));
  return x - forChannels(vector, x, quantization.axis);
}

Value dequantize(Builder& b, Value stored, const Quantization& quantization) {
  if (quantization.empty()) return b.cast(stored, DType::Float32);
  if (!quantization.codebook.empty()) {
    const Value codebook = b.constant(Tensor::of({std::ssize(quantization.codebook)}, quantization.codebook));
    return b.gather(codebook, b.cast(stored, DType::Int64) - lowestValue(stored.dtype()), 0, 0, false);
  }
  const Value real = lessZeroPoints(b, stored, quantization, DType::Float32) *
                     parameter(b, quantization.scales, stored, quantization.axis);
  if (allZero(quantization.offsets)) return real;
  return real + parameter(b, quantization.offsets, stored, quantization.axis);
}

Value quantize(Builder& b, Value real, const Quantization& quantization, DType dtype, UnaryKind rounding) {
  if (quantization.scales.empty()) malformed("values cannot be quantized to a tensor that has no scale");
  Value x = b.cast(real, DType::Float32);
  if (!allZero(quantization.offsets)) x = x - parameter(b, quantization.offsets, x, quantization.axis);
  x = b.unary(rounding, x / parameter(b, quantization.scales, x, quantization.axis));
  if (const Ints& zeroPoints = quantization.zeroPoints; !allZero(zeroPoints)) {
    x = x + parameter(b, {zeroPoints.begin(), zeroPoints.end()}, x, quantization.axis);
  }
  return saturate(b, x, dtype);
}

Value dequantize(Builder& b, Value stored, const LinearQuantization& quantization) {
  Value x = b.cast(stored, workingType(quantization.scale));
  if (quantization.zeroPoint) x = x - parameter(b, quantization.zeroPoint, x, quantization);
  return b.cast(x * parameter(b, quantization.scale, x, quantization), quantization.scale.dtype());
}

Value quantize(Builder& b, Value real, const LinearQuantization& quantization, DType dtype,
               UnaryKind rounding) {
  Value x = b.cast(real, workingType(real));
  x = x / parameter(b, quantization.scale, x, quantization);
  if (isInteger(dtype)) x = b.unary(rounding, x);
  if (quantization.zeroPoint) x = x + parameter(b, quantization.zeroPoint, x, quantization);
  return saturate(b, x, dtype);
}

}  // namespace opscope
