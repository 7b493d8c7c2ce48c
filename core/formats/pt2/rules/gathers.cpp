#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/pt2/rules/advanced_index.h"
#include "formats/pt2/rules/rules.h"

// Ops that pick elements by their positions.
namespace opscope::pt2 {
namespace {

Value embedding(const Operator& op) {
  op.node.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // They shape only the gradient.
  return op.b.gather(op.tensor("weight"), op.tensor("indices"), 0, 0, false);
}

// Of its four results, the other three serve the gradient.
Value embeddingBag(const Operator& op) {
  Builder& b = op.b;
  op.node.ignore({"scale_grad_by_freq", "sparse"});
  const Value indices = op.operand("indices", DType::Int64);
  const Value offsets = op.operand("offsets", DType::Int64);
  const Dim bags = offsets.size() - (op.flag("include_last_offset") ? 1 : 0);
  const Value places = b.unsqueeze(b.iota(DType::Int64, indices.size()), {0});
  Value bag = b.squeeze(countBefore(b.unsqueeze(offsets, {0}), places, true), {0}) - 1;
  Value isKept = b.compare(CompareKind::Less, bag, b.fromDim(bags));
  if (op.has("padding_idx")) {
    const Value isReal = b.compare(CompareKind::NotEqual, indices, op.operand("padding_idx", DType::Int64));
    isKept = b.binary(BinaryKind::And, isKept, isReal);
  }
  bag = b.select(isKept, bag, b.scalarLike(bag, -1));
  Value rows = b.gather(op.tensor("weight"), indices, 0, 0, false);
  if (op.has("per_sample_weights")) rows = rows * b.unsqueeze(op.tensor("per_sample_weights"), {1});
  const int64_t mode = op.integer("mode");
  if (mode < 0 || mode > 2) malformed("it has an unknown mode");
  const Value result = segmentReduce(mode == 0   ? ReduceKind::Sum
                                     : mode == 1 ? ReduceKind::Mean
                                                 : ReduceKind::Max,
                                     rows, bag, bags);
  return b.select(b.compare(CompareKind::Equal, segmentSizes(rows, bag, bags), 0.0), b.scalarLike(result, 0),
                  result);
}

Value indexSelect(const Operator& op) {
  const Value picked =
      op.b.gather(atLeastVector(op.self()), atLeastVector(op.tensor("index")), op.integer("dim"), 0, false);
  return op.self().rank() == 0 ? op.b.reshape(picked, {}) : picked;
}

Value gather(const Operator& op) {
  op.ignore("sparse_grad");
  const Value index = op.tensor("index");
  return op.b.reshape(op.b.gatherElements(atLeastVector(op.self()), atLeastVector(index), op.integer("dim")),
                      index.shape());
}

Value takeAlong(const Operator& op) {
  Builder& b = op.b;
  const Value x = op.self();
  const Value indices = op.tensor("indices");
  if (!op.has("dim")) return b.gather(b.reshape(x, {x.size()}), b.reshape(indices, {indices.size()}), 0);
  const int axis = x.axis(op.integer("dim"));
  const auto withLength = [&](Dims shape, Dim length) {
    shape.at(axis) = length;
    return shape;
  };
  const Dims others = broadcastShapes(withLength(x.shape(), 1), withLength(indices.shape(), 1));
  return b.gatherElements(b.broadcast(x, withLength(others, x.dim(axis))),
                          b.broadcast(indices, withLength(others, indices.dim(axis))), axis);
}

Value maskedSelect(const Operator& op) {
  const Dims shape = broadcastShapes(atLeastVector(op.self()).shape(), op.tensor("mask").shape());
  return AdvancedIndex(op.b.broadcast(op.self(), shape), {op.b.broadcast(op.tensor("mask"), shape)}).gather();
}

Value oneHotOf(const Operator& op) {
  Builder& b = op.b;
  Dim classes = op.size("num_classes");
  if (classes.is(-1)) classes = b.integer(b.reduceAll(ReduceKind::Max, op.self())) + 1;
  // Looking each class up makes one that is out of range an error, as it is in PyTorch.
  const Value checked = b.gather(b.iota(DType::Int64, classes), op.self(), 0, 0, false);
  return oneHot(checked, classes, b.scalar(DType::Int64, 1), b.scalar(DType::Int64, 0), -1);
}

}  // namespace

void addGathers(const AtenRules& rules) {
  rules.add("embedding", embedding);
  rules.add({"embedding_bag", "_embedding_bag", "_embedding_bag_forward_only"}, embeddingBag);
  rules.add({"index", "_unsafe_index"},
            [](const Operator& op) { return AdvancedIndex(op.self(), op.tensors("indices")).gather(); });
  rules.add("index_select", indexSelect);
  rules.add("gather", gather);
  rules.add("take_along_dim", takeAlong);
  rules.add("masked_select", maskedSelect);
  rules.add("one_hot", oneHotOf);
}

}  // namespace opscope::pt2
