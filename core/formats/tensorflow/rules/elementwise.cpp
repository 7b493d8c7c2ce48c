#include "formats/lowering/layers/elementwise.h"
#include "formats/lowering/layers/activations.h"
#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {
namespace {

template <class Kind>
struct Named {
  const char* op;
  Kind kind;
};

constexpr Named<UnaryKind> unaryOps[] = {
    {"Abs", UnaryKind::Abs},
    {"Neg", UnaryKind::Neg},
    {"Sign", UnaryKind::Sign},
    {"Relu", UnaryKind::Relu},
    {"LogicalNot", UnaryKind::Not},
    {"Invert", UnaryKind::Not},
    {"Floor", UnaryKind::Floor},
    {"Ceil", UnaryKind::Ceil},
    {"Rint", UnaryKind::RoundEven},
    {"Round", UnaryKind::RoundEven},
    {"Sqrt", UnaryKind::Sqrt},
    {"Rsqrt", UnaryKind::Rsqrt},
    {"Reciprocal", UnaryKind::Reciprocal},
    {"Inv", UnaryKind::Reciprocal},
    {"Exp", UnaryKind::Exp},
    {"Expm1", UnaryKind::Expm1},
    {"Log", UnaryKind::Log},
    {"Log1p", UnaryKind::Log1p},
    {"Sin", UnaryKind::Sin},
    {"Cos", UnaryKind::Cos},
    {"Tan", UnaryKind::Tan},
    {"Asin", UnaryKind::Asin},
    {"Acos", UnaryKind::Acos},
    {"Atan", UnaryKind::Atan},
    {"Sinh", UnaryKind::Sinh},
    {"Cosh", UnaryKind::Cosh},
    {"Tanh", UnaryKind::Tanh},
    {"Asinh", UnaryKind::Asinh},
    {"Acosh", UnaryKind::Acosh},
    {"Atanh", UnaryKind::Atanh},
    {"Erf", UnaryKind::Erf},
    {"Erfc", UnaryKind::Erfc},
    {"Lgamma", UnaryKind::Lgamma},
    {"Sigmoid", UnaryKind::Sigmoid},
    {"Softplus", UnaryKind::Softplus},
};

constexpr Named<BinaryKind> binaryOps[] = {
    {"Add", BinaryKind::Add},           {"AddV2", BinaryKind::Add},      {"Sub", BinaryKind::Sub},
    {"Mul", BinaryKind::Mul},           {"Div", BinaryKind::Div},        {"RealDiv", BinaryKind::Div},
    {"FloorDiv", BinaryKind::FloorDiv}, {"Mod", BinaryKind::Mod},        {"TruncateMod", BinaryKind::Mod},
    {"FloorMod", BinaryKind::FloorMod}, {"Pow", BinaryKind::Pow},        {"Minimum", BinaryKind::Min},
    {"Maximum", BinaryKind::Max},       {"Atan2", BinaryKind::Atan2},    {"LogicalAnd", BinaryKind::And},
    {"LogicalOr", BinaryKind::Or},      {"BitwiseAnd", BinaryKind::And}, {"BitwiseOr", BinaryKind::Or},
    {"BitwiseXor", BinaryKind::Xor},
};

constexpr Named<CompareKind> comparisons[] = {
    {"Equal", CompareKind::Equal},     {"NotEqual", CompareKind::NotEqual},
    {"Less", CompareKind::Less},       {"LessEqual", CompareKind::LessEqual},
    {"Greater", CompareKind::Greater}, {"GreaterEqual", CompareKind::GreaterEqual},
};

constexpr Named<Value (*)(Value)> formulas[] = {
    {"Relu6", relu6},
    {"Softsign", softsign},
    {"IsNan", isNan},
    {"IsFinite", isFinite},
    {"IsInf", [](Value x) { return isInf(x); }},
    {"Elu", [](Value x) { return elu(x); }},
    {"Selu", [](Value x) { return selu(x); }},
    {"Square", [](Value x) { return x * x; }},
};

Value arithmetic(Builder& b, BinaryKind kind, Value x, Value y) {
  if (!isComplex(x.type().dtype)) return b.binary(kind, x, y);
  const ComplexParts p = partsOf(x);
  const ComplexParts q = partsOf(y);
  if (kind == BinaryKind::Mul) {
    return complexOf(p.real * q.real - p.imaginary * q.imaginary,
                     p.real * q.imaginary + p.imaginary * q.real);
  }
  if (kind != BinaryKind::Add && kind != BinaryKind::Sub)
    unsupported("it is not supported on complex numbers");
  return complexOf(b.binary(kind, p.real, q.real), b.binary(kind, p.imaginary, q.imaginary));
}

Value zeroWhereZero(Value guard, Value result) {
  Builder& b = guard.builder();
  return b.select(b.compare(CompareKind::Equal, guard, 0.0), b.scalarLike(result, 0), result);
}

Value lowerShift(Builder& b, const NodeView& node) {
  const Value count = node.input(1);
  const auto widest = static_cast<double>(8 * elementSize(count.dtype()) - 1);
  return b.binary(node.op() == "LeftShift" ? BinaryKind::ShiftLeft : BinaryKind::ShiftRight, node.input(0),
                  b.clamp(count, 0, widest));
}

Value lowerCast(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const DType from = x.type().dtype;
  const DType to = node.dtype("DstT");
  if (node.flag("Truncate", false) && isFloat(from) && isFloat(to) && elementSize(to) < elementSize(from)) {
    unsupported("a cast that truncates a float's digits is not supported");
  }
  if (isComplex(to)) {
    const DType part = partType(to);
    const ComplexParts parts = partsOf(x);
    return complexOf(b.cast(parts.real, part), b.cast(parts.imaginary, part));
  }
  return b.cast(isComplex(from) && to != DType::Bool ? partsOf(x).real : x, to);
}

Value lowerAddN(Builder& b, const NodeView& node) {
  Value sum = node.input(0);
  for (const Value term : node.inputs(1)) sum = arithmetic(b, BinaryKind::Add, sum, term);
  return sum;
}

void addTabledRules(RuleTable& rules) {
  for (const auto& entry : unaryOps) {
    rules.add(entry.op,
              [entry](Builder& b, const NodeView& node) { return b.unary(entry.kind, node.input(0)); });
  }
  for (const auto& entry : binaryOps) {
    rules.add(entry.op, [entry](Builder& b, const NodeView& node) {
      return arithmetic(b, entry.kind, node.input(0), node.input(1));
    });
  }
  for (const auto& entry : comparisons) {
    rules.add(entry.op, [entry](Builder& b, const NodeView& node) {
      return b.compare(entry.kind, node.input(0), node.input(1));
    });
  }
  for (const auto& entry : formulas) {
    rules.add(entry.op, [entry](Builder&, const NodeView& node) { return entry.kind(node.input(0)); });
  }
}

void addGuardedRules(RuleTable& rules) {
  rules.add("DivNoNan", [](Builder&, const NodeView& node) {
    return zeroWhereZero(node.input(1), node.input(0) / node.input(1));
  });
  rules.add("MulNoNan", [](Builder&, const NodeView& node) {
    return zeroWhereZero(node.input(1), node.input(0) * node.input(1));
  });
  rules.add("Xdivy", [](Builder&, const NodeView& node) {
    return zeroWhereZero(node.input(0), node.input(0) / node.input(1));
  });
  rules.add({"Xlogy", "Xlog1py"}, [](Builder& b, const NodeView& node) {
    const UnaryKind logarithm = node.op() == "Xlogy" ? UnaryKind::Log : UnaryKind::Log1p;
    return zeroWhereZero(node.input(0), node.input(0) * b.unary(logarithm, node.input(1)));
  });
}

}  // namespace

