#include "formats/gguf/rules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/attention.h"
#include "formats/lowering/layers/normalization.h"

// All arithmetic is in float32, whatever the weights are stored in.
namespace opscope::gguf {
namespace {

Value floatInput(Builder& b, const NodeView& node, int index) {
  return b.cast(node.input(index), DType::Float32);
}

// From [steps, heads, size] to what the helpers for attention take.
Value asHeads(Builder& b, Value x) { return b.unsqueeze(b.transpose(x, {1, 0, 2}), {0}); }
Value fromHeads(Builder& b, Value x) { return b.transpose(b.squeeze(x, {0}), {1, 0, 2}); }

Value mulMat(Builder& b, const NodeView& node) {
  Value y = b.matMul(node.input(0), floatInput(b, node, 1), false, true);
  if (node.hasInput(2)) y = y + floatInput(b, node, 2);
  const int64_t heads = node.integer("heads");
  return heads == 0 ? y : b.reshape(y, {y.dim(0), heads, y.dim(1) / heads});
}

// The angle by which each pair turns from one position to the next.
Tensor anglesPerStep(int64_t pairs, double base, double stretch, int64_t yarnContext) {
  // YaRN leaves alone the pairs that turn 32 times within the context, and fully stretches those that turn
  // once.
  const auto pairThatTurns = [&](double times) {
    return static_cast<double>(pairs) *
           std::log(static_cast<double>(yarnContext) / (2 * std::numbers::pi * times)) / std::log(base);
  };
  std::vector<double> angles(pairs);
  for (int64_t i = 0; i < pairs; ++i) {
    const auto pair = static_cast<double>(i);
    double stretched = 1;
    if (yarnContext > 0) {
      const double first = std::max(std::floor(pairThatTurns(32)), 0.0);
      const double last = std::min(std::ceil(pairThatTurns(1)), static_cast<double>(2 * pairs - 1));
      stretched = std::clamp((pair - first) / std::max(last - first, 0.001), 0.0, 1.0);
    }
    angles[i] = std::pow(base, -pair / static_cast<double>(pairs)) * (stretched / stretch + 1 - stretched);
  }
  return Tensor::fromDoubles(DType::Float32, {pairs}, angles);
}

Value rope(Builder& b, const NodeView& node) {
  const Value x = node.input(0), divisors = node.optionalInput(1);
  const double base = node.number("base"), stretch = node.number("stretch");
  const int64_t yarnContext = node.integer("yarn_context");
  const bool interleaved = node.flag("interleaved");
  // The shape stays, and following it through the steps below would be a large part of opening a file.
  if (!b.running()) return b.unknown(x.type());
  Value steps = b.constant(anglesPerStep(x.dim(2).value() / 2, base, stretch, yarnContext));
  if (divisors) steps = steps / b.cast(divisors, DType::Float32);
  const Value angles = b.reshape(b.iota(DType::Float32, x.dim(0)), {1, x.dim(0), 1}) * steps;
  const Value cos = b.unary(UnaryKind::Cos, angles), sin = b.unary(UnaryKind::Sin, angles);
  const Value turned = fromHeads(b, rotatePairs(asHeads(b, x), cos, sin, interleaved));
  return yarnContext > 0 ? turned * (1 + 0.1 * std::log(stretch)) : turned;
}

Value attentionWeights(Builder& b, const NodeView& node) {
  const Value scores =
      attentionScores(asHeads(b, node.input(0)), asHeads(b, node.input(1)), node.number("scale"));
  const Value distances = keyDistances(scores, b.scalar(DType::Int64, 0));
  Value allowed = b.compare(CompareKind::GreaterEqual, distances, 0);
  if (const double window = node.number("window"); window > 0)
    allowed = b.binary(BinaryKind::And, allowed, b.compare(CompareKind::Less, distances, window));
  return b.squeeze(b.softmax(masked(scores, allowed), -1), {0});
}

RuleTable makeRules() {
  RuleTable rules;
  rules.add("GetRows", [](Builder& b, const NodeView& node) {
    return b.gather(floatInput(b, node, 1), node.input(0), 0, 0, false);
  });
  rules.add("RmsNorm", [](Builder& b, const NodeView& node) {
    return rmsNorm(node.input(0), floatInput(b, node, 1), -1, node.number("epsilon"));
  });
  rules.add("MulMat", mulMat);
  rules.add("Rope", rope);
  rules.add("AttentionWeights", attentionWeights);
  rules.add("AttentionMix", [](Builder& b, const NodeView& node) {
    return b.squeeze(joinHeads(mixValues(b.unsqueeze(node.input(0), {0}), asHeads(b, node.input(1)))), {0});
  });
  rules.add("SwiGlu", [](Builder&, const NodeView& node) { return swish(node.input(0)) * node.input(1); });
  rules.add("GeGlu",
            [](Builder&, const NodeView& node) { return gelu(node.input(0), true) * node.input(1); });
  rules.add("Add", [](Builder&, const NodeView& node) { return node.input(0) + node.input(1); });
  rules.add("Scale", [](Builder&, const NodeView& node) { return node.input(0) * node.number("factor"); });
  rules.add("SoftCap",
            [](Builder&, const NodeView& node) { return softCapped(node.input(0), node.number("cap")); });
  return rules;
}

}  // namespace

const RuleTable& rules() {
  static const RuleTable table = makeRules();
  return table;
}

}  // namespace opscope::gguf
