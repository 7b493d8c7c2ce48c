#include "formats/lowering/arrays/sparse.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/tensorflow/rules/operands.h"

// Segment reductions, and sparse tensors given as (indices [count, rank], values [count], shape).
namespace opscope::tensorflow {
namespace {

void addSegmentRules(RuleTable& rules) {
  const std::pair<std::string, ReduceKind> kinds[] = {{"Sum", ReduceKind::Sum},
                                                      {"Prod", ReduceKind::Prod},
                                                      {"Min", ReduceKind::Min},
                                                      {"Max", ReduceKind::Max},
                                                      {"Mean", ReduceKind::Mean}};
  for (const auto& [name, kind] : kinds) {
    rules.add("Segment" + name, [kind = kind](Builder&, const NodeView& node) {
      const Value ids = inputOfRank(node, 1, 1);
      return sortedSegmentReduce(kind, node.input(0), ids, sortedSegmentCount(ids));
    });
    if (kind == ReduceKind::Mean) continue;  // TensorFlow has no unsorted one.
    rules.add("UnsortedSegment" + name, [kind = kind](Builder&, const NodeView& node) {
      return segmentReduce(kind, node.input(0), node.input(1), dimOf(node.input(2)));
    });
  }
}

Value lowerSparseSegment(Builder& b, const NodeView& node) {
  const Value ids = inputOfRank(node, 2, 1);
  const Dim count = node.hasInput(3) ? dimOf(node.input(3)) : sortedSegmentCount(ids);
  return computeWide(b.gather(node.input(0), node.input(1), 0, 0, false), [&](Value rows) {
    const bool mean = node.op().starts_with("SparseSegmentMean");
    const Value result = segmentReduce(mean ? ReduceKind::Mean : ReduceKind::Sum, rows, ids, count);
    if (!node.op().starts_with("SparseSegmentSqrtN")) return result;
    return result / b.unary(UnaryKind::Sqrt, b.binary(BinaryKind::Max, segmentSizes(rows, ids, count), 1.0));
  });
}

// Numbers from `size` on are left out. A matrix is counted row by row.
Value lowerBincount(Builder& b, const NodeView& node) {
  const Value numbers = b.cast(node.input(0), DType::Int64);
  const Dim size = checkedCount(dimOf(node.input(1)), "the size");
  const Value weights = node.input(2);
  const bool byRow = node.op() == "DenseBincount" && numbers.rank() == 2;
  const bool binary = node.flag("binary_output", false);
  if (b.running() && b.integer(b.reduceAll(ReduceKind::Min, numbers)) < 0) malformed("a number is negative");

  const Value places = byRow ? numbers + positionsAlong(numbers, 0) * b.fromDim(size) : numbers;
  const Value ids = b.select(b.compare(CompareKind::Less, numbers, b.fromDim(size)), places, b.fromDim(-1));
  const Value amounts =
      binary || weights.size().is(0) ? b.full(weights.dtype(), numbers.shape(), 1) : weights;
  const Dims shape = byRow ? Dims{numbers.dim(0), size} : Dims{size};
  const Value bins = b.reshape(segmentReduce(ReduceKind::Sum, amounts, ids, product(shape)), shape);
  return binary ? b.binary(BinaryKind::Min, bins, 1.0) : bins;
}

Value lowerSparseToDense(Builder& b, const NodeView& node) {
  return sparseToDense(node.input(0), b.dims(node.input(1)), node.input(2), node.input(3));
}

Values lowerSparseReshape(Builder& /*b*/, const NodeView& node) {
  return sparseReshape(inputOfRank(node, 0, 2), inputOfRank(node, 1, 1), inputOfRank(node, 2, 1));
}

Values lowerSparseReorder(Builder& b, const NodeView& node) {
  const Value indices = inputOfRank(node, 0, 2);
  const Value order = b.argSort(flatPlaces(indices, node.input(2)), 0, false, indices.dim(0));
  return {b.gather(indices, order, 0), b.gather(node.input(1), order, 0)};
}

Values lowerSparseFillEmptyRows(Builder& b, const NodeView& node) {
  return sparseFillEmptyRows(inputOfRank(node, 0, 2), node.input(1), dimOf(b.pick(node.input(2), 0, 0)),
                             node.input(3));
}

Value lowerSparseDenseMatMul(Builder& b, const NodeView& node) {
  const Value indices = inputOfRank(node, 0, 2);
  const Value given = inputOfRank(node, 3, 2);
  const Value dense = node.flag("adjoint_b") ? b.transpose(given, {1, 0}) : given;
  const int rowAxis = node.flag("adjoint_a") ? 1 : 0;
  const Value terms =
      b.gather(dense, b.pick(indices, 1, 1 - rowAxis), 0, 0, false) * b.unsqueeze(node.input(1), {1});
  return segmentReduce(ReduceKind::Sum, terms, b.pick(indices, 1, rowAxis),
                       dimOf(b.pick(node.input(2), 0, rowAxis)));
}

}  // namespace

void addSparseRules(RuleTable& rules) {
  addSegmentRules(rules);
  rules.add({"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN", "SparseSegmentSumWithNumSegments",
             "SparseSegmentMeanWithNumSegments", "SparseSegmentSqrtNWithNumSegments"},
            lowerSparseSegment);
  rules.add({"Bincount", "DenseBincount"}, lowerBincount);
  rules.add("SparseToDense", lowerSparseToDense);
  rules.add("SparseReshape", lowerSparseReshape);
  rules.add("SparseReorder", lowerSparseReorder);
  rules.add("SparseFillEmptyRows", lowerSparseFillEmptyRows);
  rules.add("SparseTensorDenseMatMul", lowerSparseDenseMatMul);
}

}  // namespace opscope::tensorflow
