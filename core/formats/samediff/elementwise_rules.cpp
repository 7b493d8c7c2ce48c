#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/elementwise.h"
#include "formats/samediff/rules.h"

namespace opscope::samediff {
namespace {

// The second operand of a scalar op: an input, the node's scalar, or its first float argument.
Value scalarOperand(const Op& op, std::optional<double> usual = std::nullopt) {
  op.node.ignore({scalarAttribute});
  op.arguments.ignoreNumbers();
  if (op.node.hasInput(1)) return op.b.cast(op.input(1), op.input(0).dtype());
  if (op.node.has(scalarAttribute)) return op.b.scalarLike(op.input(0), op.node.number(scalarAttribute));
  return op.b.scalarLike(op.input(0), usual ? op.arguments.number(0, *usual) : op.arguments.number(0));
}

// A float wins over an integer; otherwise the first operand's type does.
std::pair<Value, Value> operands(const Op& op) {
  const Value x = op.input(0);
  op.node.ignore({scalarAttribute});  // An input wins.
  const Value y = op.node.hasInput(1) ? op.input(1) : scalarOperand(op);
  const DType dtype = isFloat(y.dtype()) && !isFloat(x.dtype()) ? y.dtype() : x.dtype();
  return {op.b.cast(x, dtype), op.b.cast(y, dtype)};
}

// Files of 2018 have no Bool, and give 0 or 1 as a float.
Value truth(const Op& op, Value result) { return op.b.cast(result, op.resultType(DType::Bool)); }

void addUnaryRules(RuleTable& rules) {
  using enum UnaryKind;
  const std::vector<std::pair<OpNames, UnaryKind>> kinds = {
      {"abs", Abs},          {"neg", Neg},
      {"sign", Sign},        {{"floor", "Floor"}, Floor},
      {"ceil", Ceil},        {"rint", RoundEven},
      {"round", RoundAway},  {"sqrt", Sqrt},
      {"rsqrt", Rsqrt},      {"Reciprocal", Reciprocal},
      {"exp", Exp},          {"expm1", Expm1},
      {"log", Log},          {{"log1p", "Log1p"}, Log1p},
      {"sin", Sin},          {"cos", Cos},
      {"tan", Tan},          {"asin", Asin},
      {"acos", Acos},        {"atan", Atan},
      {"sinh", Sinh},        {"cosh", Cosh},
      {"tanh", Tanh},        {"asinh", Asinh},
      {"acosh", Acosh},      {"atanh", Atanh},
      {"erf", Erf},          {"erfc", Erfc},
      {"lgamma", Lgamma},    {"sigmoid", Sigmoid},
      {"softplus", Softplus}};
  for (const auto& [names, kind] : kinds) {
    rules.add(names, positional([kind = kind](const Op& op) { return op.b.unary(kind, op.input(0)); }));
  }
  const std::vector<std::pair<OpNames, Value (*)(Value)>> formulas = {
      {"square", [](Value x) { return x * x; }},
      {"cube", [](Value x) { return x * x * x; }},
      {"oneminus", [](Value x) { return 1 - x; }},
      {"softsign", softsign},
      {"logsigmoid", logSigmoid},
      {"mish", mish},
      {"selu", [](Value x) { return selu(x); }},
      {"swish", [](Value x) { return swish(x); }},
      {"gelu", [](Value x) { return swish(x, 1.702); }},
      {{"hard_sigmoid", "hardsigmoid"}, [](Value x) { return hardSigmoid(x, 0.2); }},
      {"hardtanh", [](Value x) { return x.builder().clamp(x, -1, 1); }},
      {"isnan", isNan},
      {"isinf", [](Value x) { return isInf(x); }},
      {"isfinite", isFinite},
      {{"boolean_not", "bool_not"}, [](Value x) { return x.builder().compare(CompareKind::Equal, x, 0); }}};
  for (const auto& [names, formula] : formulas) {
    rules.add(names, positional([formula = formula](const Op& op) { return formula(op.input(0)); }));
  }
}

void addBinaryRules(RuleTable& rules) {
  using enum BinaryKind;
  const std::vector<std::pair<OpNames, BinaryKind>> kinds = {{{"add", "add_scalar"}, Add},
                                                             {{"subtract", "sub_scalar"}, Sub},
                                                             {{"multiply", "mul_scalar"}, Mul},
                                                             {{"divide", "realdiv", "div_scalar"}, Div},
                                                             {"floordiv", FloorDiv},
                                                             {"floormod", FloorMod},
                                                             {{"Pow", "pow", "pow_pairwise"}, Pow},
                                                             {{"maximum", "max_pairwise", "max_scalar"}, Max},
                                                             {{"minimum", "min_pairwise", "scalar_min"}, Min},
                                                             {{"bitwise_and", "boolean_and"}, And},
                                                             {{"bitwise_or", "boolean_or"}, Or},
                                                             {{"bitwise_xor", "boolean_xor"}, Xor}};
  for (const auto& [names, kind] : kinds) {
    rules.add(names, positional([kind = kind](const Op& op) {
                const auto [x, y] = operands(op);
                return op.b.binary(kind, x, y);
              }));
  }
  const std::vector<std::pair<OpNames, Value (*)(Value, Value)>> formulas = {
      {{"reversesubtract", "rsub_scalar"}, [](Value x, Value y) { return y - x; }},
      {{"reversedivide", "rdiv_scalar"}, [](Value x, Value y) { return y / x; }},
      {"squaredsubtract", squaredDifference}};
  for (const auto& [names, formula] : formulas) {
    rules.add(names,
              positional([formula = formula](const Op& op) { return std::apply(formula, operands(op)); }));
  }
}

void addCompareRules(RuleTable& rules) {
  using enum CompareKind;
  const std::vector<std::pair<OpNames, CompareKind>> kinds = {
      {{"equals", "equals_scalar"}, Equal},
      {{"not_equals", "notequals_scalar"}, NotEqual},
      {{"less", "lessthan_scalar"}, Less},
      {{"less_equal", "lessthanorequal_scalar"}, LessEqual},
      {{"greater", "greaterthan_scalar"}, Greater},
      {{"greater_equal", "greaterthanorequal_scalar"}, GreaterEqual}};
  for (const auto& [names, kind] : kinds) {
    rules.add(names, positional([kind = kind](const Op& op) {
                const auto [x, y] = operands(op);
                return truth(op, op.b.compare(kind, x, y));
              }));
  }
}

Value floored(const Op& op) { return op.b.binary(BinaryKind::Max, op.input(0), scalarOperand(op, 0)); }

Value clip(const Op& op) {
  const Value x = op.input(0);
  op.node.ignoreInputs({1, 2});  // Arguments win.
  if (!op.arguments.numbers.empty()) return op.b.clamp(x, op.arguments.number(0), op.arguments.number(1));
  return op.b.binary(BinaryKind::Min, op.b.binary(BinaryKind::Max, x, op.input(1)), op.input(2));
}

Value cast(const Op& op) {
  if (op.is2018()) unsupported("files of 2018 hold every tensor as a float");
  return op.b.cast(op.input(0), op.resultType(dtypeOfCode(op.arguments.integer(0, 0))));
}

struct Reduction {
  Ints axes;
  bool keepsAxes = false;
};

// The axes are a second input, the node's own list, or the integer arguments.
Reduction reductionOf(const Op& op) {
  op.node.ignore({axesAttribute});
  op.arguments.ignoreIntegers();
  op.arguments.ignoreFlags();  // The second only marks the newer layout.
  const int rank = op.input(0).rank();
  Ints axes =
      op.node.hasInput(1) ? op.b.ints(op.indices(1)) : op.node.ints(axesAttribute, op.arguments.integers);
  if (axes.empty() && op.node.hasInput(1) && rank > 0) {
    unsupported("whether an empty list of axes means all or none depends on ND4J's version");
  }
  if (axes.empty() || axes[0] == allAxes) axes = axisRange(0, rank);
  if (op.is2018() && std::ssize(axes) != rank)
    unsupported("files of 2018 do not say whether reduced axes are kept");
  return {axes, op.arguments.flag(0, op.arguments.number(0, 0) != 0)};
}

Value reduce(const Op& op, ReduceKind kind, Value x) {
  const auto [axes, keepsAxes] = reductionOf(op);
  return op.b.reduce(kind, x, axes, keepsAxes);
}

Value argReduce(const Op& op, bool largest) {
  const auto [axes, keepsAxes] = reductionOf(op);
  const bool isFlat = axes.size() != 1;
  if (isFlat && (std::ssize(axes) != op.input(0).rank() || keepsAxes))
    unsupported("it searches along several axes");
  const Value x = isFlat ? op.b.reshape(op.input(0), {-1}) : op.input(0);
  return op.b.cast(op.b.argReduce(largest, x, isFlat ? 0 : axes[0], keepsAxes), op.resultType(DType::Int64));
}

void addReductionRules(RuleTable& rules) {
  using enum ReduceKind;
  const std::vector<std::pair<OpNames, ReduceKind>> kinds = {
      {"reduce_sum", Sum}, {"reduce_prod", Prod}, {"reduce_max", Max}, {"reduce_min", Min}};
  for (const auto& [name, kind] : kinds) {
    rules.add(name, positional([kind = kind](const Op& op) { return reduce(op, kind, op.input(0)); }));
  }
  const auto real = [](const Op& op) { return op.b.cast(op.input(0), op.resultType(op.input(0).dtype())); };
  const auto squares = [real](const Op& op) { return reduce(op, Sum, real(op) * real(op)); };
  rules.add("reduce_mean", positional([real](const Op& op) { return reduce(op, Mean, real(op)); }));
  rules.add("reduce_sqnorm", positional(squares));
  rules.add("reduce_norm2",
            positional([squares](const Op& op) { return op.b.unary(UnaryKind::Sqrt, squares(op)); }));
  rules.add("reduce_norm1", positional([real](const Op& op) {
              return reduce(op, Sum, op.b.unary(UnaryKind::Abs, real(op)));
            }));
  rules.add("all", positional([](const Op& op) {
              return truth(op, reduce(op, Min, op.b.cast(op.input(0), DType::Bool)));
            }));
  rules.add("any", positional([](const Op& op) {
              return truth(op, reduce(op, Max, op.b.cast(op.input(0), DType::Bool)));
            }));
  rules.add("argmax", positional([](const Op& op) { return argReduce(op, true); }));
  rules.add("argmin", positional([](const Op& op) { return argReduce(op, false); }));
}

}  // namespace

void addElementwiseRules(RuleTable& rules) {
  addUnaryRules(rules);
  addBinaryRules(rules);
  addCompareRules(rules);
  addReductionRules(rules);
  rules.add("relu", positional(floored));
  rules.add("relu6", positional([](const Op& op) { return op.b.binary(BinaryKind::Min, floored(op), 6); }));
  rules.add({"leakyrelu", "lrelu"},
            positional([](const Op& op) { return prelu(op.input(0), scalarOperand(op, 0.01)); }));
  rules.add("elu",
            positional([](const Op& op) { return elu(op.input(0), op.b.number(scalarOperand(op, 1))); }));
  rules.add({"clipbyvalue", "ClipByValue"}, positional(clip));
  rules.add("select", positional([](const Op& op) {
              return selectRows(op.b.cast(op.input(0), DType::Bool), op.input(1), op.input(2));
            }));
  rules.add({"mergeadd", "mergesum"},
            positional([](const Op& op) { return combineAll(BinaryKind::Add, op.node.inputs()); }));
  rules.add("cast", positional(cast));
}

}  // namespace opscope::samediff
