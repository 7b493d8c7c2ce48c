#include <algorithm>

#include "formats/lowering/arrays/einsum.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/tensorflow/rules/operands.h"

// Reductions, rankings and matrix products.
namespace opscope::tensorflow {
namespace {

Value reduced(ReduceKind kind, Value x, const NodeView& node) {
  Builder& b = x.builder();
  return b.reduce(kind, x, b.ints(node.input(1)), node.flag("keep_dims"));
}

// TensorFlow sums the squares of integers in their own type, and rounds the root down.
Value lowerEuclideanNorm(Builder& b, const NodeView& node) {
  return computeWide(node.input(0), [&](Value x) {
    if (!isInteger(x.dtype())) return b.unary(UnaryKind::Sqrt, reduced(ReduceKind::Sum, x * x, node));
    const Value wide = b.cast(x, DType::Float64);
    const Value exact = reduced(ReduceKind::Sum, wide * wide, node);
    if (b.running() && b.number(b.reduceAll(ReduceKind::Max, exact)) > highestValue(x.dtype()))
      node.note(fmt::format("the sum of squares overflows {}, so TensorFlow's result is undefined",
                            dtypeName(x.dtype())));
    return b.cast(b.unary(UnaryKind::Sqrt, exact), x.dtype());
  });
}

Value lowerArgReduce(Builder& b, const NodeView& node) {
  const Value positions = b.argReduce(node.op() == "ArgMax", node.input(0), b.integer(node.input(1)), false);
  return b.cast(positions, node.dtype("output_type"));
}

Value lowerCumulative(Builder& b, const NodeView& node) {
  return b.cumulative(node.op() == "Cumsum" ? ReduceKind::Sum : ReduceKind::Prod, node.input(0),
                      b.integer(node.input(1)), node.flag("exclusive"), node.flag("reverse"));
}

Values lowerTopK(Builder& b, const NodeView& node) {
  const TopK top = topK(node.input(0), node.op() == "TopK" ? Dim(node.integer("k")) : dimOf(node.input(1)));
  if (!node.flag("sorted"))
    node.note("gives its results sorted, where TensorFlow may give them in any order");
  return {top.values, b.cast(top.indices, dtypeOr(node, "index_type", DType::Int32))};
}

Value lowerNthElement(Builder& b, const NodeView& node) {
  const Dim count = checkedCount(dimOf(node.input(1)), "n") + 1;
  return b.pick(topK(node.input(0), count, -1, node.flag("reverse")).values, -1, -1);
}

// False for a target that is out of range and for a row that is not all finite.
Value lowerInTopK(Builder& b, const NodeView& node) {
  const Value scores = inputOfRank(node, 0, 2);
  const Value targets = b.unsqueeze(b.cast(inputOfRank(node, 1, 1), DType::Int64), {1});
  const Value k = node.op() == "InTopK" ? b.fromDim(node.integer("k")) : b.cast(node.input(2), DType::Int64);
  const Value isTarget = b.compare(CompareKind::Equal, positionsAlong(scores, 1), targets);
  const Value own = b.reduce(ReduceKind::Sum, b.select(isTarget, scores, b.scalarLike(scores, 0)), {1}, true);
  const Value better = b.cast(b.compare(CompareKind::Greater, scores, own), DType::Int64);
  const Value valid = b.binary(BinaryKind::And, b.reduce(ReduceKind::Max, isTarget, {1}, false),
                               b.reduce(ReduceKind::Min, isFinite(scores), {1}, false));
  return b.binary(BinaryKind::And, valid,
                  b.compare(CompareKind::Less, b.reduce(ReduceKind::Sum, better, {1}, false), k));
}

Value matrixProduct(Builder& b, const NodeView& node) {
  const Value left = inputOfRank(node, 0, 2);
  const Value product =
      b.matMul(left, inputOfRank(node, 1, 2), node.flag("transpose_a"), node.flag("transpose_b"));
  return b.cast(product, left.dtype());
}

Value lowerBatchMatMul(Builder& b, const NodeView& node) {
  const DType dtype = dtypeOr(node, "Tout", node.input(0).dtype());
  const Value left = b.cast(node.input(0), dtype);
  const Value right = b.cast(node.input(1), dtype);
  if (std::min(left.rank(), right.rank()) < 2) {
    malformed("shapes {} and {} do not both hold matrices", toString(left.shape()), toString(right.shape()));
  }
  return b.cast(b.matMul(left, right, node.flag("adj_x"), node.flag("adj_y")), dtype);
}

}  // namespace

void addReductionRules(RuleTable& rules) {
  const std::pair<const char*, ReduceKind> reductions[] = {
      {"Sum", ReduceKind::Sum}, {"Mean", ReduceKind::Mean}, {"Prod", ReduceKind::Prod},
      {"Min", ReduceKind::Min}, {"Max", ReduceKind::Max},   {"All", ReduceKind::Min},
      {"Any", ReduceKind::Max}};
  for (const auto& [op, kind] : reductions) {
    rules.add(op,
              [kind = kind](Builder&, const NodeView& node) { return reduced(kind, node.input(0), node); });
  }
  rules.add("EuclideanNorm", lowerEuclideanNorm);
  rules.add("L2Loss", [](Builder& b, const NodeView& node) {
    return computeWide(node.input(0), [&](Value x) { return b.reduceAll(ReduceKind::Sum, x * x) * 0.5; });
  });
  rules.add({"ArgMax", "ArgMin"}, lowerArgReduce);
  rules.add({"Cumsum", "Cumprod"}, lowerCumulative);
  rules.add({"TopK", "TopKV2"}, lowerTopK);
  rules.add("NthElement", lowerNthElement);
  rules.add({"InTopK", "InTopKV2"}, lowerInTopK);

  rules.add("MatMul", matrixProduct);
  rules.add("_FusedMatMul",
            [](Builder& b, const NodeView& node) { return applyFusedOps(node, matrixProduct(b, node), -1); });
  rules.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, lowerBatchMatMul);
  rules.add("Einsum",
            [](Builder&, const NodeView& node) { return einsum(node.text("equation"), node.inputs()); });
}

}  // namespace opscope::tensorflow
