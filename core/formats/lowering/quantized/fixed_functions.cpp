#include "formats/lowering/quantized/fixed_functions.h"

#include <cmath>

namespace opscope {
namespace {

Value isNegative(Value x) { return x.builder().compare(CompareKind::Less, x, 0.0); }

Value unlessZero(Value x, double atZero, Value otherwise) {
  Builder& b = x.builder();
  return b.select(b.cast(x, DType::Bool), otherwise, b.scalarLike(x, atZero));
}

}  // namespace

Value shiftedLeft(Value x, Value count) { return x.builder().binary(BinaryKind::ShiftLeft, x, count); }
Value shiftedRight(Value x, Value count) { return x.builder().binary(BinaryKind::ShiftRight, x, count); }

Value roundedShift(Value x, Value count) {
  return shiftedRight(shiftedRight(x, count - 1) + 1, x.builder().scalarLike(x, 1));
}

Value roundedShift(Value x, int count) { return roundedShift(x, x.builder().scalarLike(x, count)); }

Value highestBit(Value x) {
  Builder& b = x.builder();
  Value position = b.scalarLike(x, 0);
  for (int step = 32; step > 0; step /= 2)
    position = b.select(b.cast(shiftedRight(x, position + step), DType::Bool), position + step, position);
  return position;
}

Value Fractions::times(Value x, Value y) const { return roundedShift(x * y, bits_); }
Value Fractions::times(Value x, double real) const {
  return roundedShift(x * std::round(real * one_), bits_);
}
Value Fractions::saturated(Value x) const { return x.builder().binary(BinaryKind::Min, x, one_ - 1); }

// A Taylor series around -1/8, times a factor for each higher bit.
Value Fractions::exponential(Value x, int integerBits) const {
  Builder& b = x.builder();
  const double unit = std::ldexp(1, bits_ - integerBits);
  const Value low = b.binary(BinaryKind::And, x, unit / 4 - 1) - unit / 4;
  const Value high = low - x;
  const Value t = low * std::ldexp(1, integerBits) + one_ / 8;
  const Value square = times(t, t);
  const Value tail = times(roundedShift(times(square, square), 2) + times(square, t), 1.0 / 3);
  const double center = std::exp(-1.0 / 8);
  Value result = saturated(times(t + roundedShift(tail + square, 1), center) + std::round(center * one_));
  for (int power = -2; power < integerBits; ++power) {
    const Value bit = b.cast(b.binary(BinaryKind::And, high, std::ldexp(unit, power)), DType::Bool);
    result = b.select(bit, times(result, std::exp(-std::ldexp(1, power))), result);
  }
  return unlessZero(x, one_ - 1, result);
}

// Three steps of Newton's method, with two integer bits.
Value Fractions::twiceReciprocal(Value x) const {
  const Value half = x / 2;
  Value estimate = times(half, -32.0 / 17 / 4) + std::round(48.0 / 17 * one_ / 4);
  for (int step = 0; step < 3; ++step)
    estimate = estimate + times(estimate, one_ / 4 - times(half, estimate)) * 4;
  return estimate;
}

Value Fractions::reciprocal(Value x) const { return saturated(twiceReciprocal(x) * 2); }

Value Fractions::sigmoid(Value x, int integerBits) const {
  Builder& b = x.builder();
  const Value upper = reciprocal(exponential(-b.unary(UnaryKind::Abs, x), integerBits) + one_);
  return unlessZero(x, one_ / 2, b.select(isNegative(x), (one_ - 1) - upper, upper));
}

// 2 / (1 + exp(-2x)) - 1. One more integer bit doubles x.
Value Fractions::tanh(Value x, int integerBits) const {
  Builder& b = x.builder();
  const Value power = exponential(-b.unary(UnaryKind::Abs, x), integerBits + 1);
  const Value upper = saturated(twiceReciprocal(power + one_) * 4 - one_);
  return unlessZero(x, 0, b.select(isNegative(x), -upper, upper));
}

}  // namespace opscope
