#include <cmath>

#include "formats/keras/rules/rules.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"

namespace opscope::keras {
namespace {

Ints sortedAxes(Value x, Ints axes) {
  for (int64_t& axis : axes) axis = x.axis(axis);
  std::ranges::sort(axes);
  return axes;
}

// A weight with an axis for each of `axes`, reshaped to broadcast against x.
Value spreadOver(Value weight, Value x, const Ints& axes) {
  if (!weight) return weight;
  Dims shape(x.rank(), 1);
  if (weight.rank() != std::ssize(axes)) malformed("a weight has the shape {}", toString(weight.shape()));
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = weight.shape()[i];
  return x.builder().cast(x.builder().reshape(weight, shape), x.dtype());
}

// Under a mixed policy the weights of these layers keep their own type.
Value batchNormalization(const LayerCall& call) {
  call.node.ignore({"scale"});
  return batchNorm(call.realInput(), call.optional("gamma"), call.optional("beta"),
                   call.optional("moving_mean"), call.optional("moving_variance"),
                   call.node.number("epsilon"), call.node.integer("axis"));
}

Value layerNormalization(const LayerCall& call) {
  call.node.ignore({"scale"});
  const Value x = call.realInput(), gamma = call.optional("gamma"), beta = call.optional("beta");
  const Ints axes = sortedAxes(x, call.node.ints("axis"));
  const double epsilon = call.node.number("epsilon");
  const bool centers = !call.node.flag("rms_scaling", false);
  if (centers && !axes.empty() && axes == axisRange(axes[0], x.rank()))
    return layerNorm(x, gamma, beta, axes[0], epsilon);
  return computeWide(x, [&](Value wide) {
    const Moments found = moments(wide, axes, true);
    Value y = (centers ? wide - found.mean : wide) * call.b.unary(UnaryKind::Rsqrt, found.variance + epsilon);
    if (gamma) y = y * spreadOver(gamma, y, axes);
    return beta ? y + spreadOver(beta, y, axes) : y;
  });
}

Value groupNormalization(const LayerCall& call) {
  call.node.ignore({"scale"});
  const Value x = call.realInput();
  const int64_t axis = call.node.integer("axis"), groups = call.node.integer("groups");
  // Keras miscounts the other negative axes.
  if (axis < -1) unsupported("the axis {} is not implemented", axis);
  return groupNorm(x, call.optional("gamma"), call.optional("beta"),
                   groups == -1 ? x.dim(axis).value() : groups, call.node.number("epsilon"), axis);
}

Value rmsNormalization(const LayerCall& call) {
  const Value x = call.realInput();
  const Ints axes = sortedAxes(x, call.node.ints("axis"));
  if (axes.empty() || axes != axisRange(axes[0], x.rank())) unsupported("only the last axes are implemented");
  return rmsNorm(x, call.optional("scale"), axes[0], call.node.number("epsilon"));
}

// A number, a list or a nested list among the options.
Value tensorOption(const LayerCall& call, const std::string& option, DType dtype) {
  if (const auto* nested = std::get_if<Weight>(&call.node.attribute(option)))
    return call.b.cast(call.b.constant(*nested), dtype);
  const std::vector<double> numbers = call.node.numbers(option);
  return call.b.constant(
      Tensor::fromDoubles(dtype, numbers.size() == 1 ? Ints() : Ints{std::ssize(numbers)}, numbers));
}

Value featureNormalization(const LayerCall& call) {
  Builder& b = call.b;
  const Value x = call.realInput();
  const Ints axes = call.isNone("axis") ? Ints() : sortedAxes(x, call.node.ints("axis"));
  const auto statistic = [&](const std::string& name) {
    const Value value = call.node.has(name) ? tensorOption(call, name, x.dtype()) : call.weight(name);
    return value.rank() == 0 ? value : spreadOver(value, x, axes);
  };
  const Value mean = statistic("mean");
  const Value deviation = b.clamp(b.unary(UnaryKind::Sqrt, statistic("variance")), 1e-7, INFINITY);
  call.optional("count");
  return call.node.flag("invert") ? mean + x * deviation : (x - mean) / deviation;
}

Value rescaling(const LayerCall& call) {
  const Value x = call.realInput(), scale = tensorOption(call, "scale", x.dtype());
  // Keras 3 goes by a setting of the process here, which the file does not hold.
  if (scale.rank() == 1 && scale.dim(0).differsFrom(x.dim(-1)))
    unsupported("its scales are not for the last axis");
  return x * scale + tensorOption(call, "offset", x.dtype());
}

}  // namespace

void addNormalizationRules(RuleTable& rules) {
  rules.add("BatchNormalization", onCall(batchNormalization));
  rules.add("LayerNormalization", onCall(layerNormalization));
  rules.add("GroupNormalization", onCall(groupNormalization));
  rules.add("RMSNormalization", onCall(rmsNormalization));
  rules.add("UnitNormalization", onCall([](const LayerCall& call) {
              return l2Normalize(call.realInput(), call.node.ints("axis"),
                                 call.release()[0] < 3 ? 1e-12 : 1e-24);
            }));
  rules.add("Normalization", onCall(featureNormalization));
  rules.add("Rescaling", onCall(rescaling));
}

}  // namespace opscope::keras
