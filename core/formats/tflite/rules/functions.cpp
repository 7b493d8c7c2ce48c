#include <cmath>
#include <numbers>

#include "formats/lowering/layers/activations.h"
#include "formats/lowering/quantized/fixed_tables.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Functions of one tensor. Most have an integer kernel of their own.
namespace opscope::tflite {
namespace {

bool isBytes(const NodeView& node) { return elementSize(node.input(0).dtype()) == 1; }

Value byTable(Builder& b, const NodeView& node, const RealFunction<float>& function) {
  return (isBytes(node) ? fixedLookup : fixedInterpolate<float>)(b, quantizedInput(node, 0), function,
                                                                 resultOf(node));
}

Value logistic(Builder& b, const NodeView& node) {
  if (!isBytes(node)) return fixedSigmoid(b, quantizedInput(node, 0));
  return byTable(b, node, [](float x) { return 1 / (1 + std::exp(-x)); });
}

Value hyperbolicTangent(Builder& b, const NodeView& node) {
  if (!isBytes(node)) return fixedTanh(b, quantizedInput(node, 0));
  return byTable(b, node, [](float x) { return std::tanh(x); });
}

Value exponential(Builder& b, const NodeView& node) {
  return byTable(b, node, [](float x) { return std::exp(x); });
}

Value exponentialUnit(Builder& b, const NodeView& node) {
  return byTable(b, node, [](float x) { return x < 0 ? std::expm1(x) : x; });
}

// What is not positive gives the bottom of the range.
Value logarithm(Builder& b, const NodeView& node) {
  const QuantizedResult result = resultOf(node);
  const auto bottom = static_cast<float>((lowestValue(result.dtype) - result.zeroPoint()) * result.scale());
  return byTable(b, node, [&](float x) { return x > 0 ? std::log(x) : bottom; });
}

Value gaussianUnit(Builder& b, const NodeView& node) {
  constexpr auto slope = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  constexpr auto rootOfHalf = static_cast<float>(std::numbers::sqrt2 / 2);
  return byTable(b, node, [approximate = node.flag("approximate")](float x) {
    return 0.5F * x *
           (approximate ? 1 + std::tanh(slope * (x + 0.044715F * x * x * x)) : std::erfc(-x * rootOfHalf));
  });
}

void noteNegatives(Builder& b, const NodeView& node) {
  const Quantized x = quantizedInput(node, 0);
  if (static_cast<double>(x.zeroPoint()) == lowestValue(x.stored.dtype())) return;
  noteIfAny(node, b.compare(CompareKind::Less, centered(b, x), 0.0),
            "TFLite would stop here, as its input is negative; such elements count as 0");
}

Value inverseRoot(Builder& b, const NodeView& node) {
  noteNegatives(b, node);
  if (isBytes(node)) return fixedRsqrt(b, quantizedInput(node, 0), resultOf(node));
  const auto top = static_cast<float>(INT16_MAX * resultOf(node).scale());
  return byTable(b, node, [&](float x) { return x > 0 ? 1 / std::sqrt(x) : top; });
}

// This kernel rounds down.
Value squareRoot(Builder& b, const NodeView& node) {
  noteNegatives(b, node);
  const QuantizedResult result = resultOf(node);
  const Value root = b.unary(UnaryKind::Sqrt, relu(realInput(node, 0)));
  return storeCentered(b, b.cast(b.clamp(root / result.scale(), 0, UINT16_MAX), DType::Int32), result);
}

// The rectifiers work their factor out in float32.
Value rescaled(const NodeView& node, Value steps, const QuantizedResult& result) {
  Builder& b = steps.builder();
  const double factor = inFloat(quantizedInput(node, 0).scale() / result.scale());
  return storeCentered(b, factor == 1 ? steps : multiplyFixed(b, steps, {factor}), result);
}

Value magnitude(Builder& b, const NodeView& node) {
  return rescaled(node, b.unary(UnaryKind::Abs, centered(b, quantizedInput(node, 0))), resultOf(node));
}

Rule clampRule(double lowest, double highest) {
  return [=](Builder& b, const NodeView& node) -> Values {
    if (!isQuantized(node, 0))
      return {std::isinf(highest) ? relu(node.input(0)) : b.clamp(node.input(0), lowest, highest)};
    QuantizedResult result = resultOf(node);
    result.lowest = std::max(result.lowest, lowest);
    result.highest = std::min(result.highest, highest);
    return {rescaled(node, centered(b, quantizedInput(node, 0)), result)};
  };
}

Values lowerLeakyRelu(Builder& b, const NodeView& node) {
  if (!isQuantized(node, 0)) return {leakyRelu(node.input(0), node.number("alpha"))};
  return {fixedLeakyRelu(b, quantizedInput(node, 0), node.number("alpha"), resultOf(node))};
}

Values lowerHardSwish(Builder& b, const NodeView& node) {
  if (isQuantized(node, 0) && isBytes(node))
    return {fixedHardSwish(b, quantizedInput(node, 0), resultOf(node))};
  // In the kernel's order: a 16-bit model keeps it in float, and quantizes the result again.
  return {
      finish(node, computeWide(realInput(node, 0), [&](Value x) { return x * b.clamp(x + 3, 0, 6) / 6; }))};
}

// The kernel negates stored integers as they are.
Values lowerNeg(Builder& b, const NodeView& node) { return {b.unary(UnaryKind::Neg, node.input(0))}; }

using IntegerKernel = Value (*)(Builder&, const NodeView&);

Rule functionRule(const std::function<Value(const NodeView&, Value)>& function,
                  IntegerKernel kernel = nullptr) {
  return [=](Builder& b, const NodeView& node) -> Values {
    if (kernel != nullptr && isQuantized(node, 0)) return {kernel(b, node)};
    return {finish(node, function(node, realInput(node, 0)))};
  };
}

Rule functionRule(UnaryKind kind, IntegerKernel kernel = nullptr) {
  return functionRule([kind](const NodeView&, Value x) { return x.builder().unary(kind, x); }, kernel);
}

}  // namespace

void addFunctionRules(RuleTable& rules) {
  using enum UnaryKind;
  rules.add("ABS", functionRule(Abs, magnitude));
  rules.add("CEIL", functionRule(Ceil));
  rules.add("COS", functionRule(Cos));
  rules.add("EXP", functionRule(Exp, exponential));
  rules.add("FLOOR", functionRule(Floor));
  rules.add("LOG", functionRule(Log, logarithm));
  rules.add("LOGICAL_NOT", functionRule(Not));
  rules.add("LOGISTIC", functionRule(Sigmoid, logistic));
  rules.add("ROUND", functionRule(RoundEven));
  rules.add("RSQRT", functionRule(Rsqrt, inverseRoot));
  rules.add("SIGN", functionRule(Sign));
  rules.add("SIN", functionRule(Sin));
  rules.add("SQRT", functionRule(Sqrt, squareRoot));
  rules.add("TANH", functionRule(Tanh, hyperbolicTangent));
  rules.add("SQUARE", functionRule([](const NodeView&, Value x) { return x * x; }));
  rules.add("ELU", functionRule([](const NodeView&, Value x) { return elu(x); }, exponentialUnit));
  rules.add("GELU",
            functionRule([](const NodeView& node, Value x) { return gelu(x, node.flag("approximate")); },
                         gaussianUnit));
  rules.add("HARD_SWISH", lowerHardSwish);
  rules.add("LEAKY_RELU", lowerLeakyRelu);
  rules.add("NEG", lowerNeg);
  rules.add("RELU", clampRule(0, INFINITY));
  rules.add("RELU6", clampRule(0, 6));
  rules.add("RELU_0_TO_1", clampRule(0, 1));
  rules.add("RELU_N1_TO_1", clampRule(-1, 1));
}

}  // namespace opscope::tflite
