#include "engine/builder/program_writer.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/attention.h"
#include "formats/onnx/rules/rules.h"

// The attention ops that ONNX Runtime's optimizer and model builder write.
namespace opscope::onnx {
namespace {

struct Heads {
  Value query;
  Value key;
  Value value;
};

// Which keys count, from a mask of lengths [batch], of ends and then starts [2 * batch], or of flags
// [batch, keys] or [batch, queries, keys].
Value keysInUse(Builder& b, Value mask, Value scores) {
  if (mask.rank() == 2 || mask.rank() == 3) {
    return b.unsqueeze(b.compare(CompareKind::Greater, mask, 0.0), axisRange(1, 5 - mask.rank()));
  }
  const Dim batch = scores.dim(0);
  if (mask.rank() != 1 || (mask.dim(0).differsFrom(batch) && mask.dim(0).differsFrom(batch * 2))) {
    unsupported("a mask of shape {} is not implemented", toString(mask.shape()));
  }
  const auto before = [&](Dim first) {
    const Value bounds = b.cast(b.narrow(mask, 0, first, batch), DType::Int64);
    return b.compare(CompareKind::Less, positionsAlong(scores, 3), b.unsqueeze(bounds, {1, 2, 3}));
  };
  if (!mask.dim(0).differsFrom(batch)) return before(0);
  return b.binary(BinaryKind::And, before(0), b.unary(UnaryKind::Not, before(batch)));
}

// The keys and values include `past` earlier steps. A masked key is not left out but gets a large penalty.
Value attend(Builder& b, const NodeView& node, const Heads& heads, Dim past, Value mask, Value bias) {
  Value scores = attentionScores(heads.query, heads.key, node.number("scale", 0));
  if (bias) scores = scores + widened(bias);
  const double penalty = node.number("mask_filter_value", -10000);
  if (mask) scores = b.select(keysInUse(b, mask, scores), scores, scores + penalty);
  if (const Dim queries = heads.query.dim(2); node.flag("unidirectional") && !queries.is(1)) {
    Value allowed = b.compare(CompareKind::GreaterEqual, keyDistances(scores, b.fromDim(past)), 0.0);
    if (scores.dim(3).differsFrom(past + queries)) {
      node.note("it has not as many new keys as queries; as in ONNX Runtime, the last query sees every key");
      const Value isLast = b.compare(CompareKind::Equal, positionsAlong(scores, 2), b.fromDim(queries - 1));
      allowed = b.binary(BinaryKind::Or, allowed, isLast);
    }
    scores = masked(scores, allowed);
  }
  return joinHeads(b.cast(mixValues(b.softmax(scores, -1), heads.value), heads.query.dtype()));
}

// `projected` holds queries, keys and values side by side; `past` and the second result stack keys and
// values.
Values selfAttention(Builder& b, const NodeView& node, Value projected, Value mask, Value past, Value bias) {
  node.ignore({"rotary_embedding_dim"});  // It counts only with do_rotary, which is not read.
  const Dims sizes =
      node.has("qkv_hidden_sizes") ? toDims(node.ints("qkv_hidden_sizes")) : Dims(3, projected.dim(-1) / 3);
  if (sizes.size() != 3) malformed("qkv_hidden_sizes needs 3 entries");
  const Values parts = b.split(projected, -1, sizes);
  const int64_t count = positiveInteger(node, "num_heads");
  Heads heads{splitHeads(parts[0], count), splitHeads(parts[1], count), splitHeads(parts[2], count)};
  if (past) {
    heads.key = b.concat({b.pick(past, 0, 0), heads.key}, 2);
    heads.value = b.concat({b.pick(past, 0, 1), heads.value}, 2);
  }
  const Value y = attend(b, node, heads, past ? past.dim(3) : 0, mask, bias);
  return {y, node.outputCount() > 1 ? b.stack({heads.key, heads.value}, 0) : Value()};
}

Values fusedAttention(Builder& b, const NodeView& node) {
  const Value projected = plusInput(b.matMul(node.input(0), node.input(1)), node, 2);
  return selfAttention(b, node, projected, node.optionalInput(3), node.optionalInput(4),
                       node.optionalInput(5));
}

Values quantizedAttention(Builder& b, const NodeView& node) {
  const Value sums =
      integerMatMul(node.input(0), node.optionalInput(6), node.input(1), node.optionalInput(7));
  const Value real = b.cast(sums, DType::Float32) * (widened(node.input(3)) * widened(node.input(4)));
  const Value projected = b.cast(plusInput(real, node, 2), node.input(2).dtype());
  return selfAttention(b, node, projected, node.optionalInput(5), node.optionalInput(8), {});
}

// Queries, keys and values come apart, or packed as [batch, steps, heads, 3 or 2, size]. Keys and values
// that come as heads have had their bias already.
Heads separateHeads(Builder& b, const NodeView& node) {
  const int64_t count = positiveInteger(node, "num_heads");
  const auto unpacked = [&](int input, int part) {
    const Value x = b.pick(node.input(input), 3, part);
    return b.reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)});
  };
  Values parts;
  if (node.input(0).rank() == 5) {
    parts = {unpacked(0, 0), unpacked(0, 1), unpacked(0, 2)};
  } else if (node.input(1).rank() == 5) {
    parts = {node.input(0), unpacked(1, 0), unpacked(1, 1)};
  } else {
    parts = {node.input(0), node.input(1), node.input(2)};
  }
  const Dim hidden = parts[0].dim(2);
  const Values biases = node.hasInput(3) ? b.split(node.input(3), 0, {hidden, hidden, -1}) : Values(3);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].rank() == 3) parts[i] = splitHeads(biases[i] ? parts[i] + biases[i] : parts[i], count);
  }
  return {parts[0], parts[1], parts[2]};
}

