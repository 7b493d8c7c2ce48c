#include "formats/lowering/recurrent.h"

#include "formats/lowering/activations.h"
#include "formats/tensorflow/rules/families.h"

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

}  // namespace

void addRecurrentRules(RuleTable& rules) {
  addRule(rules, {"BlockLSTM", "BlockLSTMV2"}, lowerBlockLstm);
  addRule(rules, {"LSTMBlockCell"}, lowerLstmCell);
  addRule(rules, {"GRUBlockCell"}, lowerGruCell);
}

}  // namespace opscope::tensorflow
