#include "formats/lowering/arrays/indexing.h"

#include "formats/lowering/arrays/arrays.h"
#include "formats/tensorflow/rules/operands.h"

// Ops that look elements up, place them or search for them. TensorFlow never wraps a negative index.
namespace opscope::tensorflow {
namespace {

Value lowerGather(Builder& b, const NodeView& node) {
  const Value indices = node.input(1);
  int64_t batchAxes = node.integer("batch_dims", 0);
  if (batchAxes < 0) batchAxes += indices.rank();
  const int64_t axis = node.hasInput(2) ? b.integer(node.input(2)) : 0;
  return b.gather(node.input(0), indices, axis == 0 ? batchAxes : axis, batchAxes, false);
}

// With indices of rank 1, each is one coordinate, unless the updates say that together they are one place.
Value scattered(Value x, Value indices, Value updates, ScatterKind kind) {
  Builder& b = x.builder();
  const bool onePlace = indices.rank() != 1 || updates.rank() != x.rank();
  return b.scatterND(x, onePlace ? indices : b.unsqueeze(indices, {1}), updates, kind, false);
}

Value lowerScatterNd(Builder& b, const NodeView& node) {
  const Value updates = node.input(1);
  return scattered(b.full(updates.dtype(), b.dims(node.input(2)), 0), node.input(0), updates,
                   updates.dtype() == DType::Bool ? ScatterKind::Max : ScatterKind::Add);
}

// The first `axes` axes of x as one.
Value rowsOf(Value x, int axes) {
  if (axes > x.rank()) malformed("data of shape {} has fewer axes than its indices", toString(x.shape()));
  Dims shape{product(x.shape(), 0, axes)};
  shape.insert(shape.end(), x.shape().begin() + axes, x.shape().end());
  return x.builder().reshape(x, shape);
}

Value placesOf(Value flags) { return flags.builder().squeeze(flags.builder().nonZero(flags), {1}); }

Values lowerDynamicPartition(Builder& b, const NodeView& node) {
  const Value rows = rowsOf(node.input(0), node.input(1).rank());
  const Value ids = b.reshape(node.input(1), {rows.dim(0)});
  Values parts;
  Dim taken = 0;
  for (int part = 0; part < node.outputCount(); ++part) {
    parts.push_back(b.gather(rows, placesOf(b.compare(CompareKind::Equal, ids, part)), 0));
    taken = taken + parts.back().dim(0);
  }
  if (taken.differsFrom(rows.dim(0))) malformed("a partition is outside [0, {})", node.outputCount());
  return parts;
}

Value lowerDynamicStitch(Builder& b, const NodeView& node) {
  const int count = node.inputCount() / 2;
  Values places;
  Values rows;
  for (int i = 0; i < count; ++i) {
    places.push_back(rowsOf(node.input(i), node.input(i).rank()));
    rows.push_back(rowsOf(node.input(count + i), node.input(i).rank()));
  }
  const Value indices = b.concat(places, 0);
  const Value updates = b.concat(rows, 0);
  Dims shape = updates.shape();
  if (!shape.front().is(0)) shape.front() = dimOf(b.reduceAll(ReduceKind::Max, indices)) + 1;
  return b.scatterND(b.full(updates.dtype(), shape, 0), b.unsqueeze(indices, {1}), updates,
                     ScatterKind::Replace, false);
}

Values lowerUnique(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Ints axes = node.hasInput(1) ? b.ints(node.input(1)) : Ints{};
  if (axes.size() > 1 || (axes.empty() && x.rank() != 1)) {
    malformed("axes {} do not name one axis of shape {}", toString(axes), toString(x.shape()));
  }
  const int64_t axis = axes.empty() ? 0 : axes.front();
  const Value leading = b.moveAxis(x, axis, 0);
  const Values found =
      b.unique(b.reshape(leading, {x.dim(axis), product(leading.shape(), 1, x.rank())}), false);
  const DType indexType = node.dtype("out_idx");
  Values results{b.gather(x, found[0], axis), b.cast(found[1], indexType)};
  if (node.outputCount() > 2) results.push_back(b.cast(found[2], indexType));
  return results;
}

Values lowerListDiff(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 0, 1);
  const Value removed = inputOfRank(node, 1, 1);
  // With the removed elements in front, the first appearance of any other comes after them.
  const Values found = b.unique(b.unsqueeze(b.concat({removed, x}, 0), {1}), false);
  const Value firstSeen = b.narrow(b.gather(found[0], found[1], 0), 0, removed.dim(0), x.dim(0));
  const Value kept = placesOf(b.compare(CompareKind::GreaterEqual, firstSeen, b.fromDim(removed.dim(0))));
  return {b.gather(x, kept, 0), b.cast(kept, node.dtype("out_idx"))};
}

Value lowerBound(Builder& b, const NodeView& node) {
  return b.cast(countBefore(inputOfRank(node, 0, 2), inputOfRank(node, 1, 2), node.op() == "UpperBound"),
                node.dtype("out_type"));
}

Value lowerUnravelIndex(Builder& b, const NodeView& node) {
  const Value indices = node.input(0);
  const Value shape = b.unsqueeze(inputOfRank(node, 1, 1), axisRange(1, indices.rank() + 1));
  return b.binary(BinaryKind::Mod, indices / b.cumulative(ReduceKind::Prod, shape, 0, true, true), shape);
}

Value lowerInvertPermutation(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 0, 1);
  return b.cast(b.argSort(x, 0, false, x.dim(0)), x.dtype());
}

}  // namespace

void addIndexingRules(RuleTable& rules) {
  rules.add({"Gather", "GatherV2", "ResourceGather"}, lowerGather);
  rules.add({"GatherNd", "ResourceGatherNd"}, [](Builder& b, const NodeView& node) {
    return b.gatherND(node.input(0), node.input(1), 0, false);
  });
  rules.add("ScatterNd", lowerScatterNd);
  const std::pair<const char*, ScatterKind> scatters[] = {{"TensorScatterUpdate", ScatterKind::Replace},
                                                          {"TensorScatterAdd", ScatterKind::Add},
                                                          {"ScatterNdNonAliasingAdd", ScatterKind::Add},
                                                          {"TensorScatterMin", ScatterKind::Min},
                                                          {"TensorScatterMax", ScatterKind::Max}};
  for (const auto& [op, kind] : scatters) {
    rules.add(op, [kind = kind](Builder&, const NodeView& node) {
      return scattered(node.input(0), node.input(1), node.input(2), kind);
    });
  }
  rules.add("TensorScatterSub", [](Builder&, const NodeView& node) {
    return scattered(node.input(0), node.input(1), -node.input(2), ScatterKind::Add);
  });
  rules.add("OneHot", [](Builder&, const NodeView& node) {
    return oneHot(node.input(0), dimOf(node.input(1)), node.input(2), node.input(3), node.integer("axis"));
  });
  rules.add("Where",
            [](Builder& b, const NodeView& node) { return b.nonZero(b.cast(node.input(0), DType::Bool)); });
  rules.add("DynamicPartition", lowerDynamicPartition);
  rules.add({"DynamicStitch", "ParallelDynamicStitch"}, lowerDynamicStitch);
  rules.add({"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}, lowerUnique);
  rules.add("ListDiff", lowerListDiff);
  rules.add({"LowerBound", "UpperBound"}, lowerBound);
  rules.add("Bucketize", [](Builder&, const NodeView& node) {
    return bucketize(node.input(0), node.numbers("boundaries"));
  });
  rules.add("UnravelIndex", lowerUnravelIndex);
  rules.add("InvertPermutation", lowerInvertPermutation);
}

}  // namespace opscope::tensorflow
