#include "formats/lowering/quantized/fixed_point.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace opscope {
namespace {

double onlyScale(const Quantization& quantization) {
  if (quantization.scales.empty()) malformed("an integer tensor has no quantization scale");
  if (quantization.perChannel()) unsupported("a scale for each channel is supported only for weights");
  const double scale = quantization.scales[0];
  if (!(scale >= 0) || std::isinf(scale)) malformed("a tensor has the quantization scale {}", scale);
  return scale;
}

int64_t onlyZeroPoint(const Quantization& quantization) {
  if (quantization.zeroPoints.size() > 1) {
    unsupported("a zero point for each channel is supported only for weights");
  }
  const int64_t zeroPoint = quantization.zeroPoints.empty() ? 0 : quantization.zeroPoints[0];
  if (zeroPoint < INT32_MIN || zeroPoint > INT32_MAX)
    malformed("the zero point {} does not fit in 32 bits", zeroPoint);
  return zeroPoint;
}

void requireFinite(double factor) {
  if (!std::isfinite(factor)) malformed("the quantization scales give the factor {}", factor);
}

Value vectorOf(Builder& b, DType dtype, const Ints& values) {
  return b.constant(Tensor::fromInts(dtype, values.size() == 1 ? Ints{} : Ints{std::ssize(values)}, values));
}

// A 64-bit accumulator leaves room for only the top 16 bits of the multiplier.
Value multiplyWide(Builder& b, Value x, const std::vector<FixedMultiplier>& factors) {
  Ints multipliers;
  Ints shifts;
  Ints halves;
  for (const FixedMultiplier& factor : factors) {
    if (factor.shift > 14) unsupported("a rescaling by 2^{} is too large for 16-bit tensors", factor.shift);
    multipliers.push_back(std::min<int64_t>((int64_t{factor.multiplier} + (1 << 15)) >> 16, 0x7FFF));
    shifts.push_back(15 - factor.shift);
    halves.push_back(int64_t{1} << (shifts.back() - 1));
  }
  const Value product = x * vectorOf(b, DType::Int64, multipliers) + vectorOf(b, DType::Int64, halves);
  return b.cast(b.binary(BinaryKind::ShiftRight, product, vectorOf(b, DType::Int64, shifts)), DType::Int32);
}

Value multiply(Builder& b, Value x, const std::vector<FixedMultiplier>& factors, Rounding rounding) {
  if (x.dtype() == DType::Int64) return multiplyWide(b, x, factors);
  Ints multipliers;
  Ints shifts;
  for (const FixedMultiplier& factor : factors) {
    multipliers.push_back(factor.multiplier);
    shifts.push_back(factor.shift);
  }
  return b.requantize(x, vectorOf(b, DType::Int32, multipliers), vectorOf(b, DType::Int32, shifts), rounding);
}

bool narrowsRange(const QuantizedResult& result) {
  return !std::isinf(result.lowest) || !std::isinf(result.highest);
}

// Clamps stored values, of any integer type, to the result's range and type.
Value narrowed(Builder& b, Value x, const QuantizedResult& result) {
  if (x.dtype() == result.dtype && !narrowsRange(result)) return x;
  const auto bound = [&](double real) {
    const double stored =
        std::round(inFloat(real / result.scale())) + static_cast<double>(result.zeroPoint());
    return std::clamp(stored, lowestValue(result.dtype), highestValue(result.dtype));
  };
  return b.cast(b.clamp(x, bound(result.lowest), bound(result.highest)), result.dtype);
}

bool storedAlike(const Quantized& x, const QuantizedResult& result) {
  return x.stored.dtype() == result.dtype && x.scale() == result.scale() &&
         x.zeroPoint() == result.zeroPoint();
}

// A convolution or matrix product of the operands less their zero points, with its bias, in the result's
// scale.
Value layer(Builder& b, const Quantized& x, const Quantized& weights, Value bias,
            const QuantizedResult& result, Rounding rounding,
            const std::function<Value(Value, Value)>& accumulate) {
  if (weights.quantization.scales.empty()) malformed("the integer weights have no quantization scale");
  if (bias && !isInteger(bias.dtype())) {
    unsupported("a quantized layer needs an integer bias, not one of {}", dtypeName(bias.dtype()));
  }
  const bool wide = elementSize(x.stored.dtype()) > 1 || elementSize(weights.stored.dtype()) > 1;
  const DType operands = wide ? DType::Int64 : DType::Int16;
  Value sum = accumulate(centered(b, x, operands), centered(b, weights, operands));
  if (bias && bias.dtype() == DType::Int32 && rounding == Rounding::Double) sum = b.cast(sum, DType::Int32);
  if (bias) sum = sum + b.cast(bias, sum.dtype());
  if (rounding == Rounding::Single) sum = b.cast(sum, DType::Int64);

  std::vector<double> factors;
  const double inputScale = x.scale();
  const double resultScale = result.scale();
  const bool oldScheme = x.stored.dtype() == DType::UInt8 && rounding == Rounding::Double;
  for (const double scale : weights.quantization.scales) {
    factors.push_back((oldScheme ? inFloat(inputScale * scale) : inputScale * scale) / resultScale);
  }
  return storeCentered(b, multiplyFixed(b, sum, factors, rounding), result);
}

// Two operands in one scale, with `headroom` more bits so that bringing them there loses little.
struct Aligned {
  Aligned(Builder& b, const Quantized& first, const Quantized& second, int headroom) {
    const double common = 2 * std::max({first.scale(), second.scale(), DBL_MIN});
    const double gain = std::ldexp(1.0, headroom);
    x = multiplyFixed(b, centered(b, first) * gain, {first.scale() / common});
    y = multiplyFixed(b, centered(b, second) * gain, {second.scale() / common});
    scale = common / gain;
  }

