#include "formats/lowering/layers/activations.h"

#include <cmath>
#include <limits>

namespace opscope {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double sqrtTwoOverPi = 0.7978845608028654;

Value apply(UnaryKind kind, Value x) { return x.builder().unary(kind, x); }

// A NaN takes the second branch, which must pass it on.
Value whereBelowZero(Value x, Value below, Value otherwise) {
  Builder& b = x.builder();
  return b.select(b.compare(CompareKind::Less, x, 0.0), below, otherwise);
}

// In an integer type a formula's fractions would be cut off.
template <class Formula>
Value floatFormula(Value x, const Formula& formula) {
  if (!isFloat(x.dtype())) unsupported("this activation takes floats, not {}", dtypeName(x.dtype()));
  return computeWide(x, formula);
}

}  // namespace

Value widened(Value x) {
  const bool narrow = isFloat(x.dtype()) && elementSize(x.dtype()) < sizeof(float);
  return narrow ? x.builder().cast(x, DType::Float32) : x;
}

Value isNan(Value x) {
  const Value wide = widened(x);
  return x.builder().compare(CompareKind::NotEqual, wide, wide);
}

Value isInf(Value x, bool positive, bool negative) {
  Builder& b = x.builder();
  if (!isFloat(x.dtype()) || (!positive && !negative)) return b.full(DType::Bool, x.shape(), 0);
  if (positive && negative) return b.compare(CompareKind::Equal, apply(UnaryKind::Abs, widened(x)), infinity);
  return b.compare(CompareKind::Equal, widened(x), positive ? infinity : -infinity);
}

Value isFinite(Value x) {
  Builder& b = x.builder();
  if (!isFloat(x.dtype())) return b.full(DType::Bool, x.shape(), 1);
  return b.compare(CompareKind::Less, apply(UnaryKind::Abs, widened(x)), infinity);
}

Value relu(Value x) { return apply(UnaryKind::Relu, x); }

Value relu6(Value x) { return x.builder().clamp(x, 0, 6); }

Value sigmoid(Value x) { return apply(UnaryKind::Sigmoid, x); }

Value leakyRelu(Value x, double alpha) {
  return floatFormula(x, [&](Value v) { return whereBelowZero(v, v * alpha, v); });
}

Value prelu(Value x, Value slope) { return whereBelowZero(x, x * slope, x); }

Value thresholdedRelu(Value x, double threshold) {
  Builder& b = x.builder();
  return floatFormula(x, [&](Value v) {
    return b.select(b.compare(CompareKind::LessEqual, v, threshold), b.scalarLike(v, 0), v);
  });
}

Value elu(Value x, double alpha) {
  return floatFormula(x, [&](Value v) { return whereBelowZero(v, apply(UnaryKind::Expm1, v) * alpha, v); });
}

Value selu(Value x, double alpha, double scale) {
  return floatFormula(x, [&](Value v) { return elu(v, alpha) * scale; });
}

Value celu(Value x, double alpha) {
  return floatFormula(
      x, [&](Value v) { return whereBelowZero(v, apply(UnaryKind::Expm1, v / alpha) * alpha, v); });
}

Value gelu(Value x, bool tanhApproximation) {
  return floatFormula(x, [&](Value v) {
    const Value curve = tanhApproximation ? apply(UnaryKind::Tanh, (v + v * v * v * 0.044715) * sqrtTwoOverPi)
                                          : apply(UnaryKind::Erf, v * std::sqrt(0.5));
    return v * 0.5 * (curve + 1.0);
  });
}

Value swish(Value x, double beta) {
  return floatFormula(x, [&](Value v) { return v * sigmoid(beta == 1 ? v : v * beta); });
}

Value hardSigmoid(Value x, double alpha, double beta) {
  return floatFormula(x, [&](Value v) { return v.builder().clamp(v * alpha + beta, 0, 1); });
}

Value hardSwish(Value x) {
  return floatFormula(x, [](Value v) { return v * hardSigmoid(v); });
}

Value mish(Value x) {
  return floatFormula(x, [](Value v) { return v * apply(UnaryKind::Tanh, apply(UnaryKind::Softplus, v)); });
}

Value softsign(Value x) {
  return floatFormula(x, [](Value v) { return v / (apply(UnaryKind::Abs, v) + 1.0); });
}

Value logSigmoid(Value x) {
  return floatFormula(x, [](Value v) { return -apply(UnaryKind::Softplus, -v); });
}

Value shrink(Value x, double threshold, double bias) {
  Builder& b = x.builder();
  const Value v = isFloat(x.dtype()) ? widened(x) : b.cast(x, DType::Float64);
  const Value rest = b.select(b.compare(CompareKind::LessEqual, v, threshold), b.scalarLike(v, 0), v - bias);
  return b.cast(b.select(b.compare(CompareKind::Less, v, -threshold), v + bias, rest), x.dtype());
}

}  // namespace opscope
