#include "formats/lowering/arrays/sparse.h"

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/runtime_notes.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// Sparse and ragged tensors, and lookups by key.
namespace opscope::mslite {
namespace {

Value indexRows(const NodeView& node) {
  const Value indices = node.input(0);
  if (indices.rank() != 2) malformed("its indices have the shape {}", toString(indices.shape()));
  return indices;
}

Values lowerFillEmptyRows(Builder& b, const NodeView& node) {
  const Dim rowCount = b.dims(b.narrow(node.input(2), 0, 0, 1))[0];
  Values results = sparseFillEmptyRows(indexRows(node), real(node, 1), rowCount, real(node, 3));
  results[3] = b.cast(results[3], DType::Int32);
  return results;
}

Value lowerSparseSegmentSum(Builder& b, const NodeView& node) {
  const Value rows = b.gather(real(node, 0), node.input(1), 0, 0, false);
  const Value ids = node.input(2);
  const Dim count = sortedSegmentCount(ids);
  noteDoubtWhere(node, b.compare(CompareKind::Equal, segmentSizes(ids, ids, count), 0),
                 "it leaves a segment without rows unwritten");
  return segmentReduce(ReduceKind::Sum, rows, ids, count);
}

Values lowerRaggedRange(Builder& b, const NodeView& node) {
  Values operands = reals(node);
  if (operands.size() != 3) malformed("it has {} inputs, not 3", operands.size());
  Dims rows = {1};
  for (const Value operand : operands) rows = broadcastShapes(rows, operand.shape());
  if (rows.size() != 1) malformed("its inputs have the shape {}", toString(rows));
  for (Value& operand : operands) operand = b.broadcast(operand, rows);
  const Value starts = operands[0], steps = operands[2];
  if (b.running() && b.number(b.reduceAll(ReduceKind::Min, b.unary(UnaryKind::Abs, steps))) == 0)
    malformed("one of its steps is 0");
  const Value spans = b.cast(operands[1] - starts, DType::Float32) / b.cast(steps, DType::Float32);
  const Value lengths = b.cast(b.binary(BinaryKind::Max, b.unary(UnaryKind::Ceil, spans), 0.0), DType::Int32);
  const Value ends = b.cumulative(ReduceKind::Sum, lengths, 0, false, false);
  const Value splits = b.pad(ends, {1}, {0});
  const Value places = b.iota(DType::Int32, b.dims(b.slice(splits, 0, {.start = -1}))[0]);
  const Value row = b.pick(countBefore(b.unsqueeze(ends, {0}), b.unsqueeze(places, {0}), true), 0, 0);
  const Value placeInRow = b.cast(places - b.gather(splits, row, 0), starts.dtype());
  return {splits, b.gather(starts, row, 0) + placeInRow * b.gather(steps, row, 0)};
}

// The runtime looks up strings, of which opscope can only tell whether they were found.
Values lowerHashtableLookup(Builder& b, const NodeView& node) {
  const Value matches = b.compare(CompareKind::Equal, b.unsqueeze(node.input(0), {1}), node.input(1));
  const Value hits = b.reduce(ReduceKind::Max, matches, {1}, false);
  node.ignoreInputs({2});
  if (node.inputInfo(2).declared.dtype == DType::String) return {Value(), b.cast(hits, DType::UInt8)};
  noteDoubt(node, "it takes the values for strings, whatever their type");
  const Value rows = b.gather(node.input(2), b.argReduce(true, b.cast(matches, DType::Int32), 1, false), 0);
  return {b.select(b.unsqueeze(hits, axisRange(1, rows.rank())), rows, b.scalarLike(rows, 0)),
          b.cast(hits, DType::UInt8)};
}

}  // namespace

void addSparseRules(RuleTable& rules) {
  rules.add("SparseFillEmptyRows", onReals(lowerFillEmptyRows));
  rules.add("SparseReshape", onReals([](Builder&, const NodeView& node) {
              return sparseReshape(indexRows(node), node.input(1), node.input(2));
            }));
  rules.add("SparseSegmentSum", onReals(lowerSparseSegmentSum));
  rules.add("RaggedRange", onReals(lowerRaggedRange));
  rules.add("HashtableLookup", lowerHashtableLookup);
}

}  // namespace opscope::mslite
