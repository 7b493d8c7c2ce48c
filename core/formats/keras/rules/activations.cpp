#include "formats/lowering/layers/activations.h"

#include <cmath>

#include "base/text.h"
#include "formats/keras/layer_kinds.h"
#include "formats/keras/rules/rules.h"

namespace opscope::keras {
namespace {

using Formula = Value (*)(Value);

template <UnaryKind Kind>
Value primitive(Value x) {
  return x.builder().unary(Kind, x);
}

Formula findActivation(const std::string& name, const Release& release) {
  static const std::map<std::string, Formula> common = {
      {"linear", [](Value x) { return x; }},
      {"relu", relu},
      {"relu6", relu6},
      {"sigmoid", sigmoid},
      {"mish", mish},
      {"softsign", softsign},
      {"tanh", primitive<UnaryKind::Tanh>},
      {"softplus", primitive<UnaryKind::Softplus>},
      {"exponential", primitive<UnaryKind::Exp>},
      {"elu", [](Value x) { return elu(x); }},
      {"selu", [](Value x) { return selu(x); }},
      {"gelu", [](Value x) { return gelu(x, false); }},
      {"silu", [](Value x) { return swish(x); }},
      {"swish", [](Value x) { return swish(x); }},
      {"leaky_relu", [](Value x) { return leakyRelu(x, 0.2); }},
      {"softmax", [](Value x) { return x.builder().softmax(x, -1); }},
      {"log_softmax", [](Value x) { return x.builder().softmax(x, -1, true); }}};
  static const std::map<std::string, Formula> ofKeras2 = {
      {"hard_sigmoid", [](Value x) { return hardSigmoid(x, 0.2); }}};
  static const std::map<std::string, Formula> ofKeras3 = {
      {"hard_silu", hardSwish},
      {"hard_swish", hardSwish},
      {"log_sigmoid", logSigmoid},
      {"hard_sigmoid", [](Value x) { return hardSigmoid(x); }},
      {"celu", [](Value x) { return celu(x); }},
      {"hard_tanh", [](Value x) { return x.builder().clamp(x, -1, 1); }},
      {"hard_shrink", [](Value x) { return shrink(x, 0.5, 0); }},
      {"soft_shrink", [](Value x) { return shrink(x, 0.5, 0.5); }},
      {"tanh_shrink", [](Value x) { return x - primitive<UnaryKind::Tanh>(x); }}};
  for (const auto* table : {&common, release[0] < 3 ? &ofKeras2 : &ofKeras3}) {
    if (table->contains(name)) return table->at(name);
  }
  return nullptr;
}

// The options of a layer that serves as an activation have a prefix.
std::function<Value(Value)> reluOf(const LayerCall& call, const std::string& prefix) {
  const double slope = call.node.number(prefix + "negative_slope", 0),
               threshold = call.node.number(prefix + "threshold", 0);
  const double most = call.node.number(prefix + "max_value", INFINITY);
  return [=](Value x) {
    const Value above =
        x.builder().clamp(threshold != 0 ? thresholdedRelu(x, threshold) : relu(x), -INFINITY, most);
    return slope != 0 ? above - relu(threshold - x) * slope : above;
  };
}

std::function<Value(Value)> leakyReluOf(const LayerCall& call, const std::string& prefix) {
  const double slope =
      call.node.number(prefix + (call.node.has(prefix + "alpha") ? "alpha" : "negative_slope"));
  return [=](Value x) { return leakyRelu(x, slope); };
}

Value softmaxLayer(const LayerCall& call) {
  Builder& b = call.b;
  const Value x = call.realInput();
  const Ints axes = call.node.ints("axis");
  if (axes.size() == 1) return b.softmax(x, axes[0]);
  return computeWide(x, [&](Value wide) {
    const Value powers = b.unary(UnaryKind::Exp, wide - b.reduce(ReduceKind::Max, wide, axes, true));
    return powers / b.reduce(ReduceKind::Sum, powers, axes, true);
  });
}

}  // namespace

std::function<Value(Value)> activationOf(const LayerCall& call, const std::string& option) {
  const std::string name = call.isNone(option) ? "linear" : call.node.text(option);
  if (isOneOf(name, {"ReLU", "LeakyReLU"})) {
    if (call.computeType(option + ".dtype") != call.computeType())
      unsupported("its activation has another dtype policy");
    return (name == "ReLU" ? reluOf : leakyReluOf)(call, option + ".");
  }
  const Formula formula = findActivation(name, call.release());
  if (formula == nullptr) unsupported("the activation {} is not implemented", inQuotes(name));
  return formula;
}

Value biased(const LayerCall& call, Value x) {
  const Value bias = call.optionalWeight("bias");
  return bias ? x + bias : x;
}

void addActivationRules(RuleTable& rules) {
  rules.add("Activation", onCall([](const LayerCall& call) { return activationOf(call)(call.input()); }));
  rules.add("ReLU", onCall([](const LayerCall& call) { return reluOf(call, "")(call.input()); }));
  rules.add("LeakyReLU", onCall([](const LayerCall& call) { return leakyReluOf(call, "")(call.input()); }));
  rules.add("ELU",
            onCall([](const LayerCall& call) { return elu(call.input(), call.node.number("alpha")); }));
  rules.add("ThresholdedReLU", onCall([](const LayerCall& call) {
              return thresholdedRelu(call.input(), call.node.number("theta"));
            }));
  rules.add("PReLU", onCall([](const LayerCall& call) {
              call.node.ignore({"shared_axes"});
              return prelu(call.realInput(), call.weight("alpha"));
            }));
  rules.add("Softmax", onCall(softmaxLayer));
}

}  // namespace opscope::keras
