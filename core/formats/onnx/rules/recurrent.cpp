#include "formats/lowering/layers/recurrent.h"

#include "formats/lowering/layers/activations.h"
#include "formats/lowering/quantized/quantized.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

using Activations = std::vector<RecurrentLayer::Activation>;

// Those of each direction in turn; empty ones stand for the defaults. An activation takes the next alpha or
// beta only if it has such a parameter.
Activations activationsOf(const NodeView& node, size_t count) {
  if (!node.has("activations")) {
    node.ignore({"activation_alpha", "activation_beta"});  // The usual ones have no parameters.
    return Activations(count);
  }
  const std::vector<std::string> names = node.texts("activations");
  if (names.size() < count) malformed("there are {} activations, but {} are needed", names.size(), count);
  const auto source = [&](std::string_view attribute) {
    return [values = node.has(attribute) ? node.numbers(attribute) : std::vector<double>(),
            used = size_t{0}](bool wanted) mutable {
      return wanted && used < values.size() ? std::optional(values[used++]) : std::nullopt;
    };
  };
  auto nextAlpha = source("activation_alpha");
  auto nextBeta = source("activation_beta");
  Activations activations;
  for (const std::string& name : names) {
    const int parameters = activationParameterCount(name);
    activations.emplace_back([name, alpha = nextAlpha(parameters > 0), beta = nextBeta(parameters > 1)](
                                 Value x) { return namedActivation(x, name, alpha, beta); });
  }
  return activations;
}

bool isQuantized(const NodeView& node) { return node.op() == "DynamicQuantizeLSTM"; }

Value roundedToEightBits(Value x) {
  const Values stored = quantizeDynamically(x.builder(), x);
  return dequantize(x.builder(), stored[0], LinearQuantization{stored[1], stored[2]});
}

// One direction's share of a node's inputs. A false Value for an input that is left out.
class Direction {
 public:
  Direction(Builder& b, const NodeView& node, int index) : b_(b), node_(node), index_(index) {}

  // Quantized matrices are stored transposed. Their scales and zero points are inputs 8 to 11.
  Value weights(int input) const {
    const Value stored = b_.pick(widened(node_.input(input)), 0, index_);
    if (!isQuantized(node_)) return stored;
    const LinearQuantization quantization{b_.pick(node_.input(6 + 2 * input), 0, index_),
                                          share(7 + 2 * input, 0)};
    return b_.transpose(dequantize(b_, stored, quantization), {1, 0});
  }
  Value state(int input) const { return share(input, node_.flag("layout", false) ? 1 : 0); }
  Values parts(int input, int count) const {
    return node_.hasInput(input) ? b_.splitEvenly(share(input, 0), 0, count) : Values(count);
  }

 private:
  Value share(int input, int axis) const {
    return node_.hasInput(input) ? b_.pick(widened(node_.input(input)), axis, index_) : Value();
  }

  Builder& b_;
  const NodeView& node_;
  int index_;
};

// Gives the sequence and the last states.
Values runDirection(Builder& b, const NodeView& node, Value x, const Direction& direction, bool reverse,
                    std::span<const RecurrentLayer::Activation> activations) {
  const Values biases = direction.parts(3, 2);
  RecurrentLayer layer{direction.weights(1),
                       direction.weights(2),
                       biases[0],
                       biases[1],
                       direction.state(5),
                       node.optionalInput(4),
                       reverse,
                       node.number("clip", 0),
                       activations[0],
                       activations[activations.size() > 1 ? 1 : 0]};
  if (isQuantized(node)) {
    x = roundedToEightBits(x);
    layer.adjustHidden = roundedToEightBits;
  }
  if (!node.op().ends_with("LSTM")) {
    const RecurrentResult result =
        node.op() == "RNN" ? simpleRnn(b, x, layer)
                           : gru(b, x, layer, {.resetAfter = node.flag("linear_before_reset", false)});
    return {result.sequence, result.lastHidden};
  }
  const Values peepholes = direction.parts(7, 3);
  const LstmResult result = lstm(b, x, layer,
                                 {.gateOrder = node.flag("input_forget") ? "io-c" : "iofc",
                                  .initialCell = direction.state(6),
                                  .inputPeephole = peepholes[0],
                                  .forgetPeephole = peepholes[2],
                                  .outputPeephole = peepholes[1],
                                  .cellActivation = activations[2]});
  return {result.sequence, result.lastHidden, result.lastCell};
}

Values recurrent(Builder& b, const NodeView& node, size_t activationCount) {
  const std::string way = node.text("direction", "forward");
  if (way != "forward" && way != "reverse" && way != "bidirectional")
    malformed("there is no direction {}", inQuotes(way));
  const int directions = way == "bidirectional" ? 2 : 1;
  if (node.input(1).dim(0).differsFrom(directions))
    malformed("the weights are not for {} directions", directions);
  const bool batchFirst = node.flag("layout", false);
  const Value x = widened(batchFirst ? b.moveAxis(node.input(0), 0, 1) : node.input(0));
  const Activations activations = activationsOf(node, directions * activationCount);
  std::vector<Values> results;
  results.reserve(directions);
  for (int i = 0; i < directions; ++i) {
    results.push_back(runDirection(b, node, x, Direction(b, node, i), i == 1 || way == "reverse",
                                   std::span(activations).subspan(i * activationCount, activationCount)));
  }
  Values outputs;
  for (size_t k = 0; k < results[0].size(); ++k) {
    Values parts;
    for (const Values& result : results) parts.push_back(result[k]);
    const Value joined = b.cast(b.stack(parts, -3), node.input(0).dtype());
    outputs.push_back(batchFirst ? b.moveAxis(joined, -2, 0) : joined);
  }
  return outputs;
}

}  // namespace

void addRecurrent(RuleTable& rules) {
  rules.add("RNN", [](Builder& b, const NodeView& node) { return recurrent(b, node, 1); });
  rules.add("GRU", [](Builder& b, const NodeView& node) { return recurrent(b, node, 2); });
  rules.add("LSTM", [](Builder& b, const NodeView& node) { return recurrent(b, node, 3); });
  rules.add(contribDomain, "DynamicQuantizeLSTM",
            [](Builder& b, const NodeView& node) { return recurrent(b, node, 3); });
}

}  // namespace opscope::onnx
