#include "formats/tflite/rules/integer_lstm.h"

#include <algorithm>
#include <cmath>

#include "formats/lowering/control/scan_rows.h"
#include "formats/lowering/quantized/fixed_functions.h"

namespace opscope::tflite {
namespace {

constexpr int gateIntegerBits = 3;  // Of what goes into a gate's activation.
constexpr double one = 32768;       // In what comes out of it.

// The 16-bit values of a step are held in float64, where their products are exact.
Value saturated(Value x) {
  Builder& b = x.builder();
  return b.clamp(b.unary(UnaryKind::RoundAway, x), INT16_MIN, INT16_MAX);
}

// An activation's result for each int16 value.
class Activation {
 public:
  Activation(Builder& b, Value (Fractions::*function)(Value, int) const, int integerBits)
      : table_(b.cast((q15.*function)(b.iota(DType::Int64, 1 << 16) + INT16_MIN, integerBits),
                      DType::Float64)) {}

  Value operator()(Value x) const {
    return x.builder().gather(table_, x.builder().cast(x - INT16_MIN, DType::Int64), 0);
  }

 private:
  Value table_;
};

// The product of x and transposed weights, in the scale of a gate. TFLite works the factor out in float32.
Value weighed(Builder& b, const Quantized& x, const Quantized& weights, Value bias) {
  const Value sum = b.matMul(centered(b, x, DType::Int16), centered(b, weights, DType::Int16), false, true);
  const double factor = std::ldexp(static_cast<float>(weights.scale() * x.scale()), 15 - gateIntegerBits);
  return b.cast(multiplyFixed(b, bias ? sum + bias : sum, {factor}), DType::Float64);
}

class Gate {
 public:
  Gate(Builder& b, const NodeView& node, Value x, const LstmInputs& inputs, int gate)
      : weights_(quantizedInput(node, inputs.recurrentWeights(gate))),
        fromInput_(saturated(weighed(b, {x, node.inputInfo(0).quantization},
                                     quantizedInput(node, inputs.inputWeights(gate)),
                                     node.optionalInput(inputs.bias(gate))))) {}

  Value fromInput() const { return fromInput_; }
  // Before its activation, for one row of `fromInput`.
  Value at(Builder& b, Value row, const Quantized& hidden) const {
    return saturated(row + weighed(b, hidden, weights_, {}));
  }

 private:
  Quantized weights_;
  Value fromInput_;
};

// The cell state is a Qm.n number of 16 bits; this is its m.
int integerBitsOf(double cellScale) {
  const double bits = std::log2(cellScale) + 15;
  if (!(std::abs(bits - std::round(bits)) < 1e-3 && bits > -0.5 && bits < 6.5))
    unsupported("the scale of the cell state is {}, not a power of two from 2^-15 to 2^-9", cellScale);
  return static_cast<int>(std::lround(bits));
}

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
  if (x.dim(0).is(0)) malformed("the sequence has no steps");

  std::optional<Gate> inputGate;
  if (node.hasInput(inputs.inputWeights(0))) inputGate.emplace(b, node, x, inputs, 0);
  const Gate forgetGate(b, node, x, inputs, 1);
  const Gate cellGate(b, node, x, inputs, 2);
  const Gate outputGate(b, node, x, inputs, 3);
  const double cellScale = quantizedInput(node, inputs.state + 1).scale();
  const int cellBits = integerBitsOf(cellScale);
  const double cellClip = std::trunc(static_cast<float>(node.number("cell_clip") / cellScale));
  const Activation sigmoid(b, &Fractions::sigmoid, gateIntegerBits);
  const Activation tanh(b, &Fractions::tanh, gateIntegerBits);
  const Activation cellTanh = cellBits == gateIntegerBits ? tanh : Activation(b, &Fractions::tanh, cellBits);
  const QuantizedResult hiddenResult{DType::Int8,
                                     {{node.number("hidden_scale")}, {node.integer("hidden_zero_point")}}};

  const Values first = {b.reshape(node.input(inputs.state), shape),
                        b.cast(b.reshape(node.input(inputs.state + 1), shape), DType::Float64)};
  Values sequences = {forgetGate.fromInput(), cellGate.fromInput(), outputGate.fromInput()};
  if (inputGate) sequences.push_back(inputGate->fromInput());
  const ScannedRows scanned = scanRows(b, sequences, first, false, [&](const Values& rows, const Values& old) {
    const Quantized hidden{old[0], node.inputInfo(inputs.state).quantization};
    const Value forget = sigmoid(forgetGate.at(b, rows[0], hidden));
    const Value admit = inputGate ? sigmoid(inputGate->at(b, rows[3], hidden)) : (one - 1) - forget;
    const Value candidate = tanh(cellGate.at(b, rows[1], hidden));
    Value cell =
        saturated(saturated(forget * old[1] / one) + saturated(admit * candidate / std::ldexp(one, cellBits)));
    if (cellClip > 0) cell = b.clamp(cell, -cellClip, cellClip);
    const Value product = sigmoid(outputGate.at(b, rows[2], hidden)) * cellTanh(cell);
    const Value rescaled = multiplyFixed(b, b.cast(product, DType::Int32),
                                         {static_cast<float>(1 / (one * one * hiddenResult.scale()))});
    const Value stored = storeCentered(b, rescaled, hiddenResult);
    return Values{stored, cell, stored};
  });
  return {{scanned.stacks[0], scanned.state[0]}, b.cast(scanned.state[1], DType::Int16)};
}

}  // namespace opscope::tflite
