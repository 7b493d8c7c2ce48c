#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// Ops that reduce along axes, and distances.
namespace opscope::pt2 {
namespace {

// The axes that an op reduces. None, or an empty list, stands for all.
struct Reduction {
  explicit Reduction(const Operator& op) : b(op.b), keeps(op.has("keepdim") && op.flag("keepdim")) {
    if (op.has("dim")) axes = op.ints("dim");
    if (axes.empty() || op.self().rank() == 0) axes = axisRange(0, op.self().rank());
  }

  Value kept(ReduceKind kind, Value x) const { return b.reduce(kind, x, axes, true); }
  Value finish(Value reduced) const { return keeps ? reduced : b.squeeze(reduced, axes); }
  Value of(ReduceKind kind, Value x) const { return finish(kept(kind, x)); }

  Builder& b;
  bool keeps;
  Ints axes;
};

Value anyOrAll(const Operator& op) {
  Reduction reduction(op);
  if (op.has("dim") && op.ints("dim").empty()) reduction.axes.clear();
  return op.asResult(
      reduction.of(op.name() == "any" ? ReduceKind::Max : ReduceKind::Min, op.operand("self", DType::Bool)));
}

Value positionOfExtreme(const Operator& op, bool largest) {
  Builder& b = op.b;
  const Reduction reduction(op);
  const Value x = op.self();
  if (op.has("dim") && x.rank() > 0) return b.argReduce(largest, x, op.integer("dim"), reduction.keeps);
  return b.reshape(b.argReduce(largest, b.reshape(x, {x.size()}), 0, false),
                   Dims(reduction.keeps ? x.rank() : 0, 1));
}

Values extreme(const Operator& op) {
  const bool largest = op.name() == "max";
  if (op.has("other")) {
    return {op.b.binary(largest ? BinaryKind::Max : BinaryKind::Min, op.operand("self", op.resultType()),
                        op.operand("other", op.resultType()))};
  }
  return {Reduction(op).of(largest ? ReduceKind::Max : ReduceKind::Min, op.self()),
          op.has("dim") ? positionOfExtreme(op, largest) : Value()};
}

Values spread(const Operator& op) {
  Builder& b = op.b;
  const Reduction reduction(op);
  const double correction = op.has("correction")                         ? op.number("correction")
                            : !op.has("unbiased") || op.flag("unbiased") ? 1
                                                                         : 0;
  const Value x = widened(op.self());
  const Value mean = reduction.kept(ReduceKind::Mean, x);
  Dim count = 1;
  for (const int64_t axis : reduction.axes) count = count * x.dim(axis);
  const Value freedom = b.binary(BinaryKind::Max, b.fromDim(count, x.dtype()) - correction, 0.0);
  const Value variance = reduction.of(ReduceKind::Sum, (x - mean) * (x - mean)) / freedom;
  return {
      b.cast(op.name().starts_with("std") ? b.unary(UnaryKind::Sqrt, variance) : variance, op.self().dtype()),
      b.cast(reduction.finish(mean), op.self().dtype())};
}

Value logSumExp(const Operator& op) {
  Builder& b = op.b;
  const Reduction reduction(op);
  const Value x = widened(op.asResult(op.self()));
  const Value top = reduction.kept(ReduceKind::Max, x);
  const Value shift = b.select(isInf(top), b.scalarLike(top, 0), top);
  const Value sum = reduction.kept(ReduceKind::Sum, b.unary(UnaryKind::Exp, x - shift));
  return op.asResult(reduction.finish(b.unary(UnaryKind::Log, sum) + shift));
}

Value vectorNorm(Value x, double order, const Ints& axes, bool keepAxes) {
  Builder& b = x.builder();
  const auto sum = [&](Value terms) { return b.reduce(ReduceKind::Sum, terms, axes, keepAxes); };
  if (order == 2) return b.unary(UnaryKind::Sqrt, sum(x * x));
  if (order == 0) return sum(b.cast(b.compare(CompareKind::NotEqual, x, 0.0), x.dtype()));
  const Value size = b.unary(UnaryKind::Abs, x);
  if (std::isinf(order)) return b.reduce(order > 0 ? ReduceKind::Max : ReduceKind::Min, size, axes, keepAxes);
  return order == 1 ? sum(size)
                    : b.binary(BinaryKind::Pow, sum(b.binary(BinaryKind::Pow, size, order)), 1 / order);
}

Value norm(const Operator& op) {
  const Reduction reduction(op);
  const std::string_view order = op.name() == "norm" ? "p" : "ord";
  if (op.name() == "linalg_norm" && op.has("ord") && reduction.axes.size() != 1)
    unsupported("the norms of matrices are not implemented");
  return op.asResult(vectorNorm(widened(op.asResult(op.self())), op.has(order) ? op.number(order) : 2,
                                reduction.axes, reduction.keeps));
}

Value normalizedWeight(const Operator& op) {
  const Value v = widened(op.tensor("v"));
  Ints others = axisRange(0, v.rank());
  if (op.integer("dim") != -1) std::erase(others, v.axis(op.integer("dim")));
  return op.asResult(v * (widened(op.tensor("g")) / vectorNorm(v, 2, others, true)));
}

Value cosineSimilarity(const Operator& op) {
  Builder& b = op.b;
  const Ints axes = {op.integer("dim")};
  const Dims shape = broadcastShapes(op.tensor("x1").shape(), op.tensor("x2").shape());
  const auto direction = [&](std::string_view name) {
    const Value x = b.broadcast(widened(op.operand(name, op.resultType())), shape);
    return x / b.binary(BinaryKind::Max, vectorNorm(x, 2, axes, true), op.number("eps"));
  };
  return op.asResult(b.reduce(ReduceKind::Sum, direction("x1") * direction("x2"), axes, false));
}

Value distances(const Operator& op, Value rows, Value others) {
  const Value apart = op.b.unsqueeze(widened(rows), {-2}) - op.b.unsqueeze(widened(others), {-3});
  return op.asResult(vectorNorm(apart, op.number("p"), {-1}, false));
}

Value distancesWithin(const Operator& op) {
  Builder& b = op.b;
  const Value rows = b.iota(DType::Int64, op.self().dim(0));
  const Value pairs = b.nonZero(b.compare(CompareKind::Less, b.unsqueeze(rows, {1}), rows));
  return b.gatherND(distances(op, op.self(), op.self()), pairs);
}

}  // namespace

void addReductions(const AtenRules& rules) {
  using enum ReduceKind;
  for (const auto& entry :
       {std::pair("sum", Sum), {"mean", Mean}, {"prod", Prod}, {"amax", Max}, {"amin", Min}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      return Reduction(op).of(kind, op.asResult(op.self()));
    });
  }
  for (const auto& entry : {std::pair("cumsum", Sum), {"cumprod", Prod}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      const Value x = op.asResult(op.self());
      return op.b.reshape(op.b.cumulative(kind, atLeastVector(x), op.integer("dim"), false, false),
                          x.shape());
    });
  }
  rules.add({"any", "all"}, anyOrAll);
  rules.add({"max", "min"}, extreme);
  rules.add({"argmax", "argmin"},
            [](const Operator& op) { return positionOfExtreme(op, op.name() == "argmax"); });
  rules.add("count_nonzero", [](const Operator& op) {
    return Reduction(op).of(Sum, op.asResult(op.operand("self", DType::Bool)));
  });
  rules.add({"var", "std", "var_mean", "std_mean"}, spread);
  rules.add("logsumexp", logSumExp);
  rules.add({"norm", "linalg_vector_norm", "linalg_norm"}, norm);
  rules.add("_weight_norm", normalizedWeight);
  rules.add("cosine_similarity", cosineSimilarity);
  rules.add({"cdist", "_cdist_forward"}, [](const Operator& op) {
    op.ignore("compute_mode");
    return distances(op, op.tensor("x1"), op.tensor("x2"));
  });
  rules.add({"pdist", "_pdist_forward"}, distancesWithin);
}

}  // namespace opscope::pt2
