#include "formats/tflite/rules/integer_lstm.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"

namespace opscope::tflite {
namespace {

constexpr double gateScale = 1.0 / 4096;  // Of what goes into a gate's activation.
constexpr double one = 32768;             // In what comes out of it.

// The 16-bit values of a step are held in float64, where their products are exact.
Value saturated(Value x) {
  Builder& b = x.builder();
  return b.clamp(b.unary(UnaryKind::RoundAway, x), INT16_MIN, INT16_MAX);
}

Value activated(UnaryKind kind, Value real) { return saturated(real.builder().unary(kind, real) * one); }

class Gate {
 public:
  Gate(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs, int gate)
      : weights_(quantizedInput(node, inputs.recurrentWeights(gate))),
        fromInput_(fixedMatMul(
            b, {x, node.inputInfo(0).quantization}, quantizedInput(node, inputs.inputWeights(gate)),
            node.optionalInput(inputs.bias(gate)), false, true, {DType::Int16, {.scales = {gateScale}}})) {}

  Value at(Builder& b, int64_t time, const Quantized& hidden, UnaryKind activation) const {
    const Value products =
        b.matMul(centered(b, hidden, DType::Int16), centered(b, weights_, DType::Int16), false, true);
    const Value sum = b.cast(b.pick(fromInput_, 0, time), DType::Int32) +
                      multiplyFixed(b, products, {weights_.scale() * hidden.scale() / gateScale});
    return activated(activation, saturated(b.cast(sum, DType::Float64)) * gateScale);
  }

 private:
  Quantized weights_;
  Value fromInput_;
};

}  // namespace

LstmResult integerLstm(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs) {
  if (x.dtype() != DType::Int8 || !node.has("hidden_scale") || node.hasInput(inputs.peephole(2)) ||
      node.hasInput(inputs.projectionWeights()) || node.hasInput(inputs.normScales + 1)) {
    unsupported("an integer LSTM runs only on int8, without peepholes, a projection or layer normalization");
  }
  const Dims shape = {x.dim(1), node.input(inputs.recurrentWeights(1)).dim(1)};
  if (!b.running()) {
    const auto like = [&](int input) { return b.unknown(node.input(input).type()); };
    return {{b.unknown({DType::Int8, Dims{x.dim(0), shape[0], shape[1]}}), like(inputs.state)},
            like(inputs.state + 1)};
  }
  const int64_t steps = x.dim(0).value();
  if (steps > limits::loopIterations)
    overLimit("the sequence has {} steps; the limit is {}", steps, limits::loopIterations);

  std::optional<Gate> inputGate;
  if (node.hasInput(inputs.inputWeights(0))) inputGate.emplace(b, node, x, inputs, 0);
  const Gate forgetGate(b, node, x, inputs, 1);
  const Gate cellGate(b, node, x, inputs, 2);
  const Gate outputGate(b, node, x, inputs, 3);
  const double cellScale = quantizedInput(node, inputs.state + 1).scale();
  const double cellClip = std::trunc(node.number("cell_clip") / cellScale);
  const QuantizedResult hiddenResult{DType::Int8,
                                     {{node.number("hidden_scale")}, {node.integer("hidden_zero_point")}}};

  Quantized hidden{b.reshape(node.input(inputs.state), shape), node.inputInfo(inputs.state).quantization};
  Value cell = b.cast(b.reshape(node.input(inputs.state + 1), shape), DType::Float64);
  Values sequence;
  for (int64_t time = 0; time < steps; ++time) {
    const Value forget = forgetGate.at(b, time, hidden, UnaryKind::Sigmoid);
    const Value admit = inputGate ? inputGate->at(b, time, hidden, UnaryKind::Sigmoid) : (one - 1) - forget;
    const Value candidate = cellGate.at(b, time, hidden, UnaryKind::Tanh);
    cell = saturated(saturated(forget * cell / one) + saturated(admit * candidate / (one * one * cellScale)));
    if (cellClip > 0) cell = b.clamp(cell, -cellClip, cellClip);
    const Value product =
        outputGate.at(b, time, hidden, UnaryKind::Sigmoid) * activated(UnaryKind::Tanh, cell * cellScale);
    const Value rescaled =
        multiplyFixed(b, b.cast(product, DType::Int32), {1 / (one * one * hiddenResult.scale())});
    hidden.stored = storeCentered(b, rescaled, hiddenResult);
    sequence.push_back(hidden.stored);
  }
  return {{b.stack(sequence, 0), hidden.stored}, b.cast(cell, DType::Int16)};
}

}  // namespace opscope::tflite
