#include <cmath>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/attention.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

bool isCausal(const NodeView& node, Value scores) {
  if (!node.flag("is_causal") || !node.hasInput(4) || !scores.dim(2).is(1)) return node.flag("is_causal");
  const Dim past = node.input(4).dim(2);
  if (past.is(0) || !scores.dim(3).differsFrom(past + 1)) return true;
  node.note("as in ONNX Runtime, a single query after a past sees every new key, although it is causal");
  return false;
}

// Everything that the node adds to its scores: its mask, and minus infinity where a key is out of reach.
Value attentionBias(Builder& b, const NodeView& node, Value scores) {
  Value bias = b.full(scores.dtype(), {1, scores.dim(3)}, 0);
  if (node.hasInput(3)) {
    const Value mask = node.input(3);
    bias = mask.dtype() == DType::Bool ? masked(b.scalarLike(scores, 0), mask) : b.cast(mask, scores.dtype());
    Dims after(mask.rank(), 0);
    after[mask.axis(-1)] = scores.dim(3) - mask.dim(-1);
    bias = b.pad(bias, Dims(mask.rank(), 0), after, PadMode::Constant, b.scalarLike(scores, -INFINITY));
  }
  Value offset = b.fromDim(node.hasInput(4) ? node.input(4).dim(2) : 0);
  if (node.hasInput(6)) {
    offset = node.input(6) - b.fromDim(scores.dim(2));
    bias = masked(
        bias, b.compare(CompareKind::Less, positionsAlong(scores, 3), b.unsqueeze(node.input(6), {1, 2, 3})));
  }
  const int64_t window = node.integer("right_window_size", -1);
  const int64_t ahead = isCausal(node, scores) ? 0 : window;
  const int64_t behind = node.integer("left_window_size", -1);
  const Value distances = keyDistances(scores, offset);
  if (ahead >= 0) bias = masked(bias, b.compare(CompareKind::GreaterEqual, distances, b.fromDim(-ahead)));
  if (behind >= 0) bias = masked(bias, b.compare(CompareKind::LessEqual, distances, b.fromDim(behind)));
  return bias;
}

Values attention(Builder& b, const NodeView& node) {
  const DType dtype = node.input(0).dtype();
  const bool flat = node.input(0).rank() == 3;
  if (!flat) node.ignore({"q_num_heads", "kv_num_heads"});
  const auto heads = [&](int input, std::string_view count) {
    return flat ? splitHeads(node.input(input), positiveInteger(node, count)) : node.input(input);
  };
  const auto withPast = [&](int input, int past) {
    const Value fresh = heads(input, "kv_num_heads");
    return node.hasInput(past) ? b.concat({node.input(past), fresh}, 2) : fresh;
  };
  const Value key = withPast(1, 4);
  const Value value = withPast(2, 5);
  const Value scores = attentionScores(heads(0, "q_num_heads"), key, node.number("scale", 0));
  const Value capped = softCapped(scores, node.number("softcap"));
  const Value bias = attentionBias(b, node, scores);
  const Value biased = capped + bias;
  // A query that may see no key gives zeros, not NaN.
  const Value blind = b.compare(CompareKind::Equal, b.reduce(ReduceKind::Max, bias, {-1}, true), -INFINITY);
  const Value probabilities = b.select(blind, b.scalarLike(scores, 0), b.softmax(biased, -1));
  const Value y = b.cast(mixValues(probabilities, value), dtype);
  const Values stages = {scores, capped, biased, probabilities};
  const int64_t shown = node.integer("qk_matmul_output_mode");
  if (shown < 0 || shown >= std::ssize(stages)) malformed("there is no qk_matmul_output_mode {}", shown);
  if (shown == 2 && node.outputCount() > 3)
    node.note(
        "a masked score in its fourth output is minus infinity, where ONNX Runtime has the lowest float");
  return {flat ? joinHeads(y) : y, key, value, b.cast(stages[shown], dtype)};
}

Value rotaryEmbedding(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  if (x.rank() != 3) node.ignore({"num_heads"});
  const Value heads = x.rank() == 3 ? splitHeads(x, positiveInteger(node, "num_heads")) : x;
  const int64_t rotated = node.integer("rotary_embedding_dim");
  const auto angles = [&](int input) {
    const Value table = node.hasInput(3) ? b.gather(node.input(input), node.input(3), 0) : node.input(input);
    return b.narrow(table, -1, 0, (rotated > 0 ? rotated : heads.dim(3)) / 2);
  };
  const Value y = rotatePairs(heads, angles(1), angles(2), node.flag("interleaved"));
  return x.rank() == 3 ? joinHeads(y) : y;
}

}  // namespace

void addAttention(RuleTable& rules) {
  rules.add("Attention", attention);
  rules.add("RotaryEmbedding", rotaryEmbedding);
}

}  // namespace opscope::onnx
