#include "formats/lowering/layers/activations.h"

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

struct Activation {
  std::string_view name;
  int parameters;
  double alpha;  // Defaults.
  double beta;
  Value (*apply)(Value x, double alpha, double beta);
};

Value tanhOf(Value x) { return x.builder().unary(UnaryKind::Tanh, x); }
Value softplusOf(Value x) { return x.builder().unary(UnaryKind::Softplus, x); }

// For ops that ONNX defines as 0 wherever their comparisons fail.
Value nanAsZero(Value x) { return x.builder().select(isNan(x), x.builder().scalarLike(x, 0), x); }

const Activation& findActivation(std::string_view name) {
  static constexpr Activation activations[] = {
      {"relu", 0, 0, 0, [](Value x, double, double) { return relu(x); }},
      {"sigmoid", 0, 0, 0, [](Value x, double, double) { return sigmoid(x); }},
      {"tanh", 0, 0, 0, [](Value x, double, double) { return tanhOf(x); }},
      {"softplus", 0, 0, 0, [](Value x, double, double) { return softplusOf(x); }},
      {"softsign", 0, 0, 0, [](Value x, double, double) { return softsign(x); }},
      {"hardswish", 0, 0, 0, [](Value x, double, double) { return hardSwish(x); }},
      {"mish", 0, 0, 0, [](Value x, double, double) { return mish(x); }},
      {"leakyrelu", 1, 0.01, 0, [](Value x, double alpha, double) { return leakyRelu(x, alpha); }},
      {"thresholdedrelu", 1, 1, 0,
       [](Value x, double alpha, double) { return nanAsZero(thresholdedRelu(x, alpha)); }},
      {"elu", 1, 1, 0, [](Value x, double alpha, double) { return elu(x, alpha); }},
      {"celu", 1, 1, 0, [](Value x, double alpha, double) { return celu(x, alpha); }},
      {"swish", 1, 1, 0, [](Value x, double alpha, double) { return swish(x, alpha); }},
      {"hardsigmoid", 2, 0.2, 0.5, hardSigmoid},
      {"clip", 2, 0, 0, [](Value x, double low, double high) { return x.builder().clamp(x, low, high); }},
      {"affine", 2, 1, 0, [](Value x, double alpha, double beta) { return x * alpha + beta; }},
      {"scaledtanh", 2, 1, 1, [](Value x, double alpha, double beta) { return tanhOf(x * beta) * alpha; }},
      {"parametricsoftplus", 2, 1, 1,
       [](Value x, double alpha, double beta) { return softplusOf(x * beta) * alpha; }},
  };
  for (const Activation& activation : activations) {
    if (activation.name == lowerCase(name)) return activation;
  }
  unsupported("the activation {} is not implemented", inQuotes(name));
}

Value activationOp(Builder&, const NodeView& node) {
  const Activation& activation = findActivation(node.op());
  return activation.apply(node.input(0), node.number("alpha", activation.alpha),
                          node.number("beta", activation.beta));
}

// A bound that is left out is a finite limit: float32's at first, and later that of the type. For float16,
// ONNX Runtime and ONNX's reference still use float32's in set 11.
Value clip(Builder& b, const NodeView& node) {
  Value x = node.input(0);
  const auto apply = [&](BinaryKind kind, std::string_view attribute, int input, double limit) {
    if (node.hasInput(input)) {
      x = b.binary(kind, x, b.reshape(node.input(input), {}));
    } else if (isFloat(x.dtype())) {
      x = b.binary(kind, x, node.number(attribute, limit));
    }
  };
  const DType limits = node.version() < (x.dtype() == DType::Float16 ? 12 : 11) ? DType::Float32 : x.dtype();
  apply(BinaryKind::Max, "min", 1, lowestValue(limits));
  apply(BinaryKind::Min, "max", 2, highestValue(limits));
  return x;
}

Value parametricRelu(Builder&, const NodeView& node) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  // Before set 7 a vector had one slope for each channel.
  const bool perChannel = node.version() < 7 && slope.rank() == 1 && x.rank() > 2 && !slope.size().is(1);
  return prelu(x, perChannel ? alongAxis(slope, x, 1) : slope);
}

