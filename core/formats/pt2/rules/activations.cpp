#include "formats/lowering/layers/activations.h"

#include <cmath>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/pt2/rules/rules.h"

// Activations, softmax and dropout.
namespace opscope::pt2 {
namespace {

Value scaledElu(const Operator& op) {
  const double scale = op.number("scale");
  return computeWide(op.self(), [&](Value x) {
    const Value below =
        op.b.unary(UnaryKind::Expm1, x * op.number("input_scale")) * (op.number("alpha") * scale);
    return op.b.select(op.b.compare(CompareKind::LessEqual, x, 0.0), below, x * scale);
  });
}

Value softplus(const Operator& op) {
  const double beta = op.number("beta");
  return computeWide(op.self(), [&](Value x) {
    const Value isLinear = op.b.compare(CompareKind::Greater, x * beta, op.number("threshold"));
    return op.b.select(isLinear, x, op.b.unary(UnaryKind::Softplus, x * beta) / beta);
  });
}

Value threshold(const Operator& op) {
  const Value x = op.self();
  return op.b.select(op.b.compare(CompareKind::LessEqual, x, op.operand("threshold", x.dtype())),
                     op.operand("value", x.dtype()), x);
}

Value geluOf(const Operator& op) {
  const std::string form = op.node.text("approximate");
  if (form != "none" && form != "tanh") malformed("it has an unknown approximation");
  return gelu(op.self(), form == "tanh");
}

Value gatedLinear(const Operator& op) {
  const Values halves = op.b.splitEvenly(widened(op.self()), op.integer("dim"), 2);
  return op.asResult(halves[0] * sigmoid(halves[1]));
}

Value softmaxOf(const Operator& op) {
  op.ignore("half_to_float");
  const Value x = atLeastVector(op.asResult(op.self()));
  const int64_t axis = op.integer("dim");
  Value y = op.b.softmax(x, axis, op.name().ends_with("log_softmax"));
  if (op.name() == "_safe_softmax") {
    const Value isMasked = isInf(op.b.reduce(ReduceKind::Max, x, {axis}, true), false, true);
    y = op.b.select(isMasked, op.b.scalarLike(y, 0), y);
  }
  return op.self().rank() == 0 ? op.b.reshape(y, {}) : y;
}

Values dropout(const Operator& op) {
  const Value x = op.self();
  const double rate = op.number("p");
  const bool training = !op.has("train") || op.flag("train");
  if (!training || rate == 0) return {x, op.b.full(DType::Bool, x.shape(), 1)};
  if (op.name().find("alpha") != std::string_view::npos) unsupported("its training mode is not implemented");
  Dims shape = x.shape();
  for (size_t i = 2; op.name() == "feature_dropout" && i < shape.size(); ++i) shape[i] = 1;
  const Value kept = op.b.compare(CompareKind::GreaterEqual, op.random(Distribution::Uniform, shape), rate);
  return {op.asResult(widened(x) * (op.b.cast(kept, widened(x).dtype()) * (rate == 1 ? 0 : 1 / (1 - rate)))),
          kept};
}

}  // namespace

void addActivations(const AtenRules& rules) {
  rules.add("relu6", [](const Operator& op) { return relu6(op.self()); });
  rules.add("hardtanh", [](const Operator& op) {
    return op.b.clamp(op.self(), op.number("min_val"), op.number("max_val"));
  });
  rules.add("leaky_relu",
            [](const Operator& op) { return leakyRelu(op.self(), op.number("negative_slope")); });
  rules.add("prelu", [](const Operator& op) {
    const Value x = op.asResult(op.self());
    const Value slope = op.operand("weight", x.dtype());
    return prelu(x, x.rank() < 2 ? op.b.reshape(slope, {}) : alongAxis(slope, x, 1));
  });
  rules.add("elu", scaledElu);
  rules.add("selu", [](const Operator& op) { return selu(op.self()); });
  rules.add("celu", [](const Operator& op) { return celu(op.self(), op.number("alpha")); });
  rules.add("gelu", geluOf);
  rules.add("silu", [](const Operator& op) { return swish(op.self()); });
  rules.add("mish", [](const Operator& op) { return mish(op.self()); });
  rules.add("hardswish", [](const Operator& op) { return hardSwish(op.self()); });
  rules.add("hardsigmoid", [](const Operator& op) { return hardSigmoid(op.self()); });
  rules.add("log_sigmoid", [](const Operator& op) { return logSigmoid(op.self()); });
  rules.add("hardshrink", [](const Operator& op) { return shrink(op.self(), op.number("lambd"), 0); });
  rules.add("softshrink",
            [](const Operator& op) { return shrink(op.self(), op.number("lambd"), op.number("lambd")); });
  rules.add("softplus", softplus);
  rules.add("threshold", threshold);
  rules.add("glu", gatedLinear);
  rules.add({"softmax", "_softmax", "_safe_softmax", "log_softmax", "_log_softmax"}, softmaxOf);
  rules.add({"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout", "native_dropout"},
            dropout);
}

}  // namespace opscope::pt2
