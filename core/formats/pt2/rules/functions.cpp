#include <cmath>
#include <numbers>

#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// Elementwise functions of one tensor. Integers become floats where the result is one.
namespace opscope::pt2 {
namespace {

Value wideSelf(const Operator& op) { return widened(op.asResult(op.self())); }

Value roundToDecimals(const Operator& op) {
  if (!op.has("decimals")) return op.b.unary(UnaryKind::RoundEven, op.self());
  const int64_t decimals = op.integer("decimals");
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Value x = wideSelf(op);
  const Value whole = op.b.unary(UnaryKind::RoundEven, decimals < 0 ? x / scale : x * scale);
  return op.asResult(decimals < 0 ? whole * scale : whole / scale);
}

// PyTorch gives 0 for NaN.
Value sign(const Operator& op) {
  const Value x = op.self();
  if (x.dtype() == DType::Bool) return x;
  return op.b.select(isNan(x), op.b.scalarLike(x, 0), op.b.unary(UnaryKind::Sign, x));
}

Value logit(const Operator& op) {
  Value x = wideSelf(op);
  if (op.has("eps")) x = op.b.clamp(x, op.number("eps"), 1 - op.number("eps"));
  return op.asResult(op.b.unary(UnaryKind::Log, x / (1 - x)));
}

Value replaceNonFinite(const Operator& op) {
  const Value x = op.self();
  const auto replacement = [&](std::string_view argument, double usual) {
    return op.b.scalarLike(x, op.has(argument) ? op.number(argument) : usual);
  };
  Value y = op.b.select(isNan(x), replacement("nan", 0), x);
  y = op.b.select(isInf(x, true, false), replacement("posinf", highestValue(x.dtype())), y);
  return op.b.select(isInf(x, false, true), replacement("neginf", lowestValue(x.dtype())), y);
}

}  // namespace

void addFunctions(const AtenRules& rules) {
  using enum UnaryKind;
  for (const auto& entry : std::initializer_list<std::pair<OpNames, UnaryKind>>{{{"neg", "negative"}, Neg},
                                                                                {"bitwise_not", Not},
                                                                                {"floor", Floor},
                                                                                {"ceil", Ceil},
                                                                                {"trunc", Trunc},
                                                                                {"sqrt", Sqrt},
                                                                                {"rsqrt", Rsqrt},
                                                                                {"reciprocal", Reciprocal},
                                                                                {"exp", Exp},
                                                                                {"expm1", Expm1},
                                                                                {"log", Log},
                                                                                {"log1p", Log1p},
                                                                                {"sin", Sin},
                                                                                {"cos", Cos},
                                                                                {"tan", Tan},
                                                                                {{"asin", "arcsin"}, Asin},
                                                                                {{"acos", "arccos"}, Acos},
                                                                                {{"atan", "arctan"}, Atan},
                                                                                {"sinh", Sinh},
                                                                                {"cosh", Cosh},
                                                                                {"tanh", Tanh},
                                                                                {"asinh", Asinh},
                                                                                {"acosh", Acosh},
                                                                                {"atanh", Atanh},
                                                                                {"erf", Erf},
                                                                                {"erfc", Erfc},
                                                                                {"lgamma", Lgamma},
                                                                                {"sigmoid", Sigmoid},
                                                                                {"relu", Relu}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      return op.b.unary(kind, op.asResult(op.self()));
    });
  }
  // In float64, so that a power of the base gives a whole number.
  for (const auto& entry : {std::pair("log2", 2.0), std::pair("log10", 10.0)}) {
    rules.addClosure(entry.first, [base = entry.second](const Operator& op) {
      return op.asResult(op.b.unary(Log, op.operand("self", DType::Float64)) / std::log(base));
    });
  }
  rules.add("exp2", [](const Operator& op) {
    const Value x = wideSelf(op);
    return op.asResult(op.b.binary(BinaryKind::Pow, op.b.scalarLike(x, 2), x));
  });
  rules.add("square", [](const Operator& op) { return op.asResult(op.self()) * op.asResult(op.self()); });
  rules.add("frac", [](const Operator& op) { return op.self() - op.b.unary(Trunc, op.self()); });
  rules.add("deg2rad",
            [](const Operator& op) { return op.asResult(wideSelf(op) * (std::numbers::pi / 180)); });
  rules.add("round", roundToDecimals);
  rules.add({"sign", "sgn"}, sign);
  rules.add("logit", logit);
  rules.add("nan_to_num", replaceNonFinite);
  rules.add("logical_not",
            [](const Operator& op) { return op.asResult(op.b.unary(Not, op.operand("self", DType::Bool))); });
  rules.add("isnan", [](const Operator& op) { return isNan(op.self()); });
  rules.add("isfinite", [](const Operator& op) { return isFinite(op.self()); });
  rules.add({"isinf", "isposinf", "isneginf"}, [](const Operator& op) {
    return isInf(op.self(), op.name() != "isneginf", op.name() != "isposinf");
  });
}

}  // namespace opscope::pt2