bool approximatesGelu(const NodeView& node) {
  return choice<bool>(node, "approximate", {{"none", false}, {"tanh", true}});
}

// Before set 13 these ops treat all axes from `axis` on as one.
template <class Along>
Value overVersionedAxis(Value x, int64_t axis, int64_t version, const Along& along) {
  const int first = x.axis(axis);
  if (version >= 13 || first == x.rank() - 1) return along(x, first);
  Builder& b = x.builder();
  const Value rows = b.reshape(x, {product(x.shape(), 0, first), product(x.shape(), first, x.rank())});
  return b.reshape(along(rows, 1), x.shape());
}

Value hardmax(Builder& b, const NodeView& node) {
  return overVersionedAxis(node.input(0), node.integer("axis"), node.version(), [&](Value x, int axis) {
    return b.cast(b.compare(CompareKind::Equal, positionsAlong(x, axis), b.argReduce(true, x, axis, true)),
                  x.dtype());
  });
}

void addContribActivations(RuleTable& rules) {
  rules.add(contribDomain, "Gelu", [](Builder&, const NodeView& node) { return gelu(node.input(0), false); });
  rules.add(contribDomain, "BiasGelu",
            [](Builder&, const NodeView& node) { return gelu(node.input(0) + node.input(1), false); });
  rules.add(contribDomain, "FastGelu",
            [](Builder&, const NodeView& node) { return gelu(plusInput(node.input(0), node, 1), true); });
  rules.add(contribDomain, "QuickGelu",
            [](Builder&, const NodeView& node) { return swish(node.input(0), node.number("alpha")); });
  rules.add(contribDomain, "BiasSplitGelu", [](Builder& b, const NodeView& node) {
    const Values halves = b.splitEvenly(node.input(0) + node.input(1), -1, 2);
    return halves[0] * gelu(halves[1], false);
  });
}

}  // namespace

Value namedActivation(Value x, std::string_view name, std::optional<double> alpha,
                      std::optional<double> beta) {
  const Activation& activation = findActivation(name);
  return activation.apply(x, alpha.value_or(activation.alpha), beta.value_or(activation.beta));
}

int activationParameterCount(std::string_view name) { return findActivation(name).parameters; }

Value versionedSoftmax(Value x, int64_t axis, int64_t version, bool logarithm) {
  return overVersionedAxis(
      x, axis, version, [&](Value rows, int along) { return x.builder().softmax(rows, along, logarithm); });
}

void addActivations(RuleTable& rules) {
  rules.add({"Softsign", "HardSwish", "Mish", "LeakyRelu", "ThresholdedRelu", "Elu", "Celu", "Swish",
             "HardSigmoid", "Affine", "ScaledTanh", "ParametricSoftplus"},
            activationOp);
  rules.add("Clip", clip);
  rules.add("PRelu", parametricRelu);
  rules.add("Selu", [](Builder&, const NodeView& node) {
    return selu(node.input(0), node.number("alpha"), node.number("gamma"));
  });
  rules.add("Shrink", [](Builder&, const NodeView& node) {
    return nanAsZero(shrink(node.input(0), node.number("lambd"), node.number("bias")));
  });
  rules.add("Gelu",
            [](Builder&, const NodeView& node) { return gelu(node.input(0), approximatesGelu(node)); });
  rules.add("GeGLU", [](Builder&, const NodeView& node) {
    return computeWide(node.input(0),
                       [&](Value x) { return gelu(x, approximatesGelu(node)) * widened(node.input(1)); });
  });
  rules.add("SwiGLU", [](Builder&, const NodeView& node) {
    return swish(node.input(0), node.number("alpha")) * node.input(1);
  });
  rules.add("Softmax", [](Builder&, const NodeView& node) {
    return versionedSoftmax(node.input(0), node.integer("axis"), node.version());
  });
  rules.add("LogSoftmax", [](Builder&, const NodeView& node) {
    return versionedSoftmax(node.input(0), node.integer("axis"), node.version(), true);
  });
  rules.add("Hardmax", hardmax);
  addContribActivations(rules);
}

}  // namespace opscope::onnx
