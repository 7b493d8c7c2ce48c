#include <algorithm>
#include <cmath>

#include "formats/lowering/quantized/fixed_functions.h"
#include "formats/lowering/quantized/fixed_tables.h"

// The softmax of TFLite's reference kernel and its logarithm, bit for bit: in an attention layer, a single
// step of difference grows to the whole range within a few layers.
namespace opscope {
namespace {

constexpr int differenceBits = 26;  // Logits less their maximum are Q5.26.
constexpr int sumBits = 19;         // The sum of their exponentials is Q12.19.

// How many steps each logit lies below the largest, as Int64.
Value distancesIn(Builder& b, const Quantized& x) {
  const Value logits = b.cast(x.stored, DType::Int64);
  return b.reduce(ReduceKind::Max, logits, {-1}, true) - logits;
}

// Tables for the distances 0 to 255 of 8-bit logits, of which one step is `step`.
struct Exponentials {
  Exponentials(Builder& b, double step) {
    // From 16 on, a single step leaves nothing of a term.
    const FixedMultiplier factor = toFixedMultiplier(std::ldexp(std::min(step, 15.99), differenceBits));
    const Value distance = b.iota(DType::Int64, 256) * std::ldexp(1, std::max(factor.shift, 0));
    const Value ignored = b.compare(CompareKind::Greater, distance, std::ldexp(31, differenceBits));
    const Value lowest = b.scalarLike(distance, INT32_MIN);
    exponents = q31.times(b.select(ignored, lowest, -distance), factor.multiplier / q31.one());
    if (factor.shift < 0) exponents = roundedShift(exponents, -factor.shift);
    terms = b.select(ignored, b.scalarLike(distance, 0), q31.exponential(exponents, 31 - differenceBits));
    exponents = b.select(ignored, lowest, exponents);
  }

  Value exponents;
  Value terms;
};

Value sumOf(Value terms) {
  return terms.builder().reduce(ReduceKind::Sum, roundedShift(terms, 31 - sumBits), {-1}, true);
}

// x / 2^count, with halves rounded away from zero.
Value shiftedAway(Value x, int count) {
  Builder& b = x.builder();
  return b.unary(UnaryKind::Sign, x) * roundedShift(b.unary(UnaryKind::Abs, x), count);
}

// From Q12.19 to Q5.26. A power of sqrt(2) brings the sum near 2^(-1/4), where a rational function takes
// over.
Value logarithmOf(Value sum) {
  Builder& b = sum.builder();
  const double root = std::pow(2, 0.25);
  const auto constant = [](double real) { return std::round(real * q31.one()); };
  const Value topBit = highestBit(sum);
  const Value lowerTopBit = highestBit(q31.times(sum, std::sqrt(0.5)));
  const Value near = b.binary(BinaryKind::Min, q31.times(shiftedLeft(sum, 30 - topBit), std::sqrt(0.5)) * 2,
                              shiftedLeft(sum, 30 - lowerTopBit));
  const Value quarters = b.binary(BinaryKind::Max, topBit * 4 + 1, lowerTopBit * 4 + 3) - 4 * sumBits;

  const Value mean = roundedShift(near + constant(1 / root), 1);
  const Value offset = (near - constant(1 / root)) * 2;
  const Value square = q31.times(offset, offset);
  const Value numerator = q31.times(offset, near) + q31.times(q31.times(offset, square), 11.0 / 240 * root);
  const Value denominator =
      q31.times(mean, offset + q31.times(square, root / 20) + constant(2 / root - root)) +
      q31.times(offset, root / 4) + q31.one();
  const Value rest = q31.times(shiftedAway(numerator, 6), q31.reciprocal(denominator));
  return (q31.times(quarters * (1 << 23), std::log(2.0)) + rest) * 2;
}

Value softmaxOf8Bits(Builder& b, Value distances, double step, int resultBits) {
  const Value terms = b.gather(Exponentials(b, step).terms, distances, 0);
  const Value sum = sumOf(terms);
  const Value exponent = highestBit(sum) - sumBits;
  const Value inverse = q31.reciprocal(shiftedRight(sum * (1 << (31 - sumBits)), exponent));
  return roundedShift(q31.times(terms, inverse), exponent + (31 - resultBits));
}

Value softmaxOf16Bits(Builder& b, Value distances, double step) {
  // From x * scale, with 0 at one end of the range of int16, to Q0.15.
  const auto lookUp = [&](Value x, double scale, int64_t zeroPoint, const RealFunction<double>& function) {
    const QuantizedResult argument{DType::Int16, {{scale}, {zeroPoint}}};
    const Quantized stored{storeCentered(b, b.cast(x, DType::Int32), argument), argument.quantization};
    return b.cast(fixedInterpolate(b, stored, function, {DType::Int16, {{2.0 / UINT16_MAX}}}), DType::Int64);
  };
  constexpr double exponentScale = 10.0 / UINT16_MAX;
  // With a large step the product wraps around, as in TFLite. With one that no multiplier holds, any distance
  // leads to the table's end.
  const double factor = inFloat(step) / exponentScale;
  const Value exponents = factor < 1 << 30 ? multiplyFixed(b, b.cast(-distances, DType::Int32), {factor})
                                           : b.binary(BinaryKind::Min, distances, 1.0) * -UINT16_MAX;
  const Value terms = lookUp(exponents, exponentScale, INT16_MAX, [](double x) { return std::exp(x); });
  const Value sum = b.reduce(ReduceKind::Sum, terms, {-1}, true);
  const Value exponent = highestBit(sum);
  const Value fraction = roundedShift(sum * (1 << 16), exponent) - (1 << 16);
  return roundedShift(
      terms * lookUp(fraction, 1.0 / UINT16_MAX, INT16_MIN, [](double x) { return 1 / (1 + x); }), exponent);
}

Value saturatedTo(DType dtype, Value x) {
  return x.builder().cast(x.builder().clamp(x, lowestValue(dtype), highestValue(dtype)), dtype);
}

}  // namespace

Value fixedSoftmax(Builder& b, const Quantized& x, double beta, const QuantizedResult& result) {
  if (!(beta >= 0)) unsupported("a quantized softmax with the factor {}", beta);
  const double step = beta * x.scale();
  if (elementSize(x.stored.dtype()) > 1)
    return saturatedTo(result.dtype, softmaxOf16Bits(b, distancesIn(b, x), step));
  const Value shares = softmaxOf8Bits(b, distancesIn(b, x), step, elementSize(result.dtype) > 1 ? 16 : 8);
  return saturatedTo(result.dtype, shares + lowestValue(result.dtype));
}

Value fixedLogSoftmax(Builder& b, const Quantized& x) {
  const Exponentials tables(b, x.scale());
  const Value distances = distancesIn(b, x);
  const Value logarithms =
      b.gather(tables.exponents, distances, 0) - logarithmOf(sumOf(b.gather(tables.terms, distances, 0)));
  const DType dtype = x.stored.dtype();
  return saturatedTo(dtype, shiftedAway(logarithms, differenceBits - 4) + highestValue(dtype));
}

}  // namespace opscope
