#include "formats/keras/rules/rules.h"
#include "formats/lowering/layers/elementwise.h"
#include "formats/lowering/layers/normalization.h"

namespace opscope::keras {
namespace {

// masks.cpp says which masks come here. `Min` keeps a step that all of them keep, and `Max` one that any
// does.
ReduceKind maskRule(const LayerCall& call) {
  return call.release() < Release{3, 4} ? ReduceKind::Min : ReduceKind::Max;
}

Value mergedMask(const LayerCall& call, Values masks) {
  std::erase(masks, Value());
  return masks.empty()
             ? Value()
             : combineAll(maskRule(call) == ReduceKind::Min ? BinaryKind::And : BinaryKind::Or, masks);
}

// One of a lower rank gets its missing axes just after the batch.
Values alignedInputs(const LayerCall& call) {
  Values inputs = call.inputs();
  const int rank = std::ranges::max(inputs, {}, &Value::rank).rank();
  const auto real = std::ranges::find_if(inputs, [](Value x) { return isFloat(x.dtype()); });
  for (Value& x : inputs) {
    if (real != inputs.end()) x = call.b.cast(x, real->dtype());
    if (x.rank() > 0) x = call.b.unsqueeze(x, axisRange(1, 1 + rank - x.rank()));
  }
  return inputs;
}

// Since Keras 3.6, a masked step counts as 1, and gives 0 where every input masks it.
Values maskedProduct(const LayerCall& call, Values inputs, const Values& masks) {
  Builder& b = call.b;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (masks.at(i)) inputs[i] = b.select(b.unsqueeze(masks[i], {-1}), inputs[i], b.scalarLike(inputs[i], 1));
  }
  const Value y = combineAll(BinaryKind::Mul, inputs), mask = mergedMask(call, masks);
  if (std::ranges::count(masks, Value()) > 0) return {y};
  return {b.select(b.unsqueeze(mask, {-1}), y, b.scalarLike(y, 0)), mask};
}

Rule merging(BinaryKind kind) {
  return onCall([kind](const LayerCall& call) -> Values {
    const Values inputs = alignedInputs(call), masks = call.all("mask");
    if (!masks.empty() && call.release() >= Release{3, 4} && kind != BinaryKind::Add &&
        kind != BinaryKind::Sub) {
      if (kind != BinaryKind::Mul || call.release() < Release{3, 6})
        unsupported("masked inputs are not implemented");
      return maskedProduct(call, inputs, masks);
    }
    Value y = combineAll(kind, inputs);
    if (call.node.op() == "Average")
      y = call.b.cast(y, call.computeType()) / static_cast<double>(inputs.size());
    return {y, mergedMask(call, masks)};
  });
}

Values concatenate(const LayerCall& call) {
  Builder& b = call.b;
  const Values inputs = alignedInputs(call);
  Values masks = call.all("mask");
  const int64_t axis = call.node.integer("axis");
  if (masks.empty()) return {b.concat(inputs, axis)};
  for (size_t i = 0; i < masks.size(); ++i) {
    const Value x = inputs.at(i);
    masks[i] =
        masks[i] ? b.broadcast(masks[i].rank() < x.rank() ? b.unsqueeze(masks[i], {-1}) : masks[i], x.shape())
                 : b.full(DType::Bool, x.shape(), 1);
  }
  return {b.concat(inputs, axis), b.reduce(maskRule(call), b.concat(masks, axis), {-1}, false)};
}

Value batchDot(const LayerCall& call) {
  Builder& b = call.b;
  Values inputs = call.inputs();
  if (inputs.size() != 2) malformed("it takes two inputs");
  const Ints axes = call.perAxis("axes", 2);
  Dims shape = {inputs[0].dim(0)};
  for (size_t i = 0; i < 2; ++i) {
    Value x = inputs[i];
    if (x.axis(axes[i]) == 0) malformed("it cannot sum over the batch");
    if (call.node.flag("normalize")) x = l2Normalize(x, {axes[i]}, call.release()[0] < 3 ? 1e-12 : 1e-30);
    x = b.moveAxis(x, axes[i], -1);
    shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end() - 1);
    inputs[i] = b.reshape(x, {x.dim(0), product(x.shape(), 1, x.rank() - 1), x.dim(-1)});
  }
  if (shape.size() == 1) shape.emplace_back(1);
  return b.reshape(b.matMul(inputs[0], inputs[1], false, true), shape);
}

}  // namespace

void addMergeRules(RuleTable& rules) {
  rules.add({"Add", "Average"}, merging(BinaryKind::Add));
  rules.add("Subtract", merging(BinaryKind::Sub));
  rules.add("Multiply", merging(BinaryKind::Mul));
  rules.add("Maximum", merging(BinaryKind::Max));
  rules.add("Minimum", merging(BinaryKind::Min));
  rules.add("Concatenate", onCall(concatenate));
  rules.add("Dot", onCall(batchDot));
  // Of Inception-ResNet.
  rules.add("CustomScaleLayer", onCall([](const LayerCall& call) {
              const Values inputs = call.inputs();
              if (inputs.size() != 2) malformed("it takes two inputs");
              return inputs[0] + inputs[1] * call.node.number("scale");
            }));
}

}  // namespace opscope::keras
