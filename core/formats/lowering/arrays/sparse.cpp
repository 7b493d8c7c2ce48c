#include "formats/lowering/arrays/sparse.h"

#include "formats/lowering/arrays/indexing.h"

namespace opscope {
namespace {

Value stridesOf(Value shape) { return shape.builder().cumulative(ReduceKind::Prod, shape, 0, true, true); }

}  // namespace

Value flatPlaces(Value indices, Value shape) {
  return indices.builder().reduce(ReduceKind::Sum, indices * stridesOf(shape), {1}, false);
}

Values sparseReshape(Value indices, Value shape, Value wanted) {
  Builder& b = indices.builder();
  const Value size = b.reduceAll(ReduceKind::Prod, shape);
  const Value given = b.unary(UnaryKind::Abs, b.reduceAll(ReduceKind::Prod, wanted));
  const Value settled = b.select(b.compare(CompareKind::Equal, wanted, -1.0),
                                 size / b.binary(BinaryKind::Max, given, 1.0), wanted);
  if (b.running() && b.integer(b.reduceAll(ReduceKind::Prod, settled)) != b.integer(size)) {
    malformed("cannot reshape {} to {}", toString(b.ints(shape)), toString(b.ints(wanted)));
  }
  const Value places = b.unsqueeze(flatPlaces(indices, shape), {1});
  return {b.binary(BinaryKind::Mod, places / stridesOf(settled), settled), settled};
}

Values sparseFillEmptyRows(Value indices, Value values, Dim rowCount, Value filler) {
  Builder& b = indices.builder();
  const Value rows = b.pick(indices, 1, 0);
  const Value empty = b.compare(CompareKind::Equal, segmentSizes(rows, rows, rowCount), 0.0);
  const Value added = b.pad(b.cast(b.nonZero(empty), indices.dtype()), {0, 0}, {0, indices.dim(1) - 1});
  const Value allIndices = b.concat({indices, added}, 0);
  const Value allValues = b.concat({values, b.broadcast(filler, {added.dim(0)})}, 0);
  const Value order = b.argSort(b.pick(allIndices, 1, 0), 0, false, allIndices.dim(0));
  return {b.gather(allIndices, order, 0), b.gather(allValues, order, 0), empty,
          b.argSort(order, 0, false, indices.dim(0))};
}

}  // namespace opscope
