#include "formats/lowering/arrays/indexing.h"

#include <algorithm>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/diagonals.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Operators that pick or place elements by index. TFLite refuses negative indices.
namespace opscope::tflite {
namespace {

Values lowerGather(Builder& b, const NodeView& node) {
  const Value indices = node.input(1);
  const int64_t batchAxes = node.integer("batch_dims");
  return {b.gather(node.input(0), indices, node.integer("axis"),
                   batchAxes < 0 ? batchAxes + indices.rank() : batchAxes, false)};
}

Values lowerEmbeddingLookup(Builder& b, const NodeView& node) {
  const Value table = node.input(1);
  if (table.dtype() == outputType(node)) return {b.gather(table, node.input(0), 0, 0, false)};
  if (!isInteger(table.dtype()) || !isFloat(outputType(node))) {
    unsupported("a table of {} cannot give {}", dtypeName(table.dtype()), dtypeName(outputType(node)));
  }
  return {b.cast(realRows(node, node.input(0)), outputType(node))};
}

Values lowerScatterNd(Builder& b, const NodeView& node) {
  const Value updates = node.input(1);
  const Value zeros = b.full(updates.dtype(), b.dims(node.input(2)), 0);
  const ScatterKind kind = updates.dtype() == DType::Bool ? ScatterKind::Max : ScatterKind::Add;
  return {b.scatterND(zeros, node.input(0), updates, kind, false)};
}

Values lowerSparseToDense(Builder& b, const NodeView& node) {
  return {sparseToDense(node.input(0), b.dims(node.input(1)), node.input(2), node.input(3))};
}

Values lowerDynamicUpdateSlice(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value update = node.input(1);
  if (!b.running()) return {b.unknown(x.type())};
  const Ints starts = b.ints(node.input(2));
  if (update.rank() != x.rank() || std::ssize(starts) != x.rank()) malformed("its operands differ in rank");
  Dims begin;
  Dims end;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = (x.dim(axis) - update.dim(axis)).value();
    if (room < 0) malformed("the update {} is larger than {}", toString(update.shape()), toString(x.shape()));
    begin.emplace_back(std::clamp<int64_t>(starts[axis], 0, room));
    end.push_back(begin.back() + update.dim(axis));
  }
  return {stridedSliceUpdate(x, begin, end, Ints(x.rank(), 1), {}, update)};
}

Values lowerOneHot(Builder& b, const NodeView& node) {
  const Dims depth = b.dims(node.input(1));
  if (depth.size() != 1) malformed("the depth {} is not one number", toString(depth));
  return {oneHot(node.input(0), depth[0], node.input(2), node.input(3), node.integer("axis"))};
}

Values lowerWhere(Builder& b, const NodeView& node) {
  return {b.nonZero(b.cast(node.input(0), DType::Bool))};
}

Values lowerUnique(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Values found = b.unique(b.unsqueeze(x, {1}), false);
  return {b.gather(x, found[0], 0), b.cast(found[1], outputType(node, 1))};
}

Values lowerMatrixDiag(Builder&, const NodeView& node) { return {diagonalMatrices(node.input(0))}; }

Values lowerMatrixSetDiag(Builder&, const NodeView& node) {
  return {withDiagonal(node.input(0), node.input(1), 0)};
}

}  // namespace

void addIndexingRules(RuleTable& rules) {
  rules.add("GATHER", lowerGather);
  rules.add("GATHER_ND", [](Builder& b, const NodeView& node) {
    return b.gatherND(node.input(0), node.input(1), 0, false);
  });
  rules.add("EMBEDDING_LOOKUP", lowerEmbeddingLookup);
  rules.add("SCATTER_ND", lowerScatterNd);
  rules.add("SPARSE_TO_DENSE", lowerSparseToDense);
  rules.add("DYNAMIC_UPDATE_SLICE", lowerDynamicUpdateSlice);
  rules.add("ONE_HOT", lowerOneHot);
  rules.add("WHERE", lowerWhere);
  rules.add("UNIQUE", lowerUnique);
  rules.add("MATRIX_DIAG", lowerMatrixDiag);
  rules.add("MATRIX_SET_DIAG", lowerMatrixSetDiag);
}

}  // namespace opscope::tflite
