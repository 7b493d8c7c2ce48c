#include "formats/lowering/layers/elementwise.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"
#include "formats/onnx/rules/strings.h"

namespace opscope::onnx {
namespace {

// Before set 7, `axis` says where the second operand's axes start among the first's.
Value secondOperand(Builder& b, const NodeView& node) {
  const Value y = node.input(1);
  if (!node.flag("broadcast", false)) node.ignore({"axis"});
  if (!node.has("axis") || !node.flag("broadcast", false)) return y;
  const Value x = node.input(0);
  return b.unsqueeze(y, axisRange(y.rank(), x.rank() - x.axis(node.integer("axis"))));
}

Value power(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value y = secondOperand(b, node);
  const Value base = isInteger(x.dtype()) && isFloat(y.dtype()) ? b.cast(x, DType::Float64) : widened(x);
  return b.cast(b.binary(BinaryKind::Pow, base, b.cast(y, base.dtype())), x.dtype());
}

// Rounds once, so that no partial sum of float16 overflows.
Value sumOver(Builder& b, const NodeView& node, double divisor) {
  Values terms = node.inputs();
  for (Value& term : terms) term = widened(term);
  const Value sum = combineAll(BinaryKind::Add, terms);
  return b.cast(divisor == 1 ? sum : sum / divisor, node.input(0).dtype());
}

void addUnary(RuleTable& rules) {
  using enum UnaryKind;
  const std::pair<const char*, UnaryKind> ops[] = {{"Abs", Abs},         {"Neg", Neg},
                                                   {"Sign", Sign},       {"Not", Not},
                                                   {"BitwiseNot", Not},  {"Floor", Floor},
                                                   {"Ceil", Ceil},       {"Round", RoundEven},
                                                   {"Sqrt", Sqrt},       {"Reciprocal", Reciprocal},
                                                   {"Exp", Exp},         {"Expm1", Expm1},
                                                   {"Log", Log},         {"Log1p", Log1p},
                                                   {"Sin", Sin},         {"Cos", Cos},
                                                   {"Tan", Tan},         {"Asin", Asin},
                                                   {"Acos", Acos},       {"Atan", Atan},
                                                   {"Sinh", Sinh},       {"Cosh", Cosh},
                                                   {"Tanh", Tanh},       {"Asinh", Asinh},
                                                   {"Acosh", Acosh},     {"Atanh", Atanh},
                                                   {"Erf", Erf},         {"Relu", Relu},
                                                   {"Sigmoid", Sigmoid}, {"Softplus", Softplus}};
  for (const auto& [op, kind] : ops) {
    rules.add(op, [kind = kind](Builder& b, const NodeView& node) { return b.unary(kind, node.input(0)); });
  }
  rules.add("IsNaN", [](Builder&, const NodeView& node) { return isNan(node.input(0)); });
  rules.add("IsInf", [](Builder&, const NodeView& node) {
    return isInf(node.input(0), node.flag("detect_positive"), node.flag("detect_negative"));
  });
}

void addBinary(RuleTable& rules) {
  using enum BinaryKind;
  const std::pair<const char*, BinaryKind> ops[] = {
      {"Add", Add}, {"Sub", Sub}, {"Mul", Mul},        {"Div", Div},      {"And", And},
      {"Or", Or},   {"Xor", Xor}, {"BitwiseAnd", And}, {"BitwiseOr", Or}, {"BitwiseXor", Xor}};
  for (const auto& [op, kind] : ops) {
    rules.add(op, [kind = kind](Builder& b, const NodeView& node) {
      return b.binary(kind, node.input(0), secondOperand(b, node));
    });
  }
  rules.add("Pow", power);
  rules.add("Mod", [](Builder& b, const NodeView& node) {
    return b.binary(node.flag("fmod") ? Mod : FloorMod, node.input(0), node.input(1));
  });
  rules.add("BitShift", [](Builder& b, const NodeView& node) {
    const auto kind = choice<BinaryKind>(node, "direction", {{"LEFT", ShiftLeft}, {"RIGHT", ShiftRight}});
    return b.binary(kind, node.input(0), node.input(1));
  });
  rules.add("Sum", [](Builder& b, const NodeView& node) { return sumOver(b, node, 1); });
  rules.add("Min", [](Builder&, const NodeView& node) { return combineAll(Min, node.inputs()); });
  rules.add("Max", [](Builder&, const NodeView& node) { return combineAll(Max, node.inputs()); });
  rules.add("Mean", [](Builder& b, const NodeView& node) { return sumOver(b, node, node.inputCount()); });
  rules.add(contribDomain, "BiasAdd", [](Builder& b, const NodeView& node) { return sumOver(b, node, 1); });
}

void addComparisons(RuleTable& rules) {
  using enum CompareKind;
  const std::pair<const char*, CompareKind> ops[] = {{"Equal", Equal},
                                                     {"Less", Less},
                                                     {"LessOrEqual", LessEqual},
                                                     {"Greater", Greater},
                                                     {"GreaterOrEqual", GreaterEqual}};
  for (const auto& [op, kind] : ops) {
    rules.add(op, [kind = kind](Builder& b, const NodeView& node) {
      Values sides = {node.input(0), secondOperand(b, node)};
      if (kind == Equal) sides = numberStrings(sides);
      return b.compare(kind, sides[0], sides[1]);
    });
  }
  rules.add("Where", [](Builder& b, const NodeView& node) {
    return pickElements({node.input(1), node.input(2)},
                        [&](const Values& sides) { return b.select(node.input(0), sides[0], sides[1]); });
  });
}

}  // namespace

void addElementwise(RuleTable& rules) {
  addUnary(rules);
  addBinary(rules);
  addComparisons(rules);
}

}  // namespace opscope::onnx
