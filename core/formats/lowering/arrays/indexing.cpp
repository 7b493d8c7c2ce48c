#include "formats/lowering/arrays/indexing.h"

#include <algorithm>
#include <limits>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"

namespace opscope {
namespace {

Value asInt64(Value x) { return x.builder().cast(x, DType::Int64); }

// Combines the slices of x into `count` slices that start as `initial`.
Value scatterSegments(ScatterKind kind, Value x, Value ids, Dim count, double initial) {
  Builder& b = x.builder();
  if (ids.rank() > x.rank()) {
    malformed("segment ids of shape {} do not fit data of shape {}", toString(ids.shape()),
              toString(x.shape()));
  }
  if (count.isInteger() && count.value() < 0) malformed("the count of segments is {}", count.value());
  // An extra first slice takes what negative ids drop.
  Dims shape{count + 1};
  shape.insert(shape.end(), x.shape().begin() + ids.rank(), x.shape().end());
  const Value slots = b.unsqueeze(relu(asInt64(ids) + 1.0), {-1});
  return b.narrow(b.scatterND(b.full(x.dtype(), shape, initial), slots, x, kind, false), 0, 1, count);
}

Value segmentExtreme(ReduceKind kind, Value x, Value ids, Dim count, double bottom, double top) {
  return kind == ReduceKind::Max ? scatterSegments(ScatterKind::Max, x, ids, count, bottom)
                                 : scatterSegments(ScatterKind::Min, x, ids, count, top);
}

}  // namespace

Margins marginsOf(Value pairs) {
  if (pairs.rank() != 2 || pairs.dim(1).differsFrom(2)) {
    malformed("margins have shape {}, not [axes, 2]", toString(pairs.shape()));
  }
  const Dims amounts = pairs.builder().dims(pairs);
  Margins margins;
  for (size_t i = 0; i < amounts.size(); ++i)
    (i % 2 == 0 ? margins.before : margins.after).push_back(amounts[i]);
  return margins;
}

Value positionsAlong(Value x, int64_t axis) {
  return alongAxis(x.builder().iota(DType::Int64, x.dim(axis)), x, axis);
}

Value oneHot(Value indices, Dim depth, Value on, Value off, int64_t axis, bool wrap) {
  Builder& b = indices.builder();
  if (depth.isInteger() && depth.value() < 0) malformed("the depth {} is negative", depth.value());
  const int newAxis = normalizeAxis(axis, indices.rank() + 1);
  Value hot = b.unsqueeze(asInt64(indices), {newAxis});
  if (wrap) hot = b.select(b.compare(CompareKind::Less, hot, 0.0), hot + b.fromDim(depth), hot);
  Dims shape(hot.rank() - newAxis, 1);
  shape.front() = depth;
  const Value classes = b.reshape(b.iota(DType::Int64, depth), shape);
  return b.select(b.compare(CompareKind::Equal, hot, classes), b.reshape(on, {}), b.reshape(off, {}));
}

TopK topK(Value x, Dim count, int64_t axis, bool largest) {
  Builder& b = x.builder();
  const Dim size = x.dim(axis);
  if (count.isInteger() && (count.value() < 0 || (size.isInteger() && count.value() > size.value()))) {
    malformed("cannot take the top {} of {} elements", count.value(), size.toString());
  }
  const Value indices = b.argSort(x, axis, largest, count);
  return {b.gatherElements(x, indices, axis), indices};
}

Dim sortedSegmentCount(Value ids) {
  const std::optional<Tensor> known = ids.builder().tryEvaluate(ids);
  if (!known) return Dim::unknown();
  const Ints values = known->toInts();
  if (values.empty()) return 0;
  if (values.front() < 0 || !std::is_sorted(values.begin(), values.end())) {
    malformed("the segment ids must ascend from 0 or more");
  }
  return Dim(values.back()) + 1;
}

Value segmentSizes(Value x, Value ids, Dim count) {
  Builder& b = x.builder();
  const Value sizes = scatterSegments(ScatterKind::Add, b.full(DType::Int64, ids.shape(), 1), ids, count, 0);
  return b.cast(b.unsqueeze(sizes, axisRange(1, 1 + x.rank() - ids.rank())), x.dtype());
}

Value segmentReduce(ReduceKind kind, Value x, Value ids, Dim count) {
  if (kind == ReduceKind::Min || kind == ReduceKind::Max) {
    return segmentExtreme(kind, x, ids, count, lowestValue(x.dtype()), highestValue(x.dtype()));
  }
  return computeWide(x, [&](Value wide) {
    if (kind == ReduceKind::Prod) return scatterSegments(ScatterKind::Mul, wide, ids, count, 1);
    const Value sum = scatterSegments(ScatterKind::Add, wide, ids, count, 0);
    if (kind == ReduceKind::Sum) return sum;
    return sum / x.builder().binary(BinaryKind::Max, segmentSizes(wide, ids, count), 1.0);
  });
}

Value sortedSegmentReduce(ReduceKind kind, Value x, Value ids, Dim count) {
  if (kind != ReduceKind::Min && kind != ReduceKind::Max) return segmentReduce(kind, x, ids, count);
  Builder& b = x.builder();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value extremes = isFloat(x.dtype()) ? segmentExtreme(kind, x, ids, count, -infinity, infinity)
                                            : segmentReduce(kind, x, ids, count);
  const Value empty = b.compare(CompareKind::Equal, segmentSizes(asInt64(x), ids, count), 0.0);
  return b.select(empty, b.scalarLike(x, 0), extremes);
}

Value reverseAxes(Value x, const Ints& axes) {
  std::vector<SliceRange> ranges(x.rank());
  for (const int64_t axis : axes) {
    SliceRange& range = ranges[x.axis(axis)];
    if (range.step < 0) malformed("axis {} is given twice", x.axis(axis));
    range.step = -1;
  }
  return x.builder().slice(x, ranges);
}

Value reverseSequence(Value x, Value lengths, int64_t sequenceAxis, int64_t batchAxis) {
  Builder& b = x.builder();
  if (x.axis(sequenceAxis) == x.axis(batchAxis)) malformed("the sequence and the batch have the same axis");
  const Value steps = positionsAlong(x, sequenceAxis);
  const Value ends = alongAxis(asInt64(lengths), x, batchAxis);
  const Value sources = b.select(b.compare(CompareKind::Less, steps, ends), ends - 1.0 - steps, steps);
  return b.gatherElements(x, b.broadcast(sources, x.shape()), sequenceAxis);
}

Value keepDiagonals(Value x, std::optional<int64_t> lowest, std::optional<int64_t> highest) {
  Builder& b = x.builder();
  if (x.rank() < 2) malformed("the input has shape {}, but must hold matrices", toString(x.shape()));
  const Value diagonal = positionsAlong(x, -1) - positionsAlong(x, -2);
  const Value zero = b.scalarLike(x, 0);
  if (lowest) x = b.select(b.compare(CompareKind::Less, diagonal, b.fromDim(*lowest)), zero, x);
  if (highest) x = b.select(b.compare(CompareKind::Greater, diagonal, b.fromDim(*highest)), zero, x);
  return x;
}

Value bandPart(Value x, int64_t below, int64_t above) {
  return keepDiagonals(x, below < 0 ? std::nullopt : std::optional(-below),
                       above < 0 ? std::nullopt : std::optional(above));
}

}  // namespace opscope
