#include "formats/lowering/layers/recurrent.h"

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {
namespace {

// The inputs from `first` on are the cell, the hidden state, the weights, three peepholes and the bias.
// Gives the seven outputs that the block ops share, each [time, batch, hidden].
Values blockLstm(Builder& b, const NodeView& node, Value x, int first) {
  const Values weights = b.split(b.transpose(inputOfRank(node, first + 2, 2), {1, 0}), 1,
                                 {x.dim(2), node.input(first + 1).dim(1)});
  RecurrentLayer layer;
  layer.inputWeights = weights[0];
  layer.recurrentWeights = weights[1];
  layer.inputBias = node.input(first + 6);
  layer.initialHidden = node.input(first + 1);

  const bool secondVersion = node.op() == "BlockLSTMV2";
  LstmOptions options;
  options.gateOrder = secondVersion ? "ifco" : "icfo";
  options.forgetBias = secondVersion ? 0 : node.number("forget_bias");
  options.cellClip = node.number("cell_clip");
  options.initialCell = node.input(first);
  options.keepInternals = true;
  node.ignoreInputs({first + 3, first + 4, first + 5});
  if (node.flag("use_peephole")) {
    options.inputPeephole = node.input(first + 3);
    options.forgetPeephole = node.input(first + 4);
    options.outputPeephole = node.input(first + 5);
  }
  const LstmResult result = lstm(b, x, layer, options);
  const LstmInternals& inner = result.internals;
  return {inner.inputGate, inner.cell,          inner.forgetGate, inner.outputGate,
          inner.candidate, inner.activatedCell, result.sequence};
}

// Steps from the first input's count on are not run, and give zeros.
Values lowerBlockLstm(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 1, 3);
  node.ignoreInputs({0});  // It does not bear on the shapes.
  if (!b.running()) return blockLstm(b, node, x, 2);
  const Dim steps = dimOf(node.input(0));
  Values results = blockLstm(b, node, b.narrow(x, 0, 0, steps), 2);
  for (Value& result : results) result = b.pad(result, {0, 0, 0}, {x.dim(0) - steps, 0, 0});
  return results;
}

Values lowerLstmCell(Builder& b, const NodeView& node) {
  Values results = blockLstm(b, node, b.unsqueeze(inputOfRank(node, 0, 2), {0}), 1);
  for (Value& result : results) result = b.squeeze(result, {0});
  return results;
}

Values lowerGruCell(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 0, 2);
  const Value hidden = inputOfRank(node, 1, 2);
  const Values gates =
      b.splitEvenly(sigmoid(b.matMul(b.concat({x, hidden}, 1), node.input(2)) + node.input(4)), 1, 2);
  const Value reset = gates[0];
  const Value update = gates[1];
  const Value candidate =
      b.unary(UnaryKind::Tanh, b.matMul(b.concat({x, hidden * reset}, 1), node.input(3)) + node.input(5));
  return {reset, update, candidate, update * (hidden - candidate) + candidate};
}

// The best class of each step, without blanks and perhaps repeats, as a sparse tensor [batch, longest].
Values lowerGreedyDecoder(Builder& b, const NodeView& node) {
  const Value scores = b.transpose(inputOfRank(node, 0, 3), {1, 0, 2});
  const Value best = b.argReduce(true, scores, 2, false);
  const Value inside = b.compare(CompareKind::Less, positionsAlong(best, 1),
                                 alongAxis(b.cast(node.input(1), DType::Int64), best, 0));
  const int64_t given = node.integer("blank_index");
  const Value blank = b.fromDim(given < 0 ? scores.dim(2) + given : given);
  Value kept = b.binary(BinaryKind::And, inside, b.compare(CompareKind::NotEqual, best, blank));
  if (node.flag("merge_repeated")) {
    const Value previous = b.pad(best, {0, 1}, {0, -1}, PadMode::Constant, blank);
    kept = b.binary(BinaryKind::And, kept, b.compare(CompareKind::NotEqual, best, previous));
  }
  const Value places = b.nonZero(kept);
  const Value lengths = b.cumulative(ReduceKind::Sum, b.cast(kept, DType::Int64), 1, false, false);
  const Value chosen =
      b.select(inside, b.reduce(ReduceKind::Max, scores, {2}, false), b.scalarLike(scores, 0));
  return {b.stack({b.pick(places, 1, 0), b.gatherND(lengths, places) - 1.0}, 1), b.gatherND(best, places),
          b.stack({b.fromDim(scores.dim(0)), relu(b.reduceAll(ReduceKind::Max, lengths))}, 0),
          -b.reduce(ReduceKind::Sum, chosen, {1}, true)};
}

}  // namespace

void addRecurrentRules(RuleTable& rules) {
  rules.add({"BlockLSTM", "BlockLSTMV2"}, lowerBlockLstm);
  rules.add("LSTMBlockCell", lowerLstmCell);
  rules.add("GRUBlockCell", lowerGruCell);
  rules.add("CTCGreedyDecoder", lowerGreedyDecoder);
}

}  // namespace opscope::tensorflow
