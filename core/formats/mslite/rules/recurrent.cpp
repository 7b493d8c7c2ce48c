#include "formats/lowering/layers/recurrent.h"

#include "formats/lowering/arrays/indexing.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

namespace opscope::mslite {
namespace {

int64_t directionCount(const NodeView& node) {
  return node.flag(spelled(node, "bidirectional", "bidirection")) ? 2 : 1;
}

// One direction's state out of [directions, batch, hidden].
Value stateOf(Builder& b, const NodeView& node, int input, int64_t direction) {
  const Value all = real(node, input);
  return b.pick(b.reshape(all, {directionCount(node), -1, all.dim(-1)}), 0, direction);
}

// The inputs of a layer that came from ONNX or TensorFlow: x, weights, recurrent weights, both biases, state.
RecurrentLayer separateWeights(Builder& b, const NodeView& node, int64_t direction) {
  const Values biases =
      b.splitEvenly(b.pick(b.reshape(real(node, 3), {directionCount(node), -1}), 0, direction), 0, 2);
  return {.inputWeights = b.pick(real(node, 1), 0, direction),
          .recurrentWeights = b.pick(real(node, 2), 0, direction),
          .inputBias = biases[0],
          .recurrentBias = biases[1],
          .initialHidden = stateOf(b, node, 4, direction),
          .reverse = direction == 1};
}

// An LSTM from MindSpore itself has x, hidden, cell and one flat tensor of weights. With one bias for each
// gate that holds all input weights, then all recurrent ones; with two it goes direction by direction. Any
// projections follow, and then the biases.
RecurrentLayer flatWeights(Builder& b, const NodeView& node, int64_t direction, Value& projection) {
  const Value flat = b.reshape(real(node, 3), {-1});
  const Dim directions = directionCount(node);
  const Dim inputs = node.input(0).dim(2);
  const Dim hidden = node.input(1).dim(-1);
  const Dim cells = node.input(2).dim(-1);
  const Dim rows = cells * 4;
  const Dim gateMatrices = directions * rows * (inputs + hidden);
  const Dim projected = node.integer("proj_size", 0) > 0 ? hidden * cells : Dim(0);
  const Dim matrices = gateMatrices + directions * projected;
  const int64_t biasCount = ((flat.size() - matrices) / (directions * rows)).value();
  if (biasCount < 0 || biasCount > 2 || flat.size().differsFrom(matrices + directions * rows * biasCount)) {
    unsupported("its {} weights are not those of a single layer", flat.size().toString());
  }
  const auto matrix = [&](Dim start, Dim columns) {
    return b.reshape(b.narrow(flat, 0, start * rows, rows * columns), {rows, columns});
  };
  const Dim inputStart = (biasCount == 2 ? inputs + hidden : inputs) * direction;
  const Dim recurrentStart = biasCount == 2 ? inputStart + inputs : directions * inputs + hidden * direction;
  RecurrentLayer layer{.inputWeights = matrix(inputStart, inputs),
                       .recurrentWeights = matrix(recurrentStart, hidden),
                       .initialHidden = stateOf(b, node, 1, direction),
                       .reverse = direction == 1};
  if (!projected.is(0))
    projection =
        b.reshape(b.narrow(flat, 0, gateMatrices + projected * direction, projected), {hidden, cells});
  const Dim biasStart = matrices + rows * biasCount * direction;
  if (biasCount > 0) layer.inputBias = b.narrow(flat, 0, biasStart, rows);
  if (biasCount > 1) layer.recurrentBias = b.narrow(flat, 0, biasStart + rows, rows);
  return layer;
}

// Zoneout keeps a share of the old states, but each step's output is the new hidden state as it is.
LstmResult lstmWithZoneout(Builder& b, Value x, RecurrentLayer layer, LstmOptions options, double keptHidden,
                           double keptCell) {
  const int64_t length = x.dim(0).value();
  Values outputs(length);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t time = layer.reverse ? length - 1 - i : i;
    const LstmResult step = lstm(b, b.narrow(x, 0, time, 1), layer, options);
    outputs[time] = step.sequence;
    layer.initialHidden = layer.initialHidden * keptHidden + step.lastHidden * (1 - keptHidden);
    options.initialCell = options.initialCell * keptCell + step.lastCell * (1 - keptCell);
  }
  return {{b.concat(outputs, 0), layer.initialHidden}, options.initialCell};
}

Values lowerLstm(Builder& b, const NodeView& node) {
  const bool flat = node.inputCount() == 4;
  const double keptHidden = node.number(spelled(node, "zoneout_hidden", "smooth"));
  const double keptCell = node.number(spelled(node, "zoneout_cell", "smooth"));
  const Value x = real(node, 0);
  Values sequences;
  Values hiddens;
  Values cells;
  for (int64_t direction = 0; direction < directionCount(node); ++direction) {
    LstmOptions options{.gateOrder = flat ? "ifco" : "iofc",
                        .initialCell = stateOf(b, node, flat ? 2 : 5, direction)};
    if (node.hasInput(6)) options.projectionWeights = b.pick(real(node, 6), 0, direction);
    const RecurrentLayer layer = flat ? flatWeights(b, node, direction, options.projectionWeights)
                                      : separateWeights(b, node, direction);
    const LstmResult result = (keptHidden == 0 && keptCell == 0) || !b.running()
                                  ? lstm(b, x, layer, options)
                                  : lstmWithZoneout(b, x, layer, options, keptHidden, keptCell);
    sequences.push_back(result.sequence);
    hiddens.push_back(result.lastHidden);
    cells.push_back(result.lastCell);
  }
  return {flat ? b.concat(sequences, 2) : b.stack(sequences, 1), b.stack(hiddens, 0), b.stack(cells, 0)};
}

Values lowerGru(Builder& b, const NodeView& node) {
  Values sequences;
  Values hiddens;
  for (int64_t direction = 0; direction < directionCount(node); ++direction) {
    const RecurrentResult result = gru(b, real(node, 0), separateWeights(b, node, direction), {});
    sequences.push_back(result.sequence);
    hiddens.push_back(result.lastHidden);
  }
  Value output = b.stack(sequences, 1);
  if (node.hasInput(5)) {
    // The runtime runs through the whole sequence, and only blanks what is past the length.
    const Value length = b.cast(b.reshape(node.input(5), {}), DType::Int64);
    output = b.select(b.compare(CompareKind::Less, positionsAlong(output, 0), length), output,
                      b.scalarLike(output, 0));
  }
  return {output, b.stack(hiddens, 0)};
}

}  // namespace

void addRecurrentRules(RuleTable& rules) {
  rules.add({"LSTM", "Lstm"}, onReals(lowerLstm));
  rules.add({"GRU", "Gru"}, onReals(lowerGru));
}

}  // namespace opscope::mslite
