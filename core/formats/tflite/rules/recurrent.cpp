#include "formats/tflite/rules/integer_lstm.h"
#include "formats/tflite/rules/rules.h"

// Layers that keep their state in variable tensors among their inputs.
namespace opscope::tflite {
namespace {

RecurrentLayer::Activation activationOf(const NodeView& node) {
  const std::string name = node.text("fused_activation_function");
  if (name == "TANH") return [](Value x) { return x.builder().unary(UnaryKind::Tanh, x); };
  return [&node](Value x) { return finish(node, x); };
}

void keepState(const NodeView& node, int input, Value state) {
  const Value handle = node.rawInput(input);
  if (node.isVariable(handle)) node.assign(handle, state.builder().reshape(state, node.input(input).shape()));
}

// Between the operator's order of axes and [time, batch, features].
Value swapIfBatchMajor(const NodeView& node, Value x) {
  return node.flag("time_major", true) ? x : x.builder().transpose(x, {1, 0, 2});
}

// What a layer's matrix products see of their float operands.
RecurrentLayer::Activation roundingOf(const NodeView& node, int weights) {
  if (!isDynamicRange(node, 0, weights)) return [](Value x) { return x; };
  return [&node](Value x) { return roundedToBytes(x, {-1}, node.flag("asymmetric_quantize_inputs")); };
}

Value optionalWeights(const NodeView& node, int input, Value x) {
  return node.hasInput(input) ? realWeights(node, input, x) : Value();
}

// The tensors of all gates from input `first` on, one after another.
Value allGates(const NodeView& node, int first, int firstGate, Value x) {
  Values parts;
  for (int gate = firstGate; gate < 4; ++gate) parts.push_back(realWeights(node, first + gate, x));
  return x.builder().concat(parts, 0);
}

LstmResult floatLstm(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs, bool reverse) {
  const int firstGate = node.hasInput(inputs.inputWeights(0)) ? 0 : 1;
  const bool normalized = inputs.normScales >= 0 && node.hasInput(inputs.normScales + 1);
  const RecurrentLayer layer{.inputWeights = allGates(node, inputs.inputWeights(0), firstGate, x),
                             .recurrentWeights = allGates(node, inputs.recurrentWeights(0), firstGate, x),
                             .inputBias = normalized ? Value() : allGates(node, inputs.bias(0), firstGate, x),
                             .initialHidden = b.reshape(node.input(inputs.state), {x.dim(1), -1}),
                             .reverse = reverse,
                             .candidateActivation = activationOf(node),
                             .adjustHidden = roundingOf(node, inputs.inputWeights(1))};
  LstmOptions options{.gateOrder = std::string("ifco").substr(firstGate),
                      .initialCell = b.reshape(node.input(inputs.state + 1), {x.dim(1), -1}),
                      .inputPeephole = optionalWeights(node, inputs.peephole(0), x),
                      .forgetPeephole = optionalWeights(node, inputs.peephole(1), x),
                      .outputPeephole = optionalWeights(node, inputs.peephole(2), x),
                      .cellClip = node.number("cell_clip"),
                      .projectionWeights = optionalWeights(node, inputs.projectionWeights(), x),
                      .projectionBias = node.optionalInput(inputs.projectionBias()),
                      .projectionClip = node.number("proj_clip"),
                      .cellActivation = layer.candidateActivation};
  if (normalized) {
    options.adjustGate = [&](char name, Value sum) {
      const auto gate = static_cast<int>(std::string_view("ifco").find(name));
      return b.normalize(sum, -1, 1e-8) * node.input(inputs.normScales + gate) +
             node.input(inputs.bias(gate));
    };
  }
  return lstm(b, layer.adjustHidden(x), layer, options);
}

// x and the result are [time, batch, features].
Value runLstm(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs, bool reverse = false) {
  if (node.flag("diagonal_recurrent_tensors", false))
    unsupported("diagonal recurrent weights are not supported");
  // The integer kernel always applies tanh, and has no projection here.
  if (isInteger(x.dtype())) node.ignore({"fused_activation_function", "proj_clip"});
  const LstmResult result =
      isInteger(x.dtype()) ? integerLstm(b, node, x, inputs) : floatLstm(b, node, x, inputs, reverse);
  keepState(node, inputs.state, result.lastHidden);
  keepState(node, inputs.state + 1, result.lastCell);
  return result.sequence;
}

// The weights, recurrent weights, bias and state are the inputs from `first` on.
Value runRnn(Builder& b, const NodeView& node, Value x, int first, bool reverse = false) {
  const RecurrentLayer layer{.inputWeights = realWeights(node, first, x),
                             .recurrentWeights = realWeights(node, first + 1, x),
                             .inputBias = node.input(first + 2),
                             .initialHidden = node.input(first + 3),
                             .reverse = reverse,
                             .candidateActivation = activationOf(node),
                             .adjustHidden = roundingOf(node, first)};
  const RecurrentResult result = simpleRnn(b, layer.adjustHidden(x), layer);
  keepState(node, first + 3, result.lastHidden);
  return result.sequence;
}

// For an input that is one step or a whole sequence.
Values runOneWay(Builder& b, const NodeView& node, const std::function<Value(Value)>& run) {
  const Value x = node.input(0);
  if (x.rank() == 2) return {b.squeeze(run(b.unsqueeze(x, {0})), {0})};
  return {swapIfBatchMajor(node, run(swapIfBatchMajor(node, x)))};
}

Values lowerLstm(Builder& b, const NodeView& node) {
  if (node.text("kernel_type", "FULL") != "FULL") unsupported("only the full LSTM kernel is supported");
  return runOneWay(b, node, [&](Value x) { return runLstm(b, node, x, {}); });
}

Values lowerRnn(Builder& b, const NodeView& node) {
  return runOneWay(b, node, [&](Value x) { return runRnn(b, node, x, 1); });
}

// An auxiliary input that has no weights of its own is the backward layer's input.
Values runBothWays(Builder& b, const NodeView& node, int auxiliary,
                   const std::function<Value(Value, bool)>& run) {
  const auto isGiven = [&](int input) { return node.hasInput(input) && !node.input(input).size().is(0); };
  for (int input = auxiliary + 1; input < node.inputCount(); ++input) {
    if (isGiven(input)) unsupported("weights for an auxiliary input are not supported");
  }
  const auto direction = [&](int input, bool reverse) {
    return swapIfBatchMajor(node, run(swapIfBatchMajor(node, node.input(input)), reverse));
  };
  Values results = {direction(0, false), direction(isGiven(auxiliary) ? auxiliary : 0, true)};
  if (node.flag("merge_outputs")) return {b.concat(results, -1)};
  return results;
}

Values lowerBidirectionalLstm(Builder& b, const NodeView& node) {
  return runBothWays(b, node, 39, [&](Value x, bool reverse) {
    return runLstm(b, node, x, reverse ? LstmInputs{18, 37, -1} : LstmInputs{1, 35, -1}, reverse);
  });
}

Values lowerBidirectionalRnn(Builder& b, const NodeView& node) {
  return runBothWays(b, node, 9,
                     [&](Value x, bool reverse) { return runRnn(b, node, x, reverse ? 5 : 1, reverse); });
}

// Each filter keeps its latest features, and weighs them over time. A unit sums `rank` filters.
Values lowerSvdf(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value state = node.input(4);
  const Dim filters = node.input(2).dim(0);
  const Dim memory = node.input(2).dim(1);
  const auto remember = [&](Value features) {
    const Value older = b.narrow(b.reshape(state, {x.dim(0), filters, memory}), 2, 1, memory - 1);
    const Value history = b.concat({older, b.unsqueeze(features, {2})}, 2);
    keepState(node, 4, history);
    return history;
  };
  const auto units = [&](Value weighted) {
    const Value sums = b.reduce(
        ReduceKind::Sum, b.reshape(weighted, {x.dim(0), -1, memory * node.integer("rank")}), {2}, false);
    return node.hasInput(3) ? sums + node.input(3) : sums;
  };
  if (!isQuantized(node, 0)) {
    const Value features = b.matMul(roundingOf(node, 1)(x), realWeights(node, 1, x), false, true);
    return {activationOf(node)(units(remember(features) * realWeights(node, 2, x)))};
  }
  // The integer kernel leaves the activation to the range of its output.
  node.ignore({"fused_activation_function"});
  const QuantizedResult result{outputType(node), node.outputInfo(0).quantization};
  const QuantizedResult stateType{state.dtype(), node.inputInfo(4).quantization};
  const Quantized timeWeights = quantizedInput(node, 2);
  const auto rescaled = [&](Value sums, double scale, const QuantizedResult& to) {
    return storeCentered(b, multiplyFixed(b, sums, {inFloat(inFloat(scale) / to.scale())}), to);
  };
  const Quantized input = quantizedInput(node, 0);
  const Quantized weights = quantizedInput(node, 1);
  const Value products =
      b.matMul(centered(b, input, DType::Int16), centered(b, weights, DType::Int16), false, true);
  const Value features = rescaled(products, input.scale() * weights.scale(), stateType);
  const Value sums =
      units(centered(b, {remember(features), stateType.quantization}) * centered(b, timeWeights));
  return {rescaled(sums, stateType.scale() * timeWeights.scale(), result)};
}

}  // namespace

void addRecurrentRules(RuleTable& rules) {
  rules.add({"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"}, lowerLstm);
  rules.add("BIDIRECTIONAL_SEQUENCE_LSTM", lowerBidirectionalLstm);
  rules.add({"RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"}, lowerRnn);
  rules.add("BIDIRECTIONAL_SEQUENCE_RNN", lowerBidirectionalRnn);
  rules.add("SVDF", lowerSvdf);
}

}  // namespace opscope::tflite
