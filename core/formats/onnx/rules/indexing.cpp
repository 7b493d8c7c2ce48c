#include "formats/lowering/arrays/indexing.h"

#include "formats/onnx/rules/rules.h"
#include "formats/onnx/rules/strings.h"

namespace opscope::onnx {
namespace {

ScatterKind reductionOf(const NodeView& node) {
  using enum ScatterKind;
  if (!node.has("reduction")) return Replace;
  return choice<ScatterKind>(node, "reduction",
                             {{"none", Replace}, {"add", Add}, {"mul", Mul}, {"min", Min}, {"max", Max}});
}

Value scatterElements(Builder& b, const NodeView& node) {
  return b.scatterElements(node.input(0), node.input(1), node.input(2), node.integer("axis"),
                           reductionOf(node));
}

Value oneHotOp(Builder& b, const NodeView& node) {
  const Values offAndOn = b.splitEvenly(node.input(2), 0, 2);
  const Dim depth = b.dims(b.reshape(b.cast(node.input(1), DType::Int64), {1}))[0];
  return oneHot(node.input(0), depth, offAndOn[1], offAndOn[0], node.integer("axis"), true);
}

Values topKOp(Builder& b, const NodeView& node) {
  const Dim count = node.version() < 10 ? node.integer("k") : b.dims(b.reshape(node.input(1), {1}))[0];
  const TopK top = topK(node.input(0), count, node.integer("axis"), node.flag("largest", true));
  return {top.values, top.indices};
}

Value compress(Builder& b, const NodeView& node) {
  const Value x = node.has("axis") ? node.input(0) : b.reshape(node.input(0), {-1});
  return b.gather(x, b.pick(b.nonZero(node.input(1)), 1, 0), node.integer("axis", 0));
}

Values unique(Builder& b, const NodeView& node) {
  const Value x = node.has("axis") ? node.input(0) : b.reshape(node.input(0), {-1});
  const int64_t axis = node.integer("axis", 0);
  const Value slices = b.moveAxis(x, axis, 0);
  const Value rows = b.reshape(slices, {slices.dim(0), product(slices.shape(), 1, slices.rank())});
  const Values found = b.unique(rows, node.flag("sorted"));
  return {b.gather(x, found[0], axis), found[0], found[1], found[2]};
}

Value triangle(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value diagonal = node.hasInput(1) ? b.reshape(node.input(1), {}) : b.fromDim(0);
  const Value kept = b.compare(node.flag("upper") ? CompareKind::GreaterEqual : CompareKind::LessEqual,
                               positionsAlong(x, -1) - positionsAlong(x, -2), diagonal);
  return b.select(kept, x, b.scalarLike(x, 0));
}

Value tensorScatter(Builder& b, const NodeView& node) {
  const Value cache = node.input(0);
  const Value update = node.input(1);
  const int64_t axis = node.integer("axis");
  Value positions = positionsAlong(update, axis);
  if (node.hasInput(2)) positions = positions + b.unsqueeze(node.input(2), axisRange(1, update.rank()));
  if (choice<bool>(node, "mode", {{"linear", false}, {"circular", true}})) {
    positions = b.binary(BinaryKind::FloorMod, positions, b.fromDim(cache.dim(axis)));
  }
  return b.scatterElements(cache, b.broadcast(positions, update.shape()), update, axis, ScatterKind::Replace);
}

}  // namespace

void addIndexing(RuleTable& rules) {
  rules.add("Gather", [](Builder& b, const NodeView& node) {
    return pickElements({node.input(0)}, [&](const Values& sources) {
      return b.gather(sources[0], node.input(1), node.integer("axis"));
    });
  });
  rules.add("GatherElements", [](Builder& b, const NodeView& node) {
    return b.gatherElements(node.input(0), node.input(1), node.integer("axis"));
  });
  rules.add("GatherND", [](Builder& b, const NodeView& node) {
    return b.gatherND(node.input(0), node.input(1), node.integer("batch_dims", 0));
  });
  rules.add({"Scatter", "ScatterElements"}, scatterElements);
  rules.add("ScatterND", [](Builder& b, const NodeView& node) {
    return b.scatterND(node.input(0), node.input(1), node.input(2), reductionOf(node));
  });
  rules.add("TensorScatter", tensorScatter);
  rules.add("OneHot", oneHotOp);
  rules.add("TopK", topKOp);
  rules.add("NonZero", [](Builder& b, const NodeView& node) {
    return b.transpose(b.nonZero(b.cast(node.input(0), DType::Bool)), {1, 0});
  });
  rules.add("Compress", compress);
  rules.add("Unique", unique);
  rules.add("Trilu", triangle);
  rules.add(contribDomain, "Trilu", triangle);
  rules.add("ReverseSequence", [](Builder&, const NodeView& node) {
    return reverseSequence(node.input(0), node.input(1), node.integer("time_axis"),
                           node.integer("batch_axis"));
  });
}

}  // namespace opscope::onnx
