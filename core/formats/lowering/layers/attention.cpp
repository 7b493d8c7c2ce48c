#include "formats/lowering/layers/attention.h"

#include <cmath>

#include "base/error.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"

namespace opscope {
namespace {

// Multiplies each group of heads by the one head that it shares, without copying that.
Value multiplyHeads(Value heads, Value shared, bool transposeShared) {
  Builder& b = heads.builder();
  if (heads.rank() != 4 || shared.rank() != 4) malformed("attention heads need 4 axes");
  // A number of heads that is not known need not be that of the shared ones.
  if (!heads.dim(1).isUnknown() && heads.dim(1) == shared.dim(1))
    return b.matMul(heads, shared, false, transposeShared);
  const Dim rows = heads.dim(1) / shared.dim(1) * heads.dim(2);
  const Value product = b.matMul(b.reshape(heads, {heads.dim(0), shared.dim(1), rows, heads.dim(3)}), shared,
                                 false, transposeShared);
  return b.reshape(product, {heads.dim(0), heads.dim(1), heads.dim(2), product.dim(3)});
}

}  // namespace

Value splitHeads(Value x, Dim heads) {
  Builder& b = x.builder();
  return b.transpose(b.reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Value joinHeads(Value x) {
  Builder& b = x.builder();
  return b.reshape(b.transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value attentionScores(Value query, Value key, double scale) {
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(query.dim(-1).value()));
  return multiplyHeads(widened(query), widened(key), true) * scale;
}

Value softCapped(Value scores, double cap) {
  return cap > 0 ? scores.builder().unary(UnaryKind::Tanh, scores / cap) * cap : scores;
}

Value keyDistances(Value scores, Value offset) {
  return scores.builder().reshape(offset, {offset.size(), 1, 1, 1}) + positionsAlong(scores, 2) -
         positionsAlong(scores, 3);
}

Value masked(Value scores, Value allowed) {
  Builder& b = scores.builder();
  return b.select(allowed, scores, b.scalarLike(scores, -INFINITY));
}

Value mixValues(Value probabilities, Value value) {
  return multiplyHeads(probabilities, value.builder().cast(value, probabilities.dtype()), false);
}

Value rotatePairs(Value heads, Value cos, Value sin, bool interleaved) {
  Builder& b = heads.builder();
  const Dim pairs = cos.dim(-1);
  const Value c = b.unsqueeze(widened(cos), {1});
  const Value s = b.unsqueeze(widened(sin), {1});
  return computeWide(heads, [&](Value x) {
    const Value front = b.narrow(x, 3, 0, pairs * 2);
    const int64_t pairAxis = interleaved ? 4 : 3;
    const Value paired =
        b.reshape(front, {x.dim(0), x.dim(1), x.dim(2), interleaved ? pairs : 2, interleaved ? 2 : pairs});
    const Value first = b.pick(paired, pairAxis, 0);
    const Value second = b.pick(paired, pairAxis, 1);
    const Value turned = b.stack({first * c - second * s, first * s + second * c}, pairAxis);
    return b.concat({b.reshape(turned, front.shape()), b.slice(x, 3, {pairs * 2})}, 3);
  });
}

Value rotateAt(Value heads, Value positions, Value cos, Value sin, bool interleaved) {
  Builder& b = heads.builder();
  positions = b.cast(positions, DType::Int64);
  if (positions.rank() < 2) positions = b.reshape(positions, {1, 1}) + b.iota(DType::Int64, heads.dim(2));
  return rotatePairs(heads, b.gather(cos, positions, 0, 0, false), b.gather(sin, positions, 0, 0, false),
                     interleaved);
}

}  // namespace opscope
