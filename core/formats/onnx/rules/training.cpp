#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

// Losses, and the steps of optimizers.
namespace opscope::onnx {
namespace {

Value likelihoodLoss(Builder& b, const NodeView& node, Value logProbabilities) {
  Value labels = b.cast(node.input(1), DType::Int64);
  const Value zero = b.scalarLike(logProbabilities, 0);
  const Value counts = node.has("ignore_index")
                           ? b.compare(CompareKind::NotEqual, labels, b.fromDim(node.integer("ignore_index")))
                           : b.full(DType::Bool, labels.shape(), 1);
  labels = b.select(counts, labels, b.fromDim(0));
  const Value weights =
      b.select(counts, node.hasInput(2) ? b.gather(widened(node.input(2)), labels, 0) : zero + 1.0, zero);
  const Value chosen = b.squeeze(b.gatherElements(logProbabilities, b.unsqueeze(labels, {1}), 1), {1});
  const Value losses = b.select(counts, -chosen * weights, zero);
  if (node.text("reduction") == "none") return losses;
  const Value total = b.reduceAll(ReduceKind::Sum, losses);
  return choice<bool>(node, "reduction", {{"mean", true}, {"sum", false}})
             ? total / b.reduceAll(ReduceKind::Sum, weights)
             : total;
}

Values crossEntropyLoss(Builder& b, const NodeView& node) {
  const DType dtype = node.input(0).dtype();
  const Value logProbabilities = b.softmax(widened(node.input(0)), 1, true);
  return {b.cast(likelihoodLoss(b, node, logProbabilities), dtype), b.cast(logProbabilities, dtype)};
}

// What an optimizer sees of one tensor. The gradient includes the penalty on the tensor's norm.
struct Update {
  const NodeView& node;
  Value rate;
  double count;
  Value tensor;
  Value gradient;
  Values moments;
};

// The inputs are the rate, the count, all tensors, all gradients, then all of each moment. `update` gives a
// tensor and its moments, which leave in the same arrangement.
Values optimize(Builder& b, const NodeView& node, int momentCount, Values (*update)(const Update&)) {
  const int tensors = (node.inputCount() - 2) / (2 + momentCount);
  if (node.inputCount() != 2 + tensors * (2 + momentCount))
    malformed("{} inputs do not make whole groups", node.inputCount());
  Values outputs(static_cast<size_t>(tensors) * (1 + momentCount));
  for (int i = 0; i < tensors; ++i) {
    const auto group = [&](int index) { return node.input(2 + index * tensors + i); };
    Update step{node, b.cast(node.input(0), group(0).dtype()), b.number(node.input(1)), group(0),
                group(0) * node.number("norm_coefficient") + group(1)};
    for (int k = 0; k < momentCount; ++k) step.moments.push_back(group(2 + k));
    const Values results = update(step);
    for (int k = 0; k <= momentCount; ++k) outputs[k * tensors + i] = results[k];
  }
  return outputs;
}

Value rootOf(const Update& step, Value squares) {
  return squares.builder().unary(UnaryKind::Sqrt, squares) + step.node.number("epsilon");
}

Values adagrad(const Update& step) {
  const Value squares = step.moments[0] + step.gradient * step.gradient;
  const Value rate = step.rate / (1 + step.count * step.node.number("decay_factor"));
  return {step.tensor - rate * step.gradient / rootOf(step, squares), squares};
}

Values adam(const Update& step) {
  const double alpha = step.node.number("alpha");
  const double beta = step.node.number("beta");
  const Value mean = step.moments[0] * alpha + step.gradient * (1 - alpha);
  const Value squares = step.moments[1] * beta + step.gradient * step.gradient * (1 - beta);
  const double correction =
      step.count > 0 ? std::sqrt(1 - std::pow(beta, step.count)) / (1 - std::pow(alpha, step.count)) : 1;
  const Value moved = step.tensor - step.rate * correction * mean / rootOf(step, squares);
  return {moved * (1 - step.node.number("norm_coefficient_post")), mean, squares};
}

Values momentum(const Update& step) {
  const double alpha = step.node.number("alpha");
  const double beta = step.node.number("beta");
  const Value velocity = step.moments[0] * alpha + step.gradient * (step.count > 0 ? beta : 1);
  const bool looksAhead = choice<bool>(step.node, "mode", {{"standard", false}, {"nesterov", true}});
  return {step.tensor - step.rate * (looksAhead ? step.gradient + velocity * alpha : velocity), velocity};
}

}  // namespace

void addTraining(RuleTable& rules) {
  rules.add("NegativeLogLikelihoodLoss", [](Builder& b, const NodeView& node) {
    return computeWide(node.input(0), [&](Value x) { return likelihoodLoss(b, node, x); });
  });
  rules.add("SoftmaxCrossEntropyLoss", crossEntropyLoss);
  const char* const preview = "ai.onnx.preview.training";
  rules.add(preview, "Adagrad",
            [](Builder& b, const NodeView& node) { return optimize(b, node, 1, adagrad); });
  rules.add(preview, "Adam", [](Builder& b, const NodeView& node) { return optimize(b, node, 2, adam); });
  rules.add(preview, "Momentum",
            [](Builder& b, const NodeView& node) { return optimize(b, node, 1, momentum); });
}

}  // namespace opscope::onnx