void addElementwiseRules(RuleTable& rules) {
  addTabledRules(rules);
  addGuardedRules(rules);
  rules.add({"LeftShift", "RightShift"}, lowerShift);
  rules.add("Cast", lowerCast);
  rules.add("Select", [](Builder&, const NodeView& node) {
    return selectRows(node.input(0), node.input(1), node.input(2));
  });
  rules.add({"AddN", "AccumulateNV2"}, lowerAddN);
  rules.add("SelectV2", [](Builder& b, const NodeView& node) {
    return b.select(node.input(0), node.input(1), node.input(2));
  });
  rules.add("LeakyRelu",
            [](Builder&, const NodeView& node) { return leakyRelu(node.input(0), node.number("alpha")); });
  rules.add("SquaredDifference",
            [](Builder&, const NodeView& node) { return squaredDifference(node.input(0), node.input(1)); });
  rules.add("TruncateDiv", [](Builder& b, const NodeView& node) {
    return b.unary(UnaryKind::Trunc, node.input(0) / node.input(1));
  });
  rules.add("ClipByValue", [](Builder& b, const NodeView& node) {
    return b.binary(BinaryKind::Max, b.binary(BinaryKind::Min, node.input(0), node.input(2)), node.input(1));
  });
  rules.add("ApproximateEqual", [](Builder& b, const NodeView& node) {
    const Value distance = b.unary(UnaryKind::Abs, node.input(0) - node.input(1));
    return b.compare(CompareKind::LessEqual, distance, node.number("tolerance"));
  });
}

}  // namespace opscope::tensorflow
