#include "formats/lowering/layers/recurrent.h"

#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// Stacks of recurrent layers, and single cells.
namespace opscope::pt2 {
namespace {

bool isLstm(const Operator& op) { return op.name().starts_with("lstm"); }

// The state comes as a list for an LSTM.
Values initialState(const Operator& op) {
  Values state = isLstm(op) ? op.tensors("hx") : Values{op.tensor("hx")};
  if (state.size() != (isLstm(op) ? 2 : 1)) malformed("it has {} initial states", state.size());
  return state;
}

LstmResult runLayer(const Operator& op, Value x, RecurrentLayer layer, Value cell, Value projection) {
  if (isLstm(op)) return lstm(op.b, x, layer, {.initialCell = cell, .projectionWeights = projection});
  if (op.name().starts_with("gru")) return {gru(op.b, x, layer, {.gateOrder = "rzh", .resetAfter = true})};
  if (op.name().starts_with("rnn_relu")) layer.candidateActivation = relu;
  return {simpleRnn(op.b, x, layer)};
}

Values runStack(const Operator& op) {
  Builder& b = op.b;
  const bool drops = op.number("dropout") > 0;
  if (op.flag("train") && drops)
    unsupported("dropout between its layers is not implemented; export after eval()");
  const Values state = initialState(op);
  const Values parameters = op.tensors("params");
  const int64_t directions = op.flag("bidirectional") ? 2 : 1;
  const int64_t count = (op.size("num_layers") * directions).value();
  const int64_t own = op.flag("has_biases") ? 4 : 2;
  const int64_t each = count < 1 ? 0 : std::ssize(parameters) / count;  // One more with a projection.
  if (each < own || each > own + 1 || each * count != std::ssize(parameters))
    malformed("{} parameters do not fit its layers", parameters.size());

  Value x = op.flag("batch_first") ? b.transpose(op.self(), {1, 0, 2}) : op.self();
  Values sequences;
  Values hidden;
  Values cells;
  for (int64_t i = 0; i < count; ++i) {
    const auto parameter = [&](int64_t index, bool isThere) {
      return isThere ? parameters[i * each + index] : Value();
    };
    const RecurrentLayer layer{.inputWeights = parameter(0, true),
                               .recurrentWeights = parameter(1, true),
                               .inputBias = parameter(2, own == 4),
                               .recurrentBias = parameter(3, own == 4),
                               .initialHidden = b.pick(state[0], 0, i),
                               .reverse = i % directions == 1};
    const LstmResult result =
        runLayer(op, x, layer, isLstm(op) ? b.pick(state[1], 0, i) : Value(), parameter(own, each > own));
    sequences.push_back(result.sequence);
    hidden.push_back(result.lastHidden);
    cells.push_back(result.lastCell);
    if (std::ssize(sequences) == directions) x = b.concat(std::exchange(sequences, {}), 2);
  }
  return {op.flag("batch_first") ? b.transpose(x, {1, 0, 2}) : x, b.stack(hidden, 0),
          isLstm(op) ? b.stack(cells, 0) : Value()};
}

Values runCell(const Operator& op) {
  const Values state = initialState(op);
  const RecurrentLayer layer{.inputWeights = op.tensor("w_ih"),
                             .recurrentWeights = op.tensor("w_hh"),
                             .inputBias = op.optionalTensor("b_ih"),
                             .recurrentBias = op.optionalTensor("b_hh"),
                             .initialHidden = state[0]};
  const LstmResult result =
      runLayer(op, op.b.unsqueeze(op.self(), {0}), layer, isLstm(op) ? state[1] : Value(), {});
  return {result.lastHidden, result.lastCell};
}

}  // namespace

void addRecurrent(const AtenRules& rules) {
  rules.add({"lstm", "gru", "rnn_tanh", "rnn_relu"}, runStack);
  rules.add({"lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"}, runCell);
}

}  // namespace opscope::pt2
