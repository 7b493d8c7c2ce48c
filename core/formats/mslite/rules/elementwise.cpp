#include <cmath>

#include "base/text.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/elementwise.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

namespace opscope::mslite {
namespace {

using FixedPointOp = Value (*)(Builder&, const Quantized&, const Quantized&, const QuantizedResult&);

// Converters narrow int64 constants to int32 but leave inputs as they are, so the two can meet.
Values matchedOperands(Builder& b, const NodeView& node) {
  Values pair = {real(node, 0), real(node, 1)};
  for (size_t i = 0; i < 2; ++i) {
    if (pair[i].dtype() == DType::Int32 && pair[1 - i].dtype() == DType::Int64) {
      pair[i] = b.cast(pair[i], DType::Int64);
    }
  }
  return pair;
}

Rule unaryRule(UnaryKind kind) {
  return onReals([kind](Builder& b, const NodeView& node) { return b.unary(kind, real(node, 0)); });
}

Rule binaryRule(BinaryKind kind, FixedPointOp fixedPoint = nullptr) {
  return onReals([kind, fixedPoint](Builder& b, const NodeView& node) {
    const std::optional<QuantizedResult> result = fixedPointResult(node);
    if (fixedPoint != nullptr && result && !node.inputInfo(1).quantization.perChannel()) {
      return fixedPoint(b, quantizedInput(node, 0), quantizedInput(node, 1), *result);
    }
    const Values pair = matchedOperands(b, node);
    return b.binary(kind, pair[0], pair[1]);
  });
}

Rule compareRule(CompareKind kind) {
  return onReals([kind](Builder& b, const NodeView& node) {
    const Values pair = matchedOperands(b, node);
    return b.compare(kind, pair[0], pair[1]);
  });
}

// The logical ops take numbers too, and answer in their inputs' type.
Rule logicalRule(BinaryKind kind) {
  return onReals([kind](Builder& b, const NodeView& node) {
    const Value x = real(node, 0);
    return b.cast(b.binary(kind, b.cast(x, DType::Bool), b.cast(real(node, 1), DType::Bool)), x.dtype());
  });
}

Value lowerLogicalNot(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  return b.cast(b.unary(UnaryKind::Not, b.cast(x, DType::Bool)), x.dtype());
}

Value lowerEltwise(Builder& /*b*/, const NodeView& node) {
  const std::string mode = node.text("mode");
  if (mode == "PROD") return combineAll(BinaryKind::Mul, reals(node));
  if (mode == "SUM") return combineAll(BinaryKind::Add, reals(node));
  if (mode == "MAXIMUM") return combineAll(BinaryKind::Max, reals(node));
  unsupported("its mode {} is not known", inQuotes(mode));
}

Value scaledAndShifted(const NodeView& node) {
  Value x = real(node, 0);
  if (node.number("scale") != 1) x = x * node.number("scale");
  return node.number("shift") == 0 ? x : x + node.number("shift");
}

Value lowerExp(Builder& b, const NodeView& node) {
  const double base = node.number("base");
  return b.unary(UnaryKind::Exp,
                 base == -1 ? scaledAndShifted(node) : scaledAndShifted(node) * std::log(base));
}

Value lowerPower(Builder& b, const NodeView& node) {
  node.ignore({"power"});  // An input wins.
  const Value x = scaledAndShifted(node);
  const Value exponent =
      node.hasInput(1) ? b.cast(real(node, 1), x.dtype()) : b.scalarLike(x, node.number("power"));
  return b.binary(BinaryKind::Pow, x, exponent);
}

// min_val and max_val are filled in for other kinds too, and must not clip those.
Value lowerActivation(Builder& b, const NodeView& node) {
  node.ignore({"alpha", "min_val", "max_val", "approximate"});
  const Value x = real(node, 0);
  const std::string kind = node.text(spelled(node, "activation_type", "type"));
  if (kind == "LEAKY_RELU") return leakyRelu(x, node.number("alpha"));
  if (kind == "ELU") return elu(x, node.number("alpha"));
  if (kind == "HARD_TANH") return b.clamp(x, node.number("min_val"), node.number("max_val"));
  if (kind == "GELU") return gelu(x, node.flag("approximate"));
  return plainActivation(x, kind);
}

Value lowerClip(Builder& b, const NodeView& node) {
  node.ignore({"min", "max"});  // Inputs win.
  const Value x = real(node, 0);
  const auto bound = [&](int index, std::string_view attribute) {
    return node.hasInput(index) ? b.cast(real(node, index), x.dtype())
                                : b.scalarLike(x, node.number(attribute));
  };
  return b.binary(BinaryKind::Min, b.binary(BinaryKind::Max, x, bound(1, "min")), bound(2, "max"));
}

// channel_shared can be true with a slope for each channel, so only the count of slopes tells.
Value lowerPrelu(Builder& b, const NodeView& node) {
  node.ignore({"slope"});
  if (node.hasInput(1)) return prelu(real(node, 0), b.reshape(real(node, 1), {-1}));
  const std::vector<double> slopes = node.numbers("slope");
  return prelu(real(node, 0), b.constant(Tensor::fromDoubles(DType::Float32, {std::ssize(slopes)}, slopes)));
}

Value lowerGlu(Builder& b, const NodeView& node) {
  const Values halves = b.splitEvenly(real(node, 0), node.integer("axis"), 2);
  return halves[0] * sigmoid(halves[1]);
}

Values lowerCast(Builder& b, const NodeView& node) {
  node.ignore({"dstT"});  // An input wins.
  const int64_t target = node.hasInput(1) ? b.integer(node.input(1)) : node.integer("dstT");
  return {b.cast(real(node, 0), dtypeNamed(target))};
}

// The runtime adds the zero point before it rounds, which decides where halves go.
Value roundToSteps(Value x, Value inverseScale, Value zeroPoint, DType dtype) {
  Builder& b = x.builder();
  return b.clamp(b.unary(UnaryKind::RoundAway, x * inverseScale + zeroPoint), lowestValue(dtype),
                 highestValue(dtype));
}

Values lowerQuantDTypeCast(Builder& b, const NodeView& node) {
  const Quantization& source = node.inputInfo(0).quantization;
  if (const int64_t axis = node.integer("axis", 0); axis != 0 && source.perChannel() && axis != source.axis)
    unsupported("its scales are not along its axis {}", axis);
  const DType from = node.input(0).dtype();
  const DType to = dtypeNamed(node.integer(spelled(node, "dst_t", "dstT")));
  if (isInteger(from) && isInteger(to) && from != to) {
    // The converter moved the zero points of uint8 models by as much.
    if (elementSize(from) != 1 || elementSize(to) != 1)
      unsupported("it converts between {} and {}", dtypeName(from), dtypeName(to));
    return {b.cast(b.cast(node.input(0), DType::Int32) + (to == DType::Int8 ? -128 : 128), to)};
  }
  const Value x = real(node, 0);
  if (!isFloat(x.dtype())) malformed("its input has no quantization parameters");
  if (isFloat(to)) return {b.cast(x, to)};
  const Quantization& target = node.outputInfo(0).quantization;
  if (target.scales.size() != 1)
    unsupported("its output has {} sets of quantization parameters", target.scales.size());
  const Value inverseScale = b.scalarLike(x, 1.0F / static_cast<float>(target.scales[0]));
  return {b.cast(
      roundToSteps(x, inverseScale, b.scalarLike(x, static_cast<double>(target.zeroPoints[0])), to), to)};
}

// The axes along which there is a scale for each index.
Ints channelAxes(const NodeView& node) {
  node.ignore({"activation_channel", "prefer_axis"});  // The list wins.
  if (node.has("prefer_axes")) return node.ints("prefer_axes");
  return node.flag("activation_channel") ? Ints{node.integer("prefer_axis")} : Ints();
}

// The scale exists only during the run, so the result is given as the real numbers that it stands for.
Values lowerDynamicQuant(Builder& b, const NodeView& node) {
  if (node.integer("dst_type") != 32) unsupported("opscope quantizes dynamically only to int8");
  const Value x = real(node, 0);
  Ints shared = axisRange(0, x.rank());
  for (const int64_t axis : channelAxes(node)) std::erase(shared, x.axis(axis));
  const bool symmetric = node.flag("symmetric");
  const Value lowest = b.reduce(ReduceKind::Min, x, shared, true);
  const Value range = symmetric ? 2 * b.reduce(ReduceKind::Max, b.unary(UnaryKind::Abs, x), shared, true)
                                : b.reduce(ReduceKind::Max, x, shared, true) - lowest;
  const Value usableRange = b.select(b.compare(CompareKind::Equal, range, 0), b.scalarLike(x, 0.01), range);
  const Value scale = usableRange / (symmetric ? 254 : 255);
  const Value zeroPoint =
      symmetric ? b.scalarLike(x, 0) : b.unary(UnaryKind::RoundAway, -128 - lowest / scale);
  node.note("its int8 result is given as the real numbers that it stands for");
  return {(roundToSteps(x, 1 / scale, zeroPoint, DType::Int8) - zeroPoint) * scale};
}

void addFunctions(RuleTable& rules) {
  using enum UnaryKind;
  for (const auto& [op, kind] :
       std::initializer_list<std::pair<const char*, UnaryKind>>{{"Abs", Abs},
                                                                {"Neg", Neg},
                                                                {"Ceil", Ceil},
                                                                {"Floor", Floor},
                                                                {"Round", RoundEven},
                                                                {"Sqrt", Sqrt},
                                                                {"Rsqrt", Rsqrt},
                                                                {"Reciprocal", Reciprocal},
                                                                {"Log", Log},
                                                                {"Log1p", Log1p},
                                                                {"Sin", Sin},
                                                                {"Cos", Cos},
                                                                {"Tan", Tan},
                                                                {"Asin", Asin},
                                                                {"Atan", Atan},
                                                                {"Erf", Erf}}) {
    rules.add(op, unaryRule(kind));
  }
  rules.add("Square", onReals([](Builder&, const NodeView& node) {
              const Value x = real(node, 0);
              return x * x;
            }));
  rules.add("IsFinite", onReals([](Builder&, const NodeView& node) { return isFinite(real(node, 0)); }));
  rules.add({"ExpFusion", "Exp"}, onReals(lowerExp));
  rules.add({"PowFusion", "Power"}, onReals(lowerPower));
}

void addArithmetic(RuleTable& rules) {
  using enum BinaryKind;
  rules.add({"AddFusion", "Add"}, binaryRule(Add, fixedAdd));
  rules.add({"SubFusion", "Sub"}, binaryRule(Sub, fixedSub));
  rules.add({"MulFusion", "Mul"}, binaryRule(Mul, fixedMul));
  rules.add({"DivFusion", "Div", "RealDiv"}, binaryRule(Div));
  rules.add("FloorDiv", binaryRule(FloorDiv));
  rules.add("FloorMod", binaryRule(FloorMod));
  rules.add("Mod", binaryRule(Mod));
  rules.add("Maximum", binaryRule(Max));
  rules.add("Minimum", binaryRule(Min));
  rules.add("SquaredDifference", onReals([](Builder&, const NodeView& node) {
              return squaredDifference(real(node, 0), real(node, 1));
            }));
  rules.add("AddN", onReals([](Builder&, const NodeView& node) { return combineAll(Add, reals(node)); }));
  rules.add("Eltwise", onReals(lowerEltwise));
}

void addLogic(RuleTable& rules) {
  rules.add("Equal", compareRule(CompareKind::Equal));
  rules.add("NotEqual", compareRule(CompareKind::NotEqual));
  rules.add("Less", compareRule(CompareKind::Less));
  rules.add("LessEqual", compareRule(CompareKind::LessEqual));
  rules.add("Greater", compareRule(CompareKind::Greater));
  rules.add("GreaterEqual", compareRule(CompareKind::GreaterEqual));
  rules.add("LogicalAnd", logicalRule(BinaryKind::And));
  rules.add("LogicalOr", logicalRule(BinaryKind::Or));
  rules.add("LogicalXor", logicalRule(BinaryKind::Xor));
  rules.add("LogicalNot", onReals(lowerLogicalNot));
}

void addActivations(RuleTable& rules) {
  rules.add("Activation", onReals(lowerActivation));
  rules.add("Clip", onReals(lowerClip));
  rules.add({"PReLUFusion", "PReLU"}, onReals(lowerPrelu));
  rules.add("GLU", onReals(lowerGlu));
  rules.add("Elu",
            onReals([](Builder&, const NodeView& node) { return elu(real(node, 0), node.number("alpha")); }));
  rules.add("GeLU", onReals([](Builder&, const NodeView& node) {
              return gelu(real(node, 0), node.flag("approximate"));
            }));
  rules.add({"LeakyRelu", "LeakyReLU"}, onReals([](Builder&, const NodeView& node) {
              return leakyRelu(real(node, 0), node.number(spelled(node, "negative_slope", "negativeSlope")));
            }));
  rules.add({"Softmax", "SoftMax", "LogSoftmax"}, onReals([](Builder& b, const NodeView& node) {
              return b.softmax(real(node, 0), node.integer("axis"), node.op() == "LogSoftmax");
            }));
}

}  // namespace

void addElementwiseRules(RuleTable& rules) {
  addFunctions(rules);
  addArithmetic(rules);
  addLogic(rules);
  addActivations(rules);
  rules.add("Cast", lowerCast);
  rules.add("QuantDTypeCast", lowerQuantDTypeCast);
  rules.add("DynamicQuant", lowerDynamicQuant);
}

}  // namespace opscope::mslite