  Value x;
  Value y;
  double scale;
};

Value addOrSubtract(Builder& b, BinaryKind kind, const Quantized& x, const Quantized& y,
                    const QuantizedResult& result) {
  const Aligned operands(b, x, y, elementSize(result.dtype) > 1 ? 15 : 20);
  const Value sum = b.binary(kind, operands.x, operands.y);
  return storeCentered(b, multiplyFixed(b, sum, {operands.scale / result.scale()}), result);
}

Value rectified(Builder& b, const Quantized& x, Value negativePart, const QuantizedResult& result) {
  const Value values = centered(b, x);
  const Value positivePart = multiplyFixed(b, values, {inFloat(x.scale() / result.scale())});
  return storeCentered(b, b.select(b.compare(CompareKind::Less, values, 0.0), negativePart, positivePart),
                       result);
}

Value rescaledInFloat(Builder& b, const Quantized& x, const QuantizedResult& result) {
  const double factor = inFloat(x.scale() * inFloat(1 / result.scale()));
  const Value scaled =
      b.cast(x.stored, DType::Float32) * factor - static_cast<double>(x.zeroPoint()) * factor;
  return storeCentered(b, b.cast(b.unary(UnaryKind::RoundAway, scaled), DType::Int32), result);
}

Dim countAlong(Value x, const Ints& axes) {
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.dim(axis);
  return count;
}

// Looks each 8-bit value up in a table that starts at the lowest value of its type.
Value lookUp(Builder& b, Value table, Value stored) {
  return b.gather(table, b.cast(stored, DType::Int32) - lowestValue(stored.dtype()), 0);
}

// The 16-bit arithmetic of TFLite's hard swish.

int64_t toInt16(int64_t x) { return std::clamp<int64_t>(x, INT16_MIN, INT16_MAX); }

int64_t roundingProduct(int64_t x, FixedMultiplier factor) {
  const int64_t product = x * toInt16((int64_t{factor.multiplier} + (1 << 15)) >> 16);
  return (product + (product >= 0 ? 1 << 14 : 1 - (1 << 14))) / (1 << 15);
}

int64_t roundingShiftRight(int64_t x, int shift) {
  return std::llround(std::ldexp(static_cast<double>(x), -shift));
}

int64_t hardSwishOf(int64_t value, FixedMultiplier toGate, FixedMultiplier toResult) {
  const int64_t fine = toInt16(value * 128);
  int64_t gate = 0;
  if (toGate.shift > 0) {
    gate = toInt16(2 * roundingProduct(toInt16(fine * (int64_t{1} << (toGate.shift - 1))), toGate));
  } else {
    gate = roundingShiftRight(roundingProduct(fine, toGate), -toGate.shift);
  }
  gate = (gate + (1 << 15)) >> 1;
  return roundingShiftRight(gate * roundingProduct(fine, toResult) / (1 << 15), -toResult.shift);
}

}  // namespace

double Quantized::scale() const { return onlyScale(quantization); }
int64_t Quantized::zeroPoint() const { return onlyZeroPoint(quantization); }
int64_t QuantizedResult::zeroPoint() const { return onlyZeroPoint(quantization); }

double QuantizedResult::scale() const {
  const double scale = onlyScale(quantization);
  if (scale == 0) malformed("its result has the quantization scale 0");
  return scale;
}