Values multiHeadAttention(Builder& b, const NodeView& node) {
  Heads heads = separateHeads(b, node);
  const Dim past = node.hasInput(6) ? node.input(6).dim(2) : 0;
  if (node.hasInput(6)) {
    heads.key = b.concat({node.input(6), heads.key}, 2);
    heads.value = b.concat({node.input(7), heads.value}, 2);
  }
  return {attend(b, node, heads, past, node.optionalInput(4), node.optionalInput(5)), heads.key, heads.value};
}

Value contribRotaryEmbedding(Builder& b, const NodeView& node) {
  node.ignore({"scale"});  // So does ONNX Runtime.
  const Value x = node.input(0);
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  const Dim pairs = rotated > 0 ? rotated / 2 : node.input(2).dim(1);
  const Dim count = node.integer("num_heads", 0) > 0 ? node.integer("num_heads") : x.dim(-1) / (pairs * 2);
  const Value y =
      rotateAt(x.rank() == 3 ? splitHeads(x, count) : x, node.input(1), b.narrow(node.input(2), 1, 0, pairs),
               b.narrow(node.input(3), 1, 0, pairs), node.flag("interleaved", false));
  return x.rank() == 3 ? joinHeads(y) : y;
}

Heads groupedHeads(Builder& b, const NodeView& node) {
  const int64_t queries = positiveInteger(node, "num_heads");
  const int64_t shared = positiveInteger(node, "kv_num_heads");
  if (node.hasInput(1)) {
    return {splitHeads(node.input(0), queries), splitHeads(node.input(1), shared),
            splitHeads(node.input(2), shared)};
  }
  const Values parts = b.split(splitHeads(node.input(0), queries + 2 * shared), 1, {queries, shared, shared});
  return {parts[0], parts[1], parts[2]};
}

// A cache of `length` steps: each batch entry's past up to its offset, then the new steps, then zeros.
Value extendedCache(Builder& b, Value past, Value fresh, Value offsets, Dim length) {
  const Dims shape = {fresh.dim(0), fresh.dim(1), length, fresh.dim(3)};
  for (const int axis : {0, 1, 3}) {
    if (past && past.dim(axis).differsFrom(shape[axis]))
      malformed("the past {} does not fit the new heads {}", toString(past.shape()), toString(fresh.shape()));
  }
  if (!b.running()) return b.unknown({fresh.dtype(), shape});
  const Value starts = b.reshape(offsets, {-1, 1, 1, 1});
  Value cache = b.full(fresh.dtype(), shape, 0);
  if (past) {
    const Value padded = b.pad(past, Dims(4, 0), {0, 0, length - past.dim(2), 0});
    cache = b.select(b.compare(CompareKind::Less, positionsAlong(cache, 2), starts), padded, cache);
  }
  return b.scatterElements(cache, b.broadcast(starts + positionsAlong(fresh, 2), fresh.shape()), fresh, 2,
                           ScatterKind::Replace);
}

// A sink is one more logit for each head, which takes probability but has no value.
Value softmaxWithSinks(Builder& b, const NodeView& node, Value scores) {
  if (node.integer("smooth_softmax") != 1 && !node.hasInput(11)) return b.softmax(scores, -1);
  const Value sinks =
      node.hasInput(11) ? b.unsqueeze(widened(node.input(11)), {1, 2}) : b.scalarLike(scores, 0);
  const Value column = b.broadcast(sinks, {scores.dim(0), scores.dim(1), scores.dim(2), 1});
  return b.narrow(b.softmax(b.concat({scores, column}, 3), -1), 3, 0, scores.dim(3));
}

