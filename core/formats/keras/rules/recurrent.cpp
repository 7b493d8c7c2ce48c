#include "formats/lowering/layers/recurrent.h"

#include "base/text.h"
#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/indexing.h"

namespace opscope::keras {
namespace {

// A cell's class, and what the names of its options and of its weights start with.
struct CellPlace {
  std::string kind;
  std::string options;
  std::string weights;

  size_t stateCount() const { return kind.starts_with("LSTM") ? 2 : 1; }
};

std::vector<CellPlace> cellsOf(const LayerCall& call, const CellPlace& layer) {
  if (layer.kind != "RNN") return {layer};
  const std::string kind = call.node.text(layer.options + "cell");
  if (kind != "StackedRNNCells") return {{kind, layer.options + "cell.", layer.weights}};
  call.node.ignore({layer.options + "cell.dtype"});
  std::vector<CellPlace> cells;
  for (std::string option;
       call.node.has(option = fmt::format("{}cell.cells.{}", layer.options, cells.size()));)
    cells.push_back(
        {call.node.text(option), option + ".", fmt::format("{}{}/", layer.weights, cells.size())});
  return cells;
}

void requireSamePolicy(const LayerCall& call, const std::string& options) {
  if (call.node.has(options + "dtype") && call.computeType(options + "dtype") != call.computeType())
    unsupported("a layer inside it has another dtype policy");
}

// Gives the sequence, then the last states.
Values runCell(const LayerCall& call, const CellPlace& cell, Value x, Value lengths,
               std::span<const Value> states) {
  Builder& b = call.b;
  const std::string kind = cell.kind.substr(0, cell.kind.rfind("Cell"));
  if (kind != "LSTM" && kind != "GRU" && kind != "SimpleRNN")
    unsupported("the cell {} is not implemented", inQuotes(cell.kind));
  requireSamePolicy(call, cell.options);
  RecurrentLayer layer{
      .inputWeights = b.transpose(call.weight(cell.weights + "kernel"), {1, 0}),
      .recurrentWeights = b.transpose(call.weight(cell.weights + "recurrent_kernel"), {1, 0}),
      .inputBias = call.optionalWeight(cell.weights + "bias"),
      .initialHidden = states[0],
      .lengths = lengths,
      .candidateActivation = activationOf(call, cell.options + "activation")};
  if (kind == "SimpleRNN") {
    const RecurrentResult result = simpleRnn(b, x, layer);
    return {result.sequence, result.lastHidden};
  }
  layer.gateActivation = activationOf(call, cell.options + "recurrent_activation");
  if (kind == "LSTM") {
    const LstmResult result =
        lstm(b, x, layer, {.initialCell = states[1], .cellActivation = layer.candidateActivation});
    return {result.sequence, result.lastHidden, result.lastCell};
  }
  const bool resetAfter = call.node.flag(cell.options + "reset_after", false);
  if (resetAfter && layer.inputBias) {
    layer.recurrentBias = b.pick(layer.inputBias, 0, 1);
    layer.inputBias = b.pick(layer.inputBias, 0, 0);
  }
  const RecurrentResult result = gru(b, x, layer, {.resetAfter = resetAfter});
  return {result.sequence, result.lastHidden};
}

// Of x [time, batch, features], the steps that `times` [time, batch] names.
Value stepsAt(Value x, Value times) {
  Builder& b = x.builder();
  return b.gatherElements(x, b.broadcast(b.unsqueeze(times, {2}), x.shape()), 0);
}

// One direction. Gives the sequence [batch, time, units] in the order of its steps, or just the last step,
// and then the states. A mask may have holes, so the steps that it keeps are moved to the front, and a masked
// step then repeats the output before it.
Values runDirection(const LayerCall& call, const CellPlace& layer, Values states, bool backwards,
                    bool zeroesMasked) {
  Builder& b = call.b;
  const auto inStepOrder = [&](Value x) { return b.moveAxis(backwards ? reverseAxes(x, {1}) : x, 1, 0); };
  Value x = inStepOrder(call.realInput()), mask = call.optional("mask"), lengths, seen;
  if (mask) {
    if (mask.rank() != 2) unsupported("a mask of the shape {} is not implemented", toString(mask.shape()));
    mask = inStepOrder(b.cast(mask, DType::Bool));
    const Value times = positionsAlong(mask, 0), kept = b.cast(mask, DType::Int64);
    x = stepsAt(x, b.argSort(b.select(mask, times, times + b.fromDim(x.dim(0))), 0, false, x.dim(0)));
    lengths = b.reduce(ReduceKind::Sum, kept, {0}, false);
    seen = b.cumulative(ReduceKind::Sum, kept, 0, false, false);
  }
  const std::vector<CellPlace> cells = cellsOf(call, layer);
  size_t stateCount = 0;
  for (const CellPlace& cell : cells) stateCount += cell.stateCount();
  if (!states.empty() && states.size() != stateCount)
    malformed("it has {} states, but gets {}", stateCount, states.size());
  states.resize(stateCount);
  Values results = {{}};
  for (const CellPlace& cell : cells) {
    const Values ran = runCell(call, cell, x, lengths, std::span(states).subspan(results.size() - 1));
    x = ran[0];
    results.insert(results.end(), ran.begin() + 1, ran.end());
  }
  if (mask) {
    const Value hasOutput = zeroesMasked ? mask : b.compare(CompareKind::Greater, seen, 0);
    x = b.select(b.unsqueeze(hasOutput, {2}), stepsAt(x, b.binary(BinaryKind::Max, seen - 1, 0)),
                 b.scalarLike(x, 0));
  }
  if (call.node.flag(layer.options + "stateful", false))
    call.node.note("a stateful layer starts from zeros, as it does after loading");
  requireSamePolicy(call, layer.options);
  results[0] =
      call.node.flag(layer.options + "return_sequences", false) ? b.moveAxis(x, 0, 1) : b.pick(x, 0, -1);
  if (!call.node.flag(layer.options + "return_state", false)) results.resize(1);
  return results;
}

Values initialStates(const LayerCall& call) {
  Values states = call.all("initial_state");
  for (Value& state : states) state = call.b.cast(state, call.computeType());
  if (call.node.integer("num_constants", 0) != 0) unsupported("constants are not implemented");
  return states;
}

Values recurrentLayer(const LayerCall& call) {
  return runDirection(call, {call.node.op()}, initialStates(call), call.node.flag("go_backwards"),
                      call.node.flag("zero_output_for_mask", false));
}

Values bidirectional(const LayerCall& call) {
  const NodeView& node = call.node;
  // Keras 2 leaves out a backward layer that mirrors the forward one.
  const std::string other = node.has("backward_layer") ? "backward_layer" : "layer";
  const bool givesSequences = node.flag("layer.return_sequences"), reversed = node.flag("layer.go_backwards");
  node.ignore(
      {"layer.zero_output_for_mask", "backward_layer.zero_output_for_mask", "backward_layer.go_backwards"});
  const Values states = initialStates(call);
  const auto half = states.begin() + std::ssize(states) / 2;
  Values results = runDirection(call, {node.text("layer"), "layer.", "forward/"}, {states.begin(), half},
                                reversed, givesSequences);
  const Values backward = runDirection(call, {node.text(other), other + ".", "backward/"},
                                       {half, states.end()}, !reversed, givesSequences);
  results.insert(results.end(), backward.begin() + 1, backward.end());
  const Value x = results[0], y = givesSequences ? reverseAxes(backward[0], {1}) : backward[0];
  const std::string mode = node.text("merge_mode");
  if (mode == "None") {
    results.insert(results.begin() + 1, y);
  } else if (mode == "concat") {
    results[0] = call.b.concat({x, y}, -1);
  } else if (mode == "sum" || mode == "ave" || mode == "mul") {
    results[0] = mode == "sum" ? x + y : mode == "ave" ? (x + y) / 2 : x * y;
  } else {
    unsupported("the merge mode {} is not implemented", inQuotes(mode));
  }
  return results;
}

}  // namespace

void addRecurrentRules(RuleTable& rules) {
  rules.add({"LSTM", "GRU", "SimpleRNN", "RNN"}, onCall(recurrentLayer));
  rules.add("Bidirectional", onCall(bidirectional));
}

}  // namespace opscope::keras
