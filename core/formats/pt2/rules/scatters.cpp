#include <cmath>

#include "formats/pt2/rules/advanced_index.h"
#include "formats/pt2/rules/rules.h"

// Ops that give a tensor with some of its elements replaced.
namespace opscope::pt2 {
namespace {

Value putAlong(Value x, int64_t axis, Value positions, Value updates, ScatterKind kind) {
  Values indices(x.axis(axis));
  indices.push_back(positions);
  return AdvancedIndex(x, indices).scatter(updates, kind);
}

Value indexPut(const Operator& op) {
  const Value x = op.self();
  const Values indices = op.tensors("indices");
  const Value values = op.operand("values", x.dtype());
  const bool adds = op.flag("accumulate");
  // One number under one mask needs no list of positions, so the sizes stay known.
  if (!adds && values.size().is(1) && indices.size() == 1 && indices[0] &&
      indices[0].dtype() == DType::Bool) {
    const Value mask = op.b.unsqueeze(indices[0], axisRange(indices[0].rank(), x.rank()));
    return op.b.select(mask, op.b.reshape(values, {}), x);
  }
  return AdvancedIndex(x, indices)
      .scatter(values, !adds                      ? ScatterKind::Replace
                       : x.dtype() == DType::Bool ? ScatterKind::Max
                                                  : ScatterKind::Add);
}

Value putSlices(const Operator& op) {
  const Value x = op.self();
  Value updates = op.operand(op.name() == "index_fill" ? "value" : "source", x.dtype());
  if (op.has("alpha")) updates = updates * op.operand("alpha", x.dtype());
  return putAlong(x, op.integer("dim"), atLeastVector(op.tensor("index")), updates,
                  op.name() == "index_add" ? ScatterKind::Add : ScatterKind::Replace);
}

struct ScatterReduction {
  ScatterKind kind;
  double neutral;
};

ScatterReduction scatterReduction(const std::string& name, DType dtype) {
  if (name.empty()) return {ScatterKind::Replace, 0};
  if (name == "add" || name == "sum" || name == "mean")
    return {dtype == DType::Bool ? ScatterKind::Max : ScatterKind::Add, 0};
  if (name == "multiply" || name == "prod") return {ScatterKind::Mul, 1};
  if (name == "amin") return {ScatterKind::Min, isFloat(dtype) ? HUGE_VAL : highestValue(dtype)};
  if (name != "amax") malformed("it has an unknown reduction");
  return {ScatterKind::Max, isFloat(dtype) ? -HUGE_VAL : lowestValue(dtype)};
}

Value scatter(const Operator& op) {
  Builder& b = op.b;
  const Value x = atLeastVector(op.self());
  const Value index = atLeastVector(op.tensor("index"));
  const int64_t axis = op.integer("dim");
  Value updates = op.has("value") ? b.broadcast(op.operand("value", x.dtype()), index.shape())
                                  : atLeastVector(op.tensor("src"));
  for (int i = 0; i < index.rank(); ++i) updates = b.narrow(updates, i, 0, index.dim(i));
  const std::string name = op.name() == "scatter_add" ? "add" : op.node.text("reduce", "");
  const ScatterReduction reduction = scatterReduction(name, x.dtype());
  const bool withSelf = !op.has("include_self") || op.flag("include_self");
  const auto put = [&](Value target, double value, ScatterKind kind) {
    return b.scatterElements(target, index, b.full(x.dtype(), index.shape(), value), axis, kind);
  };
  Value y = b.scatterElements(withSelf ? x : put(x, reduction.neutral, ScatterKind::Replace), index, updates,
                              axis, reduction.kind);
  if (name == "mean") {
    const Value counts = b.binary(
        BinaryKind::Max, put(b.full(x.dtype(), x.shape(), withSelf ? 1 : 0), 1, ScatterKind::Add), 1.0);
    y = b.binary(isFloat(x.dtype()) ? BinaryKind::Div : BinaryKind::FloorDiv, y, counts);
  }
  return b.reshape(y, op.self().shape());
}

Value sliceScatter(const Operator& op) {
  const Value x = op.self();
  const int64_t axis = op.integer("dim");
  const Value positions = op.b.slice(op.b.iota(DType::Int64, x.dim(axis)), 0, sliceOf(op));
  const Value source = op.operand("src", x.dtype());
  if (positions.size().sameAs(x.dim(axis))) return op.b.broadcast(source, x.shape());
  return putAlong(x, axis, positions, source, ScatterKind::Replace);
}

Value selectScatter(const Operator& op) {
  return putAlong(op.self(), op.integer("dim"), op.operand("index", DType::Int64),
                  op.operand("src", op.resultType()), ScatterKind::Replace);
}

Value maskedScatter(const Operator& op) {
  Builder& b = op.b;
  const Dims shape = broadcastShapes(op.self().shape(), op.tensor("mask").shape());
  const Value mask = b.reshape(b.broadcast(op.tensor("mask"), shape), {product(shape)});
  const Value source = b.reshape(op.tensor("source"), {op.tensor("source").size()});
  // Position 0 is a stand-in for the places that keep their value.
  const Value taken = b.cumulative(ReduceKind::Sum, b.cast(mask, DType::Int64), 0, false, false);
  const Value values = b.gather(b.pad(source, {1}, {0}), taken, 0, 0, false);
  return b.select(b.reshape(mask, shape), b.reshape(values, shape), op.self());
}

}  // namespace

void addScatters(const AtenRules& rules) {
  rules.add({"index_put", "_unsafe_index_put"}, indexPut);
  rules.add({"index_copy", "index_add", "index_fill"}, putSlices);
  rules.add({"scatter", "scatter_add", "scatter_reduce"}, scatter);
  rules.add("slice_scatter", sliceScatter);
  rules.add("select_scatter", selectScatter);
  rules.add("masked_scatter", maskedScatter);
}

}  // namespace opscope::pt2
