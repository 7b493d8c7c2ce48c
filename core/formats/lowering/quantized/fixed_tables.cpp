#include "formats/lowering/quantized/fixed_tables.h"

#include <algorithm>
#include <cmath>

#include "formats/lowering/quantized/fixed_functions.h"

namespace opscope {
namespace {

Value tableOf(Builder& b, DType dtype, const Ints& entries) {
  return b.constant(Tensor::fromInts(dtype, {std::ssize(entries)}, entries));
}

int64_t entryOf(double value, DType dtype) {
  return std::isnan(value) ? 0 : std::llround(std::clamp(value, lowestValue(dtype), highestValue(dtype)));
}

// The straight line between two entries, times 2^bits. The low `bits` of a position lie between them.
Value between(Value table, Value position, int bits) {
  Builder& b = table.builder();
  const Value index = position / (1 << bits);
  const Value base = b.gather(table, index, 0);
  return base * (1 << bits) + (b.gather(table, index + 1, 0) - base) * (position - index * (1 << bits));
}

// The sigmoid of 0, 1/24 ... 255/24 in 65536ths. Each entry but the last takes on half of the error in the
// middle of its interval.
Value sigmoidTable(Builder& b) {
  const auto at = [](double index) { return 65536 / (1 + std::exp(-index / 24)); };
  Ints entries(256, UINT16_MAX);
  for (int i = 0; i < 255; ++i)
    entries[i] = std::llround(at(i) - ((at(i) + at(i + 1)) / 2 - at(i + 0.5)) / 2);
  return tableOf(b, DType::Int64, entries);
}

// x in units of 1/12288, by a multiplier of 15 bits. A scale from 2^-12 to 2^`highestExact` is taken as
// exact.
Value inTableUnits(Builder& b, const Quantized& x, int highestExact) {
  constexpr double unit = 12288;
  const Value values = centered(b, x, DType::Int64);
  const std::optional<int> exponent = exponentOf(x.scale());
  if (exponent && *exponent >= -12 && *exponent <= highestExact) return values * std::ldexp(unit, *exponent);
  double multiplier = std::min<double>(x.scale() * unit, INT32_MAX);
  int shift = 0;
  for (; multiplier <= INT16_MAX / 2.0 && shift <= 30; ++shift) multiplier *= 2;
  const Value product = values * std::trunc(multiplier);
  return shift == 0 ? product : roundedShift(product, shift);
}

// The table's value at |x| / 2^bits, times 2^bits; `limit` past its end.
Value sigmoidOfMagnitude(Value x, int bits, double limit) {
  Builder& b = x.builder();
  const double end = 255 << bits;
  const Value position = b.unary(UnaryKind::Abs, x);
  return b.select(b.compare(CompareKind::Less, position, end),
                  between(sigmoidTable(b), b.binary(BinaryKind::Min, position, end - 1), bits),
                  b.scalarLike(x, limit));
}

}  // namespace

std::optional<int> exponentOf(double scale) {
  const double exponent = std::log2(scale);
  if (!(std::abs(exponent - std::round(exponent)) < 1e-3)) return std::nullopt;
  return static_cast<int>(std::lround(exponent));
}

Value fixedLookup(Builder& b, const Quantized& x, const RealFunction<float>& function,
                  const QuantizedResult& result) {
  const double lowest = lowestValue(x.stored.dtype());
  const float inverse = 1 / static_cast<float>(result.scale());
  Ints steps(256);
  for (int i = 0; i < 256; ++i) {
    const float real = static_cast<float>(x.scale()) * static_cast<float>(lowest + i - x.zeroPoint());
    steps[i] = entryOf(function(real) * inverse, DType::Int16);
  }
  return b.gather(storeCentered(b, tableOf(b, DType::Int32, steps), result),
                  b.cast(x.stored, DType::Int32) - lowest, 0);
}

template <class Real>
Value fixedInterpolate(Builder& b, const Quantized& x, const RealFunction<Real>& function,
                       const QuantizedResult& result) {
  constexpr int intervals = 512;
  const auto real = [](const auto& tensor, int64_t stored) {
    return static_cast<Real>(tensor.scale()) * static_cast<Real>(stored - tensor.zeroPoint());
  };
  const Real step = (real(x, INT16_MAX) - real(x, INT16_MIN)) / intervals;
  const Real inverse = 65536 / (real(result, INT16_MAX) - real(result, INT16_MIN));
  const auto point = [&](int index) { return real(x, INT16_MIN) + static_cast<Real>(index) * step; };
  const auto sample = [&](Real at) { return function(at) * inverse; };
  Ints entries;
  for (int i = 0; i < intervals; ++i) {
    // Each entry but the last takes on half of the error in the middle of its interval.
    const Real own = std::round(sample(point(i)));
    const Real error = std::round((sample(point(i + 1)) + own) / 2) - std::round(sample(point(i) + step / 2));
    entries.push_back(entryOf(std::isnan(error) ? own : own - std::round(error / 2), DType::Int16));
  }
  entries.push_back(entryOf(sample(real(x, INT16_MAX)), DType::Int16));
  const Value position = b.cast(x.stored, DType::Int32) - INT16_MIN;
  return b.cast(roundedShift(between(tableOf(b, DType::Int32, entries), position, 7), 7), DType::Int16);
}

template Value fixedInterpolate(Builder&, const Quantized&, const RealFunction<float>&,
                                const QuantizedResult&);
template Value fixedInterpolate(Builder&, const Quantized&, const RealFunction<double>&,
                                const QuantizedResult&);

Value fixedSigmoid(Builder& b, const Quantized& x) {
  const Value argument = inTableUnits(b, x, -12);
  const Value upper = roundedShift(sigmoidOfMagnitude(argument, 9, INT16_MAX << 10), 10);
  return b.cast(b.select(b.compare(CompareKind::Less, argument, 0.0), 32768.0 - upper, upper), DType::Int16);
}

// 2 sigmoid(2x) - 1
Value fixedTanh(Builder& b, const Quantized& x) {
  const Value argument = inTableUnits(b, x, -11);
  const Value upper = roundedShift(sigmoidOfMagnitude(argument, 8, UINT16_MAX << 8), 8) - 32768;
  return b.cast(b.unary(UnaryKind::Sign, argument) * upper, DType::Int16);
}

}  // namespace opscope
