#include "formats/lowering/layers/attention.h"

#include <cmath>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

namespace opscope::pt2 {
namespace {

// The axes before the last three broadcast, and become one.
Value asHeads(Value x, const Dims& batch) {
  Builder& b = x.builder();
  x = b.unsqueeze(x, axisRange(0, std::max<int64_t>(std::ssize(batch), 1) + 3 - x.rank()));
  if (batch.size() <= 1) return x;
  Dims shape = batch;
  shape.insert(shape.end(), x.shape().end() - 3, x.shape().end());
  return b.reshape(b.broadcast(x, shape), {product(batch), x.dim(-3), x.dim(-2), x.dim(-1)});
}

// A mask of truths is added as 0 and minus infinity, so a NaN under it still spreads.
Value maskAsBias(const Operator& op, DType dtype) {
  const Value mask = op.tensor("attn_mask");
  return mask.dtype() == DType::Bool ? masked(op.b.scalar(dtype, 0), mask)
                                     : op.b.cast(op.asResult(mask), dtype);
}

Value attend(const Operator& op) {
  Builder& b = op.b;
  op.ignore("enable_gqa");
  if (op.number("dropout_p") != 0)
    unsupported("dropout inside attention is not implemented; export after eval()");
  const Value query = op.operand("query", op.resultType());
  const Value key = op.operand("key", op.resultType());
  const Value value = op.operand("value", op.resultType());
  const Dims all =
      broadcastShapes(Dims(query.shape().begin(), query.shape().end() - std::min(query.rank(), 3)),
                      Dims(key.shape().begin(), key.shape().end() - std::min(key.rank(), 3)));
  const double scale =
      op.has("scale") ? op.number("scale") : 1 / std::sqrt(static_cast<double>(query.dim(-1).value()));
  if (scale == 0) unsupported("a scale of 0 is not implemented");
  Value scores = attentionScores(asHeads(query, all), asHeads(key, all), scale);
  if (op.flag("is_causal"))
    scores = masked(scores,
                    b.compare(CompareKind::LessEqual, positionsAlong(scores, 3), positionsAlong(scores, 2)));
  const Value bias = op.has("attn_mask") ? asHeads(maskAsBias(op, scores.dtype()), all) : Value();
  Value mixed = mixValues(b.softmax(bias ? scores + bias : scores, -1), asHeads(value, all));
  // A query that may see no key gives zeros.
  if (bias)
    mixed = b.select(isInf(b.reduce(ReduceKind::Max, bias, {-1}, true), false, true), b.scalarLike(mixed, 0),
                     mixed);
  Dims shape = all;
  shape.insert(shape.end(), mixed.shape().end() - std::min(std::max(query.rank(), key.rank()), 3),
               mixed.shape().end());
  return op.asResult(b.reshape(mixed, shape));
}

}  // namespace

void addAttention(const AtenRules& rules) {
  rules.add({"scaled_dot_product_attention", "_scaled_dot_product_flash_attention_for_cpu"}, attend);
}

}  // namespace opscope::pt2
