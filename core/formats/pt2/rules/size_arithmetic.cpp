#include "formats/pt2/rules/rules.h"

// Python's numbers, which the graph holds as tensors of rank 0: int64, float64 or bool.
namespace opscope::pt2 {
namespace {

// Python's functions of one argument name it in several ways.
Value firstArgument(const Operator& op, DType dtype) { return op.b.cast(op.node.input(0), dtype); }

DType pythonType(const Operator& op) {
  return isFloat(op.commonType({"a", "b"})) || op.resultType() == DType::Float64 ? DType::Float64
                                                                                 : DType::Int64;
}

}  // namespace

void addSizeArithmetic(const AtenRules& rules) {
  rules.add("sym_size", [](const Operator& op) { return op.b.fromDim(op.self().dim(op.integer("dim"))); });
  rules.add("sym_numel", [](const Operator& op) { return op.b.fromDim(op.self().size()); });
  rules.add({"item", "_local_scalar_dense"},
            [](const Operator& op) { return op.asResult(op.b.reshape(op.self(), {})); });

  const AtenRules python = rules.in("python");
  using enum BinaryKind;
  for (const auto& entry : std::initializer_list<std::pair<const char*, BinaryKind>>{{"add", Add},
                                                                                     {"sub", Sub},
                                                                                     {"mul", Mul},
                                                                                     {"truediv", Div},
                                                                                     {"floordiv", FloorDiv},
                                                                                     {"mod", FloorMod},
                                                                                     {"pow", Pow},
                                                                                     {"sym_max", Max},
                                                                                     {"sym_min", Min},
                                                                                     {"and_", And},
                                                                                     {"or_", Or}}) {
    python.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      return op.asResult(op.b.binary(kind, op.operand("a", pythonType(op)), op.operand("b", pythonType(op))));
    });
  }
  using enum CompareKind;
  for (const auto& entry : std::initializer_list<std::pair<const char*, CompareKind>>{{"eq", Equal},
                                                                                      {"ne", NotEqual},
                                                                                      {"lt", Less},
                                                                                      {"le", LessEqual},
                                                                                      {"gt", Greater},
                                                                                      {"ge", GreaterEqual}}) {
    python.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      return op.b.compare(kind, op.operand("a", pythonType(op)), op.operand("b", pythonType(op)));
    });
  }
  python.add({"trunc", "sym_int", "sym_float"},
             [](const Operator& op) { return firstArgument(op, op.resultType()); });
  python.add("neg", [](const Operator& op) { return -firstArgument(op, op.resultType()); });
  python.add("sym_not",
             [](const Operator& op) { return op.b.unary(UnaryKind::Not, firstArgument(op, DType::Bool)); });
  python.add("_sym_sqrt", [](const Operator& op) {
    return op.b.unary(UnaryKind::Sqrt, firstArgument(op, DType::Float64));
  });
  python.add("sym_ite", [](const Operator& op) {
    return op.b.select(op.operand("b", DType::Bool), op.operand("t", op.resultType()),
                       op.operand("f", op.resultType()));
  });
}

}  // namespace opscope::pt2
