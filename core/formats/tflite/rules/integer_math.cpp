#include "formats/tflite/rules/integer_math.h"

#include <cmath>

#include "base/limits.h"
#include "formats/lowering/quantized/fixed_functions.h"
#include "formats/lowering/quantized/fixed_tables.h"

namespace opscope::tflite {
namespace {

// x * 2^shift. Halves are rounded away from zero.
Value scaledByPowerOfTwo(Builder& b, Value x, Value shift) {
  const Value count = b.clamp(-shift, 1, 62);
  return b.unary(UnaryKind::Sign, x) * roundedShift(b.unary(UnaryKind::Abs, x), count);
}

// 1 / sqrt(x) as multiplier * 2^(shift - 31).
struct InverseRoot {
  Value multiplier;
  Value shift;
};

// Five steps of Newton's method in Q3.28, after x has been brought into [1/4, 1) by a power of 4.
InverseRoot inverseRootOf(Builder& b, Value x) {
  const Value pairs = (30 - highestBit(x)) / 2;
  const Value half = roundedShift(shiftedLeft(x, pairs * 2) / 8, 1);
  Value root = b.scalarLike(x, 1 << 28);
  for (int step = 0; step < 5; ++step) {
    const Value cube = b.binary(BinaryKind::Min, q31.times(q31.times(root, root), root) * 64, INT32_MAX);
    root = (q31.times(root, 1.5 / 8) - q31.times(half, cube)) * 8;
  }
  const Value shift = pairs - 12;
  const Value multiplier = shiftedLeft(q31.times(root, std::sqrt(0.5)), b.unary(UnaryKind::Relu, shift));
  const Value atMostOne = b.compare(CompareKind::LessEqual, x, 1.0);
  return {b.select(atMostOne, b.scalarLike(x, INT32_MAX), multiplier), b.binary(BinaryKind::Min, shift, 0.0)};
}

}  // namespace

Value sumByShifts(BinaryKind kind, const Quantized& x, const Quantized& y, const QuantizedResult& result) {
  Builder& b = x.stored.builder();
  const std::optional<int> first = exponentOf(x.scale());
  const std::optional<int> second = exponentOf(y.scale());
  const std::optional<int> own = exponentOf(result.scale());
  if (result.dtype != DType::Int16 || !first || !second || own != std::max(*first, *second)) return {};
  const auto aligned = [&](const Quantized& operand, int exponent) {
    const Value steps = centered(b, operand, DType::Int64);
    const int shift = exponent - std::max(*first, *second);
    return b.cast(shift == 0 ? steps : scaledByPowerOfTwo(b, steps, b.scalarLike(steps, shift)),
                  DType::Int32);
  };
  return storeCentered(b, b.binary(kind, aligned(x, *first), aligned(y, *second)), result);
}

// The dividend is shifted up to fill 32 bits, and multiplied by the divisor's reciprocal.
Quotient fixedDiv(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result) {
  const Value signedDivisor = centered(b, y, DType::Int64);
  const Value given = centered(b, x, DType::Int64);
  const Value dividend = b.select(b.compare(CompareKind::Less, signedDivisor, 0.0), -given, given);
  const Value divisor = b.unary(UnaryKind::Abs, signedDivisor);
  const Value exponent = highestBit(divisor);
  const Value headroom = 31 - highestBit(b.binary(BinaryKind::Max, dividend, -1 - dividend) * 2);
  const Value quotient =
      q31.times(shiftedLeft(dividend, headroom), q31.reciprocal(shiftedLeft(divisor, 31 - exponent)));
  const FixedMultiplier factor =
      toFixedMultiplier(static_cast<float>(x.scale()) / static_cast<float>(y.scale() * result.scale()));
  const Value shift = factor.shift - exponent - headroom;
  const Value steps = scaledByPowerOfTwo(b, q31.times(quotient, factor.multiplier / q31.one()), shift);
  const Value tooFar =
      b.binary(BinaryKind::And, b.compare(CompareKind::Less, shift, -31.0), b.cast(dividend, DType::Bool));
  const Value bounded = b.select(b.cast(divisor, DType::Bool), steps, dividend * (1 << 16));
  return {storeCentered(b, b.cast(b.clamp(bounded, -UINT16_MAX, UINT16_MAX), DType::Int32), result),
          b.binary(BinaryKind::Or, tooFar, b.compare(CompareKind::Equal, divisor, 0.0))};
}

// Each factor takes an equal share of the rescaling, so that the running product fits in 32 bits.
Value fixedProduct(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
                   const QuantizedResult& result) {
  const Value shaped = b.reduce(ReduceKind::Max, x.stored, axes, keepAxes);
  if (!b.running() || shaped.size().is(0)) return b.cast(shaped, result.dtype);
  Value factors = centered(b, x, DType::Int64);
  for (int64_t i = 0; i < std::ssize(axes); ++i) factors = b.moveAxis(factors, axes[i], i);
  const int64_t count = (factors.size() / shaped.size()).value();
  if (count == 0) malformed("a quantized product of no elements has no value");
  if (count > limits::loopIterations)
    overLimit("the product has {} factors; the limit is {}", count, limits::loopIterations);
  factors = b.reshape(factors, {count, shaped.size()});
  const double share = x.scale() / std::pow(result.scale(), 1 / static_cast<double>(count));
  Value product = b.pick(factors, 0, 0);
  for (int64_t i = 1; i < count; ++i)
    product = b.cast(multiplyFixed(b, product * b.pick(factors, 0, i), {share}), DType::Int64);
  return b.reshape(storeCentered(b, multiplyFixed(b, product, {share}), result), shaped.shape());
}

Value fixedL2Normalize(Builder& b, const Quantized& x, const QuantizedResult& result) {
  const Value values = centered(b, x);
  const InverseRoot inverse =
      inverseRootOf(b, b.cast(b.reduce(ReduceKind::Sum, values * values, {-1}, true), DType::Int64));
  const Value multiplier = b.cast(inverse.multiplier, DType::Int32);
  const Value shift = b.cast(inverse.shift, DType::Int32);
  // The two kernels multiply by 128 at different points, which rounds differently.
  return storeCentered(b,
                       result.dtype == DType::UInt8
                           ? b.requantize(values * 128, multiplier, shift, Rounding::Double)
                           : b.requantize(values, multiplier, shift + 7, Rounding::Double),
                       result);
}

}  // namespace opscope::tflite