double inFloat(double value) { return Tensor::scalar(DType::Float32, value).at(0); }

Quantized Quantized::transposed(const Ints& permutation) const {
  Quantized moved{stored.builder().transpose(stored, permutation), quantization};
  const auto axis = std::find(permutation.begin(), permutation.end(), quantization.axis);
  moved.quantization.axis = static_cast<int>(axis - permutation.begin());
  return moved;
}

FixedMultiplier toFixedMultiplier(double factor) {
  requireFinite(factor);
  int shift = 0;
  int64_t multiplier = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
  if (std::abs(multiplier) == int64_t{1} << 31) {
    multiplier /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  if (shift > 30) unsupported("the quantization scales give the factor {}, which overflows", factor);
  return {static_cast<int32_t>(multiplier), shift};
}

Value centered(Builder& b, const Quantized& x, DType dtype) {
  if (!isInteger(x.stored.dtype())) malformed("a quantized op was given {}", x.stored.type().toString());
  return lessZeroPoints(b, x.stored, x.quantization, dtype);
}

Value multiplyFixed(Builder& b, Value x, const std::vector<double>& factors, Rounding rounding) {
  if (factors.size() != 1 && x.dim(-1).differsFrom(std::ssize(factors))) {
    malformed("there are {} quantization scales for {} channels", factors.size(), x.dim(-1).toString());
  }
  if (x.dtype() == DType::Int64 && rounding == Rounding::Single) {
    std::ranges::for_each(factors, requireFinite);
    const Value exact = b.constant(Tensor::of({std::ssize(factors)}, factors));
    return b.cast(b.unary(UnaryKind::RoundAway, b.cast(x, DType::Float64) * exact), DType::Int32);
  }
  std::vector<FixedMultiplier> fixed(factors.size());
  std::transform(factors.begin(), factors.end(), fixed.begin(), toFixedMultiplier);
  return multiply(b, x, fixed, rounding);
}

Value storeCentered(Builder& b, Value x, const QuantizedResult& result) {
  const int64_t zeroPoint = result.zeroPoint();
  return narrowed(b, zeroPoint == 0 ? x : x + static_cast<double>(zeroPoint), result);
}

Value fixedConv(Builder& b, const Quantized& x, const Quantized& weights, Value bias,
                const WindowSpec& window, const QuantizedResult& result) {
  return layer(b, x, weights, bias, result, Rounding::Double,
               [&](Value data, Value filter) { return b.conv(data, filter, window); });
}

Value fixedConvTranspose(Builder& b, const Quantized& x, const Quantized& weights, Value bias,
                         const WindowSpec& window, int64_t groups, const Dims& outputSize,
                         const QuantizedResult& result) {
  return layer(b, x, weights, bias, result, Rounding::Double, [&](Value data, Value filter) {
    return b.convTranspose(data, filter, window, groups, outputSize);
  });
}

Value fixedMatMul(Builder& b, const Quantized& x, const Quantized& weights, Value bias, bool transposeA,
                  bool transposeB, const QuantizedResult& result, Rounding rounding) {
  return layer(b, x, weights, bias, result, rounding,
               [&](Value left, Value right) { return b.matMul(left, right, transposeA, transposeB); });
}

Value fixedPool(Builder& b, PoolKind kind, const Quantized& x, const WindowSpec& window,
                const QuantizedResult& result) {
  return fixedRescale(b, {b.pool(kind, x.stored, window), x.quantization}, result);
}

Value fixedAdd(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result) {
  return addOrSubtract(b, BinaryKind::Add, x, y, result);
}

Value fixedSub(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result) {
  return addOrSubtract(b, BinaryKind::Sub, x, y, result);
}

Value fixedMul(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result) {
  const double factor = inFloat(inFloat(x.scale() * y.scale()) / result.scale());
  return storeCentered(b, multiplyFixed(b, centered(b, x) * centered(b, y), {factor}), result);
}

Value fixedSquaredDifference(Builder& b, const Quantized& x, const Quantized& y,
                             const QuantizedResult& result) {
  const Aligned operands(b, x, y, elementSize(result.dtype) > 1 ? 0 : 7);
  const Value difference = operands.x - operands.y;
  const double factor = operands.scale * operands.scale / result.scale();
  return storeCentered(b, multiplyFixed(b, difference * difference, {factor}), result);
}

Value fixedMean(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
                const QuantizedResult& result) {
  const Dim count = countAlong(x.stored, axes);
  const Value sum = b.reduce(ReduceKind::Sum, centered(b, x), axes, keepAxes);
  if (!count.isInteger()) return b.cast(sum, result.dtype);  // Only its shape is wanted.
  if (count.is(0)) malformed("a quantized mean of no elements has no value");

  // The division is folded into the multiplier, and rounded down there.
  FixedMultiplier factor = toFixedMultiplier(x.scale() / result.scale());
  const int shift = std::min({std::ilogb(static_cast<double>(count.value())), 32, 31 + factor.shift});
  factor = {static_cast<int32_t>((int64_t{factor.multiplier} << shift) / count.value()),
            factor.shift - shift};
  return storeCentered(b, multiply(b, sum, {factor}, Rounding::Double), result);
}

// The reference kernel reads signed integers as uint8, so this follows the optimized one, which scales in
// float32.
Value fixedSum(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
               const QuantizedResult& result) {
  const Value sum = b.reduce(ReduceKind::Sum, b.cast(x.stored, DType::Int32), axes, keepAxes);
  const Value count = b.fromDim(countAlong(x.stored, axes), DType::Float32);
  const double factor = inFloat(x.scale() / result.scale());
  const Value scaled =
      b.cast(sum, DType::Float32) * factor - count * (static_cast<double>(x.zeroPoint()) * factor);
  return storeCentered(b, b.cast(b.unary(UnaryKind::RoundAway, scaled), DType::Int32), result);
}

Value fixedLeakyRelu(Builder& b, const Quantized& x, double slope, const QuantizedResult& result) {
  const double factor = inFloat(inFloat(x.scale() * std::abs(slope)) / result.scale());
  const Value scaled = multiplyFixed(b, centered(b, x), {factor});
  return rectified(b, x, slope < 0 ? -scaled : scaled, result);
}

Value fixedPrelu(Builder& b, const Quantized& x, const Quantized& slope, const QuantizedResult& result) {
  const double factor = inFloat(inFloat(x.scale() * slope.scale()) / result.scale());
  return rectified(b, x, multiplyFixed(b, centered(b, x) * centered(b, slope), {factor}), result);
}

Value fixedRescale(Builder& b, const Quantized& x, const QuantizedResult& result) {
  if (storedAlike(x, result)) return narrowed(b, x.stored, result);
  return storeCentered(b, multiplyFixed(b, centered(b, x), {x.scale() / result.scale()}), result);
}

Value fixedConcat(Builder& b, const std::vector<Quantized>& parts, int64_t axis,
                  const QuantizedResult& result) {
  Values rescaled;
  for (const Quantized& part : parts) {
    rescaled.push_back(storedAlike(part, result) ? part.stored : rescaledInFloat(b, part, result));
  }
  return narrowed(b, b.concat(rescaled, axis), result);
}

Value fixedRsqrt(Builder& b, const Quantized& x, const QuantizedResult& result) {
  constexpr double gain = 1 << 20;
  const Value values = centered(b, x);
  const Value roots =
      b.unary(UnaryKind::RoundAway, gain * b.unary(UnaryKind::Rsqrt, b.cast(values, DType::Float64)));
  const double factor = 1 / inFloat(inFloat(std::sqrt(x.scale())) * result.scale()) / gain;
  const Value stored = storeCentered(b, multiplyFixed(b, b.cast(roots, DType::Int32), {factor}), result);
  return b.select(b.compare(CompareKind::Greater, values, 0.0), stored,
                  b.scalar(result.dtype, highestValue(result.dtype)));
}

Value fixedHardSwish(Builder& b, const Quantized& x, const QuantizedResult& result) {
  const DType dtype = x.stored.dtype();
  if (dtype != DType::Int8 && dtype != DType::UInt8) unsupported("a hard swish of {}", dtypeName(dtype));
  const double fineScale = x.scale() / 128;
  const FixedMultiplier toGate = toFixedMultiplier(inFloat(fineScale / (3.0 / 32768)));
  const FixedMultiplier toResult = toFixedMultiplier(inFloat(fineScale / result.scale()));
  const double lowest = lowestValue(dtype) - static_cast<double>(x.zeroPoint());
  Ints table(256);
  for (int i = 0; i < 256; ++i) {
    table[i] = hardSwishOf(static_cast<int64_t>(std::clamp(lowest + i, -256.0, 256.0)), toGate, toResult);
  }
  return lookUp(b, storeCentered(b, vectorOf(b, DType::Int32, table), result), x.stored);
}

Value storeReal(Builder& b, Value real, const QuantizedResult& result) {
  return narrowed(b, quantize(b, real, result.quantization, result.dtype), result);
}

}  // namespace opscope
