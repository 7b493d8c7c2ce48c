#include <algorithm>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/tensorflow/rules/operands.h"

// Biases, normalizations, softmax and its losses.
namespace opscope::tensorflow {
namespace {

int64_t channelAxisOf(const NodeView& node) { return channelOrderOf(node) == ChannelOrder::First ? 1 : -1; }

Value lowerBiasAdd(Builder& /*b*/, const NodeView& node) {
  const Value x = node.input(0);
  return x + alongAxis(inputOfRank(node, 1, 1), x, channelAxisOf(node));
}

// The running statistics take the batch's unbiased variance.
Moments updatedStatistics(Builder& b, const NodeView& node, const Moments& batch, Dim count) {
  const Value samples = b.cast(b.fromDim(count), batch.variance.dtype());
  const Value variance = batch.variance * (samples / b.binary(BinaryKind::Max, samples - 1.0, 1.0));
  const double share = node.number("exponential_avg_factor");
  if (share == 1) return {batch.mean, variance};
  return {node.input(3) * (1 - share) + batch.mean * share, node.input(4) * (1 - share) + variance * share};
}

// The last outputs are scratch space for the gradient. They are what TensorFlow's CPU kernel leaves there in
// training: the statistics that it used, and a 0.
// Whether anything but a gradient, which does not run, takes an output from the fourth on.
bool readsReserves(const NodeView& node) {
  const std::vector<ValueId>& outputs = node.node().outputs;
  const auto takes = [&](const std::vector<ValueId>& values) {
    return outputs.size() > 3 && std::find_first_of(values.begin(), values.end(), outputs.begin() + 3,
                                                    outputs.end()) != values.end();
  };
  return std::ranges::any_of(node.graph().nodes, [&](const Node& other) {
    return takes(other.inputs) && !other.op.starts_with("FusedBatchNormGrad");
  });
}

Values lowerFusedBatchNorm(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int64_t axis = channelAxisOf(node);
  const bool training = node.flag("is_training");
  // Training may replace the statistics, and nothing else updates them.
  node.ignoreInputs({3, 4});
  node.ignore({"exponential_avg_factor"});
  if (b.running() && !training && readsReserves(node))
    node.note("outside training, TensorFlow leaves its outputs from 3 on undefined");
  const Moments used = training ? batchMoments(x, axis) : Moments{node.input(3), node.input(4)};
  const Moments running = training ? updatedStatistics(b, node, used, x.size() / x.dim(axis)) : used;
  Values results{
      batchNorm(x, node.input(1), node.input(2), used.mean, used.variance, node.number("epsilon"), axis),
      running.mean, running.variance, used.mean, used.variance};
  if (node.op() == "FusedBatchNormV3") results.push_back(b.scalarLike(used.mean, 0));
  return results;
}

Value lowerGlobalBatchNorm(Builder& /*b*/, const NodeView& node) {
  node.ignoreInputs({4});
  const Value scale = node.flag("scale_after_normalization") ? node.input(4) : Value();
  return batchNorm(node.input(0), scale, node.input(3), node.input(1), node.input(2),
                   node.number("variance_epsilon"), -1);
}

Value lowerLocalResponse(Builder& /*b*/, const NodeView& node) {
  const int64_t radius = node.integer("depth_radius");
  return localResponseNorm(
      node.input(0), {radius, radius, node.number("bias"), node.number("alpha"), node.number("beta")}, -1);
}

// Both losses also give their gradient.
Values lowerCrossEntropy(Builder& b, const NodeView& node) {
  const Value logits = node.input(0);
  const Value labels = widened(node.input(1));
  const Value logarithms =
      b.softmax(b.broadcast(widened(logits), broadcastShapes(logits.shape(), labels.shape())), 1, true);
  return {b.cast(b.reduce(ReduceKind::Sum, labels * -logarithms, {1}, false), logits.dtype()),
          b.cast(b.unary(UnaryKind::Exp, logarithms) - labels, logits.dtype())};
}

Values lowerSparseCrossEntropy(Builder& b, const NodeView& node) {
  const Value logits = inputOfRank(node, 0, 2);
  const Value labels = inputOfRank(node, 1, 1);
  const Value logarithms = b.softmax(widened(logits), 1, true);
  const Value hot =
      oneHot(labels, logits.dim(1), b.scalarLike(logarithms, 1), b.scalarLike(logarithms, 0), 1);
  return {b.cast(-b.gather(logarithms, labels, 1, 1, false), logits.dtype()),
          b.cast(b.unary(UnaryKind::Exp, logarithms) - hot, logits.dtype())};
}

}  // namespace

void addNetworkRules(RuleTable& rules) {
  rules.add({"BiasAdd", "BiasAddV1"}, lowerBiasAdd);
  rules.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, lowerFusedBatchNorm);
  rules.add("BatchNormWithGlobalNormalization", lowerGlobalBatchNorm);
  rules.add("LRN", lowerLocalResponse);
  rules.add({"Softmax", "LogSoftmax"}, [](Builder& b, const NodeView& node) {
    return b.softmax(node.input(0), -1, node.op() == "LogSoftmax");
  });
  rules.add("SoftmaxCrossEntropyWithLogits", lowerCrossEntropy);
  rules.add("SparseSoftmaxCrossEntropyWithLogits", lowerSparseCrossEntropy);
}

}  // namespace opscope::tensorflow
