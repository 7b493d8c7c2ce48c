#include "formats/lowering/arrays/strided_slice.h"
#include "formats/lowering/control/list_ops.h"
#include "formats/tensorflow/state/state_rules.h"

namespace opscope::tensorflow {
namespace {

Value handleOf(const NodeView& node) {
  if (!node.hasInput(0)) malformed("input 0 is missing");
  return node.rawInput(0);
}

// A rule that stores what `update` computes in the variable at input 0. The ops for reference variables
// also give the variable as their result.
Rule writing(std::function<Value(Builder&, const NodeView&)> update) {
  return [update = std::move(update)](Builder& b, const NodeView& node) {
    node.assign(handleOf(node), update(b, node));
    return node.outputCount() > 0 ? Values{handleOf(node)} : Values();
  };
}

Rule accumulating(BinaryKind kind) {
  return writing([kind](Builder& b, const NodeView& node) {
    mergeShapes(node.input(0).type().shape, node.input(1).type().shape);
    return b.binary(kind, node.input(0), node.input(1));
  });
}

struct Scatter {
  std::string suffix;
  ScatterKind kind;
  bool negates = false;

  Value apply(Builder& b, const NodeView& node, Value indices, Value updates) const {
    return b.scatterND(node.input(0), indices, negates ? -updates : updates, kind, false);
  }

  // Indices pick rows, and one number may stand for all updates.
  Value byRows(Builder& b, const NodeView& node) const {
    const Value indices = node.input(1);
    Value updates = node.input(2);
    if (const Dims all = node.input(0).shape(); updates.rank() == 0 && !all.empty()) {
      Dims shape = indices.shape();
      shape.insert(shape.end(), all.begin() + 1, all.end());
      updates = b.broadcast(updates, shape);
    }
    return apply(b, node, b.unsqueeze(indices, {-1}), updates);
  }
};

void addScatterRules(RuleTable& rules, const std::string& prefix) {
  const std::vector<Scatter> scatters = {{"Update", ScatterKind::Replace}, {"Add", ScatterKind::Add},
                                         {"Sub", ScatterKind::Add, true},  {"Mul", ScatterKind::Mul},
                                         {"Min", ScatterKind::Min},        {"Max", ScatterKind::Max}};
  for (const Scatter& scatter : scatters) {
    rules.add(prefix + "Scatter" + scatter.suffix,
              writing([scatter](Builder& b, const NodeView& node) { return scatter.byRows(b, node); }));
    if (scatter.kind == ScatterKind::Mul) continue;
    rules.add(prefix + "ScatterNd" + scatter.suffix, writing([scatter](Builder& b, const NodeView& node) {
                return scatter.apply(b, node, node.input(1), node.input(2));
              }));
  }
}

Value assignSlice(Builder& b, const NodeView& node) {
  const SliceMasks masks = {node.integer("begin_mask"), node.integer("end_mask"),
                            node.integer("ellipsis_mask"), node.integer("new_axis_mask"),
                            node.integer("shrink_axis_mask")};
  return stridedSliceUpdate(node.input(0), b.dims(node.input(1)), b.dims(node.input(2)),
                            b.ints(node.input(3)), masks, node.input(4));
}

Values lowerIsInitialized(Builder& b, const NodeView& node) {
  return {b.scalar(DType::Bool, node.isInitialized(handleOf(node)) ? 1 : 0)};
}

}  // namespace

void addVariableRules(RuleTable& rules) {
  rules.add({"ReadVariableOp", "_ReadVariablesOp", "DestroyTemporaryVariable"},
            [](Builder&, const NodeView& node) { return node.inputs(); });
  for (const std::string suffix : {"", "VariableOp"}) {
    rules.add("Assign" + suffix, writing([](Builder&, const NodeView& node) { return node.input(1); }));
    rules.add("AssignAdd" + suffix, accumulating(BinaryKind::Add));
    rules.add("AssignSub" + suffix, accumulating(BinaryKind::Sub));
  }
  for (const std::string prefix : {"", "Resource"}) {
    addScatterRules(rules, prefix);
    rules.add(prefix + "StridedSliceAssign", writing(assignSlice));
  }
  rules.add({"IsVariableInitialized", "VarIsInitializedOp"}, lowerIsInitialized);
  rules.add("VariableShape", [](Builder& b, const NodeView& node) {
    return b.shapeOf(node.input(0), node.dtype("out_type"));
  });
  rules.add("DisableCopyOnRead", doNothing);
}

}  // namespace opscope::tensorflow