// [batch, steps]
Value stepPositions(Builder& b, const NodeView& node, Value offsets, Dim steps, bool isFirstPrompt) {
  const Value counted = offsets + b.iota(DType::Int64, steps);
  if (!node.hasInput(9)) return counted;
  const Value given = b.cast(node.input(9), DType::Int64);
  if (!isFirstPrompt || !b.running()) return given;
  const Value positions = counted + b.narrow(b.reshape(given, {-1}), 0, 0, 1);
  if (b.integer(b.reduceAll(ReduceKind::Max, b.compare(CompareKind::NotEqual, positions, given))) != 0)
    node.note(
        "as in ONNX Runtime, a first prompt counts on from the first of position_ids, and ignores the rest");
  return positions;
}

// A query sees the real keys up to its own, within the window.
Value keysInReach(Builder& b, const NodeView& node, Value scores, Value offsets, Value lengths) {
  const Value distances = keyDistances(scores, offsets);
  const Value isReal = b.compare(CompareKind::Less, positionsAlong(scores, 3), b.unsqueeze(lengths, {2, 3}));
  const Value seen = b.binary(BinaryKind::And, isReal, b.compare(CompareKind::GreaterEqual, distances, 0.0));
  const int64_t window = node.integer("local_window_size");
  if (window < 0) return seen;
  if (b.running() && b.integer(b.reduceAll(ReduceKind::Min, lengths)) < scores.dim(2).value())
    node.note("ONNX Runtime's kernels place the window of a padding query differently; real queries agree");
  return b.binary(BinaryKind::And, seen, b.compare(CompareKind::Less, distances, b.fromDim(window)));
}

Dim lengthIn(Builder& b, Value x) { return x.size().is(1) ? b.dims(x)[0] : Dim::unknown(); }

Values groupQueryAttention(Builder& b, const NodeView& node) {
  // Said here, so that it is known without a run.
  for (int input = 12; input < node.inputCount(); ++input) {
    if (node.hasInput(input)) unsupported("input {} is not implemented", input);
  }
  for (const char* name : {"sliding_window_cache", "kv_cache_bit_width"}) {
    if (node.flag(name, false)) unsupported("the attribute {} is not implemented", inQuotes(name));
  }
  // These bear only on inputs and outputs that are not implemented.
  node.ignore({"q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon", "qk_output"});
  if (!node.flag("causal")) unsupported("attention that is not causal is not implemented");
  Heads heads = groupedHeads(b, node);
  const Dim steps = heads.query.dim(2);
  const Dim total = b.running() ? b.integer(node.input(6)) : lengthIn(b, node.input(6));
  const Value lengths = b.cast(b.reshape(node.input(5), {heads.query.dim(0), 1}), DType::Int64) + 1.0;
  // A first prompt starts at 0, whatever padding its entries end in.
  const Value offsets = total.sameAs(steps) ? lengths * 0.0 : lengths - b.fromDim(steps);
  if (node.flag("do_rotary", false)) {
    const Value positions = stepPositions(b, node, offsets, steps, total.sameAs(steps));
    for (Value* part : {&heads.query, &heads.key}) {
      *part =
          rotateAt(*part, positions, node.input(7), node.input(8), node.flag("rotary_interleaved", false));
    }
  } else {
    node.ignore({"rotary_interleaved"});
    node.ignoreInputs({7, 8, 9});
  }
  const Dim room = node.hasInput(3) ? node.input(3).dim(2) : 0;
  b.writer().expectEqual(total, room + steps);
  const Dim length = (total - room).atLeast(0) ? total : (room - total).atLeast(0) ? room : Dim::unknown();
  const Value key = extendedCache(b, node.optionalInput(3), heads.key, offsets, length);
  const Value value = extendedCache(b, node.optionalInput(4), heads.value, offsets, length);

  Value scores = attentionScores(heads.query, b.narrow(key, 2, 0, total), node.number("scale", 0));
  scores = softCapped(scores, node.number("softcap", 0));
  if (node.hasInput(10)) scores = scores + b.narrow(widened(node.input(10)), 3, 0, total);
  const Value seen = keysInReach(b, node, scores, offsets, lengths);
  // A padding query whose window holds no real key gives zeros, not NaN.
  const Value probabilities =
      b.select(seen, softmaxWithSinks(b, node, masked(scores, seen)), b.scalarLike(scores, 0));
  const Value y = mixValues(probabilities, b.narrow(value, 2, 0, total));
  return {joinHeads(b.cast(y, heads.query.dtype())), key, value};
}

}  // namespace

void addContribAttention(RuleTable& rules) {
  rules.add(contribDomain, "Attention", fusedAttention);
  rules.add(contribDomain, "QAttention", quantizedAttention);
  rules.add(contribDomain, "MultiHeadAttention", multiHeadAttention);
  rules.add(contribDomain, "GroupQueryAttention", groupQueryAttention);
  rules.add(contribDomain, "RotaryEmbedding", contribRotaryEmbedding);
}

}  // namespace opscope::onnx
