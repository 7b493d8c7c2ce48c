#include "formats/lowering/layers/attention.h"

#include <cmath>

#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"

namespace opscope::keras {
namespace {

// How a score is kept out of the softmax. It shows in a row whose every key is masked.
enum class Masking : uint8_t {
  Add,          // A large negative number is added, which rounds the scores away.
  Replace,      // The row's weights come out equal.
  ReplaceZero,  // They come out as 0.
};

Value maskedSoftmax(Value scores, Value allowed, Masking masking) {
  Builder& b = scores.builder();
  if (!allowed) return b.softmax(scores, -1);
  const Value low = b.scalarLike(scores, scores.dtype() == DType::Float16 ? -30000 : -1e9);
  const Value weights =
      b.softmax(b.select(allowed, scores, masking == Masking::Add ? scores + low : low), -1);
  return masking == Masking::ReplaceZero ? b.select(allowed, weights, b.scalarLike(weights, 0)) : weights;
}

void narrowTo(Value& allowed, Value mask) {
  allowed = allowed ? mask.builder().binary(BinaryKind::And, allowed, mask) : mask;
}

Value notLater(Value scores) {
  return scores.builder().compare(CompareKind::GreaterEqual, positionsAlong(scores, -2),
                                  positionsAlong(scores, -1));
}

// From [batch, steps, features] and a kernel [features, heads, size] to [batch, heads, steps, size].
Value projectToHeads(const LayerCall& call, const std::string& name, Value x) {
  Builder& b = call.b;
  const Value kernel = call.weight(name + "/kernel"), bias = call.optionalWeight(name + "/bias");
  if (kernel.rank() != 3) malformed("its {} kernel has the shape {}", name, toString(kernel.shape()));
  const Value y = b.matMul(x, flattenAt(kernel, 1));
  return splitHeads(bias ? y + b.reshape(bias, {-1}) : y, kernel.dim(1));
}

// Which keys each query sees, to broadcast against the scores [batch, heads, queries, keys].
Value allowedKeys(const LayerCall& call, Value scores) {
  Builder& b = call.b;
  Value allowed;
  for (const auto& [name, axis] : {std::pair{"query_mask", 3}, {"value_mask", 2}, {"key_mask", 2}}) {
    if (const Value mask = call.optional(name))
      narrowTo(allowed, b.unsqueeze(b.cast(mask, DType::Bool), {1, axis}));
  }
  if (const Value mask = call.optional("attention_mask"))
    narrowTo(allowed, b.cast(mask.rank() == 3 ? b.unsqueeze(mask, {1}) : mask, DType::Bool));
  if (call.node.flag("use_causal_mask", false)) narrowTo(allowed, notLater(scores));
  return allowed;
}

Masking maskingOfHeads(const LayerCall& call) {
  if (call.node.flag("softmax_robust_masking", false)) return Masking::ReplaceZero;
  const bool isFused = call.node.number("dropout") == 0 && !call.node.flag("return_attention_scores", false);
  if (isFused && call.release() >= Release{3, 7}) return Masking::Replace;
  return call.release() >= Release{3, 10} ? Masking::ReplaceZero : Masking::Add;
}

// The axes between the batch and the features attend together, as the pixels of an image do.
Value asSteps(Value x) {
  if (x.rank() < 3) malformed("it needs steps, but gets the shape {}", toString(x.shape()));
  return x.builder().reshape(x, {x.dim(0), product(x.shape(), 1, x.rank() - 1), x.dim(-1)});
}

Values attentionWithHeads(const LayerCall& call) {
  Builder& b = call.b;
  const NodeView& node = call.node;
  node.ignore({"num_heads", "key_dim", "value_dim", "output_shape", "head_dim", "num_query_heads",
               "num_key_value_heads", "use_gate", "return_attention_scores"});
  const Value query = call.autocast(call.optional("query")), value = call.autocast(call.optional("value"));
  const Value key = call.optional("key") ? call.autocast(call.optional("key")) : value;
  if (!call.isNone("attention_axes")) {
    Ints axes = node.ints("attention_axes");
    for (int64_t& axis : axes) axis = query.axis(axis);
    if (axes != axisRange(1, query.rank() - 1))
      unsupported("attention over just the axes {} is not implemented", toString(axes));
  }
  const Value queries = projectToHeads(call, "query", asSteps(query));
  const Value scores = attentionScores(queries, projectToHeads(call, "key", asSteps(key)),
                                       1 / std::sqrt(static_cast<double>(queries.dim(-1).value())));
  const Value allowed = allowedKeys(call, scores);
  if (allowed && query.rank() != 3) unsupported("a mask over several axes is not implemented");
  const Value weights = maskedSoftmax(scores, allowed, maskingOfHeads(call));
  Value mixed = mixValues(weights, projectToHeads(call, "value", asSteps(value)));
  if (call.optional("gate/kernel"))
    mixed = mixed * b.unary(UnaryKind::Sigmoid, projectToHeads(call, "gate", asSteps(query)));
  const Value kernel = call.weight("output/kernel"), bias = call.optionalWeight("output/bias");
  if (kernel.rank() < 3) malformed("its output kernel has the shape {}", toString(kernel.shape()));
  Dims shape(query.shape().begin(), query.shape().end() - 1), weightsShape = {weights.dim(0), weights.dim(1)};
  shape.insert(shape.end(), kernel.shape().begin() + 2, kernel.shape().end());
  for (const Value x : {query, key})
    weightsShape.insert(weightsShape.end(), x.shape().begin() + 1, x.shape().end() - 1);
  const Value y = b.reshape(b.matMul(joinHeads(mixed), flattenAt(kernel, 2)), shape);
  return {bias ? y + bias : y, b.reshape(weights, weightsShape)};
}

Value plainScores(const LayerCall& call, Value query, Value key) {
  Builder& b = call.b;
  const Value scale = call.optionalWeight("scale");
  const auto scaled = [&](Value x) { return scale ? x * scale : x; };
  const auto sum = [&](Value x) { return b.reduce(ReduceKind::Sum, x, {-1}, false); };
  const bool isAdditive = call.node.op() == "AdditiveAttention";
  if (call.node.text("score_mode", "dot") == "dot" && !isAdditive)
    return scaled(b.matMul(query, key, false, true));
  const Value pairs = b.unsqueeze(query, {-2}) + b.unsqueeze(key, {-3});
  if (isAdditive) return sum(scaled(b.unary(UnaryKind::Tanh, pairs)));
  return call.weight("concat_score_weight") * sum(b.unary(UnaryKind::Tanh, scaled(pairs)));
}

Values plainAttention(const LayerCall& call) {
  Builder& b = call.b;
  const Values inputs = call.inputs();
  if (inputs.size() != 2 && inputs.size() != 3) malformed("it takes two or three inputs");
  call.node.ignore({"return_attention_scores"});
  const Value scores = plainScores(call, inputs[0], inputs.back());
  Value allowed;
  if (const Value mask = call.optional("value_mask")) allowed = b.unsqueeze(b.cast(mask, DType::Bool), {-2});
  if (call.node.flag("use_causal_mask", false) || call.node.flag("causal", false))
    narrowTo(allowed, notLater(scores));
  const Value weights =
      maskedSoftmax(scores, allowed, call.release() >= Release{3, 16} ? Masking::ReplaceZero : Masking::Add);
  const Value y = b.matMul(weights, inputs[1]), mask = call.optional("query_mask");
  return {mask ? b.select(b.unsqueeze(b.cast(mask, DType::Bool), {-1}), y, b.scalarLike(y, 0)) : y, weights};
}

}  // namespace

void addAttentionRules(RuleTable& rules) {
  rules.add({"MultiHeadAttention", "GroupedQueryAttention"}, onCall(attentionWithHeads));
  rules.add({"Attention", "AdditiveAttention"}, onCall(plainAttention));
}

}  // namespace opscope::keras
