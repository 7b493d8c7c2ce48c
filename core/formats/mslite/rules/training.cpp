#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"
#include "model/catalog.h"

// A training graph runs as far as its loss.
namespace opscope::mslite {
namespace {

Value meanLoss(Value losses) {
  Builder& b = losses.builder();
  return b.reshape(b.reduceAll(ReduceKind::Mean, losses), {1});
}

Value lowerSoftmaxCrossEntropy(Builder& b, const NodeView& node) {
  const Value losses =
      -b.reduce(ReduceKind::Sum, real(node, 1) * b.softmax(real(node, 0), -1, true), {-1}, true);
  // Until release 1.0 it gave the batch's mean.
  return inOldSet(node) && node.outputInfo(0).declared.shape == Dims{1} ? meanLoss(losses) : losses;
}

Value lowerSparseSoftmaxCrossEntropy(Builder& b, const NodeView& node) {
  if (node.flag(spelled(node, "is_grad", "isGrad"))) unsupported("it computes a gradient");
  return meanLoss(
      -b.gatherElements(b.softmax(real(node, 0), -1, true), b.reshape(node.input(1), {-1, 1}), 1));
}

Value lowerSigmoidCrossEntropy(Builder& b, const NodeView& node) {
  const Value logits = real(node, 0);
  return b.unary(UnaryKind::Softplus, logits) - logits * real(node, 1);
}

Value lowerBinaryCrossEntropy(Builder& b, const NodeView& node) {
  // Releases disagree on the numbers of the other reductions.
  if (inOldSet(node) ? node.integer("reduction") != 1 : node.text("reduction") != "MEAN") {
    unsupported("opscope computes only its mean");
  }
  const auto logarithm = [&](Value x) { return b.unary(UnaryKind::Log, x + 1e-12); };
  const Value probabilities = real(node, 0);
  const Value labels = real(node, 1);
  const Value losses = -(labels * logarithm(probabilities) + (1 - labels) * logarithm(1 - probabilities));
  return meanLoss(node.hasInput(2) ? losses * real(node, 2) : losses);
}

Value lowerSmoothL1Loss(Builder& b, const NodeView& node) {
  const double beta = node.number("beta");
  const Value distance = b.unary(UnaryKind::Abs, real(node, 0) - real(node, 1));
  return b.select(b.compare(CompareKind::Less, distance, beta), distance * distance * (0.5 / beta),
                  distance - 0.5 * beta);
}

Values lowerNegativeLogLikelihood(Builder& b, const NodeView& node) {
  const Value labels = node.input(1);
  const Value weights = b.gather(real(node, 2), labels, 0, 0, false);
  const Value losses =
      -b.squeeze(b.gatherElements(real(node, 0), b.unsqueeze(labels, {1}), 1), {1}) * weights;
  const Value totalWeight = b.reduceAll(ReduceKind::Sum, weights);
  const std::string reduction = node.text("reduction");
  if (reduction == "NONE") return {losses, totalWeight};
  const Value total = b.reduceAll(ReduceKind::Sum, losses);
  return {reduction == "MEAN" ? total / totalWeight : total, totalWeight};
}

Value lowerDropout(Builder& /*b*/, const NodeView& node) {
  node.note("it drops nothing, as in evaluation");
  return real(node, 0);
}

}  // namespace

void addTrainingRules(RuleTable& rules) {
  rules.add({"SoftmaxCrossEntropyWithLogits", "SoftmaxCrossEntropy"}, onReals(lowerSoftmaxCrossEntropy));
  rules.add({"SparseSoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropy"},
            onReals(lowerSparseSoftmaxCrossEntropy));
  rules.add("SigmoidCrossEntropyWithLogits", onReals(lowerSigmoidCrossEntropy));
  rules.add("BinaryCrossEntropy", onReals(lowerBinaryCrossEntropy));
  rules.add("SmoothL1Loss", onReals(lowerSmoothL1Loss));
  rules.add("NLLLoss", onReals(lowerNegativeLogLikelihood));
  rules.add("Dropout", onReals(lowerDropout));
  rules.refuse({"Adam", "AdamWeightDecay", "ApplyMomentum", "SGD", "Sgd", "Assign", "AssignAdd"},
               "it updates stored weights, which is training");
  for (const OpSchema& op : Catalog::shipped("mslite")->ops()) {
    if (op.name.find("Grad") != std::string::npos || op.name.find("Backprop") != std::string::npos) {
      rules.refuse(op.name, "it computes a gradient");
    }
  }
}

}  // namespace opscope::mslite
