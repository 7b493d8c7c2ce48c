#include <cmath>

#include "formats/lowering/fixed_point.h"

// The softmax of TFLite's reference kernel, bit for bit: in an attention layer, a single step of difference
// grows to the whole range within a few layers. Qm.n numbers of 32 bits are held in Int64.
namespace opscope {
namespace {

constexpr double one = 2147483648.0;  // In Q0.31.
constexpr int differenceBits = 26;    // Logits less their maximum are Q5.26.
constexpr int sumBits = 19;           // The sum of their exponentials is Q12.19.

Value shiftedRight(Value x, Value count) { return x.builder().binary(BinaryKind::ShiftRight, x, count); }

// x / 2^count, with halves rounded up. The count is at least 1.
Value roundedShift(Value x, Value count) {
  return shiftedRight(shiftedRight(x, count - 1) + 1, x.builder().scalarLike(x, 1));
}
Value roundedShift(Value x, int count) { return roundedShift(x, x.builder().scalarLike(x, count)); }

// Both of these divide by 2^31.
Value times(Value x, Value y) { return roundedShift(x * y, 31); }
Value times(Value x, double real) { return roundedShift(x * std::round(real * one), 31); }

// From Q5.26 that is not positive to Q0.31: a Taylor series around -1/8, times a factor for each higher bit.
Value exponential(Builder& b, Value x) {
  constexpr double quarter = 1 << (differenceBits - 2);
  const Value low = b.binary(BinaryKind::And, x, quarter - 1) - quarter;
  const Value high = low - x;
  const Value t = low * (1 << (31 - differenceBits)) + one / 8;
  const Value square = times(t, t);
  const Value tail = times(roundedShift(times(square, square), 2) + times(square, t), 1.0 / 3);
  const double center = std::exp(-1.0 / 8);
  Value result = times(t + roundedShift(tail + square, 1), center) + std::round(center * one);
  for (int power = -2; power <= 4; ++power) {
    const Value bit =
        b.cast(b.binary(BinaryKind::And, high, std::ldexp(1, differenceBits + power)), DType::Bool);
    result = b.select(bit, times(result, std::exp(-std::ldexp(1, power))), result);
  }
  return b.select(b.cast(x, DType::Bool), result, b.scalarLike(x, one - 1));
}

// From Q1.31 in [1, 2) to Q0.31, by three steps of Newton's method in Q2.29.
Value reciprocal(Builder& b, Value x) {
  const Value half = x / 2;
  Value estimate = times(half, -32.0 / 17 / 4) + std::round(48.0 / 17 * one / 4);
  for (int step = 0; step < 3; ++step)
    estimate = estimate + times(estimate, one / 4 - times(half, estimate)) * 4;
  return b.binary(BinaryKind::Min, estimate * 2, one - 1);
}

// The exponentials of 0, -1 ... -255 times `step`.
Value exponentialTable(Builder& b, double step) {
  const FixedMultiplier factor = toFixedMultiplier(std::ldexp(step, differenceBits));
  const Value distance = b.iota(DType::Int64, 256) * std::ldexp(1, factor.shift);
  const Value values = exponential(b, times(-distance, factor.multiplier / one));
  return b.select(b.compare(CompareKind::Greater, distance, std::ldexp(31, differenceBits)),
                  b.scalarLike(values, 0), values);
}

// The position of the highest bit that is set.
Value logarithm(Builder& b, Value column) {
  const Value halvings = shiftedRight(column, b.iota(DType::Int64, 62) + 1);
  return b.reduce(ReduceKind::Sum, b.binary(BinaryKind::Min, halvings, 1.0), {-1}, true);
}

// These two take Int64 distances from the largest logit, and how much one step of those is.

Value softmaxOf8Bits(Builder& b, Value distances, double step) {
  const Value terms = b.gather(exponentialTable(b, step), distances, 0);
  const Value sum = b.reduce(ReduceKind::Sum, roundedShift(terms, 31 - sumBits), {-1}, true);
  const Value exponent = logarithm(b, sum) - sumBits;
  const Value inverse = reciprocal(b, shiftedRight(sum * (1 << (31 - sumBits)), exponent));
  return roundedShift(times(terms, inverse), exponent + (31 - 8));
}

Value softmaxOf16Bits(Builder& b, Value distances, double step) {
  // From x * scale, with 0 at one end of the range of int16, to Q0.15.
  const auto lookUp = [&](Value x, double scale, int64_t zeroPoint,
                          const std::function<Value(Value)>& function) {
    const QuantizedResult argument{DType::Int16, {{scale}, {zeroPoint}}};
    const Quantized stored{storeCentered(b, b.cast(x, DType::Int32), argument), argument.quantization};
    return b.cast(fixedInterpolate(b, stored, function, {DType::Int16, {{2.0 / UINT16_MAX}}}), DType::Int64);
  };
  constexpr double exponentScale = 10.0 / UINT16_MAX;
  const Value exponents = multiplyFixed(b, b.cast(-distances, DType::Int32), {step / exponentScale});
  const Value terms =
      lookUp(exponents, exponentScale, INT16_MAX, [&](Value x) { return b.unary(UnaryKind::Exp, x); });
  const Value sum = b.reduce(ReduceKind::Sum, terms, {-1}, true);
  const Value exponent = logarithm(b, sum);
  const Value fraction = roundedShift(sum * (1 << 16), exponent) - (1 << 16);
  return roundedShift(
      terms * lookUp(fraction, 1.0 / UINT16_MAX, INT16_MIN, [](Value x) { return 1.0 / (x + 1); }), exponent);
}

}  // namespace

Value fixedSoftmax(Builder& b, const Quantized& x, double beta, const QuantizedResult& result) {
  const double step = beta * x.scale();
  const bool narrow = elementSize(x.stored.dtype()) == 1;
  const bool usual = elementSize(x.stored.dtype()) == elementSize(result.dtype) &&
                     std::abs(result.scale() * (narrow ? 256 : 32768) - 1) < 1e-3 &&
                     step > std::ldexp(1, -differenceBits) && step < (narrow ? 8 : 1);
  if (!usual) return storeReal(b, b.softmax(x.real() * beta, -1), result);
  const Value logits = b.cast(x.stored, DType::Int64);
  const Value distances = b.reduce(ReduceKind::Max, logits, {-1}, true) - logits;
  return storeCentered(
      b, b.cast((narrow ? softmaxOf8Bits : softmaxOf16Bits)(b, distances, step), DType::Int32), result);
}

}  // namespace opscope
