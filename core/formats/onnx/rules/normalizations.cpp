#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

Values batchNormalization(Builder& b, const NodeView& node) {
  const Value given = node.input(0);
  Value x = given.rank() == 1 ? b.unsqueeze(given, {1}) : given;
  // Without `spatial`, each position has statistics of its own.
  if (!node.flag("spatial", true) && node.input(1).rank() > 1)
    x = b.reshape(x, {x.dim(0), node.input(1).size()});
  const auto vector = [&](int input) { return b.reshape(node.input(input), {node.input(input).size()}); };
  const auto normalized = [&](Value mean, Value variance) {
    const Value y = batchNorm(x, vector(1), vector(2), mean, variance, node.number("epsilon"), 1);
    return x == given ? y : b.reshape(y, given.shape());
  };
  // Before set 14, asking for the statistics is what selects training.
  const bool training = node.version() >= 14 ? node.flag("training_mode")
                                             : node.outputCount() > 1 && !node.flag("is_test", false);
  if (!training) return {normalized(vector(3), vector(4))};
  const Moments batch = batchMoments(x, 1);
  const double momentum = node.number("momentum");
  const auto running = [&](int input, Value current) {
    const Value old = node.input(input);
    return old * momentum + b.reshape(b.cast(current, old.dtype()), old.shape()) * (1 - momentum);
  };
  return {normalized(batch.mean, batch.variance), running(3, batch.mean), running(4, batch.variance)};
}

Values layerNormalization(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  const double epsilon = node.number("epsilon");
  const Value y = layerNorm(x, node.input(1), node.optionalInput(2), axis, epsilon);
  if (node.outputCount() < 2) return {y};
  const Moments statistics = moments(b.cast(x, DType::Float32), axisRange(axis, x.rank()), true);
  return {y, statistics.mean, b.unary(UnaryKind::Rsqrt, statistics.variance + epsilon)};
}

Value rmsNormalization(Builder& b, const NodeView& node) {
  const Value scale = node.input(1);
  return b.cast(rmsNorm(widened(node.input(0)), scale, node.integer("axis"), node.number("epsilon")),
                scale.dtype());
}

Value localResponse(Builder&, const NodeView& node) {
  const int64_t size = positiveInteger(node, "size");
  const LocalResponse response{(size - 1) / 2, size / 2, node.number("bias"),
                               node.number("alpha") / static_cast<double>(size), node.number("beta")};
  return localResponseNorm(node.input(0), response, 1);
}

Value lpNormalization(Builder& b, const NodeView& node) {
  const int64_t p = node.integer("p");
  if (p != 1 && p != 2) malformed("p is {}, not 1 or 2", p);
  return computeWide(node.input(0), [&](Value x) {
    const Value sum =
        b.reduce(ReduceKind::Sum, p == 1 ? b.unary(UnaryKind::Abs, x) : x * x, {node.integer("axis")}, true);
    const Value norm = p == 1 ? sum : b.unary(UnaryKind::Sqrt, sum);
    return b.select(b.compare(CompareKind::Equal, norm, 0.0), b.scalarLike(x, 0), x / norm);
  });
}

Value meanVarianceNormalization(Builder& b, const NodeView& node) {
  return computeWide(node.input(0), [&](Value x) {
    const Ints early = node.flag("across_channels", false) ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
    const Ints axes = node.ints("axes", early);
    const Moments statistics = moments(x, axes.empty() ? axisRange(0, x.rank()) : axes, true);
    if (!node.flag("normalize_variance", true)) return x - statistics.mean;
    return (x - statistics.mean) /
           (b.unary(UnaryKind::Sqrt, statistics.variance) + node.number("epsilon", 1e-9));
  });
}

// The mean and the deviation, outputs 1 and 2, are for training and are not given.
Values skipLayerNormalization(Builder& b, const NodeView& node) {
  const bool simplified = node.op() == "SkipSimplifiedLayerNormalization";
  const DType dtype = node.input(0).dtype();
  const Value sum = plusInput(widened(node.input(0)) + widened(node.input(1)), node, simplified ? 3 : 4);
  const double epsilon = node.number("epsilon");
  const Value y = simplified ? rmsNorm(sum, node.input(2), -1, epsilon)
                             : layerNorm(sum, node.input(2), node.optionalInput(3), -1, epsilon);
  return {b.cast(y, dtype), {}, {}, b.cast(sum, dtype)};
}

Values embedLayerNormalization(Builder& b, const NodeView& node) {
  const Value words = node.input(0);
  const auto embedded = [&](int table, Value ids) { return b.gather(node.input(table), ids, 0, 0, false); };
  Value sum =
      embedded(2, words) + embedded(3, node.hasInput(8) ? node.input(8) : b.iota(DType::Int64, words.dim(1)));
  if (node.hasInput(1)) sum = sum + embedded(4, node.input(1));
  const Value present = node.hasInput(7)
                            ? b.cast(b.compare(CompareKind::Equal, node.input(7), 1.0), DType::Int32)
                            : b.full(DType::Int32, words.shape(), 0);
  return {layerNorm(sum, node.input(5), node.input(6), -1, node.number("epsilon")),
          b.reduce(ReduceKind::Sum, present, {1}, false), sum};
}

Value contribGroupNorm(Builder&, const NodeView& node) {
  const Value y = groupNorm(node.input(0), node.input(1), node.input(2), node.integer("groups"),
                            node.number("epsilon"), node.flag("channels_last") ? -1 : 1);
  return node.flag("activation") ? swish(y) : y;
}

}  // namespace

void addNormalizations(RuleTable& rules) {
  rules.add("BatchNormalization", batchNormalization);
  rules.add("InstanceNormalization", [](Builder&, const NodeView& node) {
    return instanceNorm(node.input(0), node.input(1), node.input(2), node.number("epsilon"), 1);
  });
  rules.add("GroupNormalization", [](Builder&, const NodeView& node) {
    return groupNorm(node.input(0), node.input(1), node.input(2), node.integer("num_groups"),
                     node.number("epsilon"), 1);
  });
  rules.add("LayerNormalization", layerNormalization);
  rules.add({"RMSNormalization", "SimplifiedLayerNormalization"}, rmsNormalization);
  rules.add("LRN", localResponse);
  rules.add("LpNormalization", lpNormalization);
  rules.add("MeanVarianceNormalization", meanVarianceNormalization);
  rules.add(contribDomain, {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"},
            skipLayerNormalization);
  rules.add(contribDomain, "EmbedLayerNormalization", embedLayerNormalization);
  rules.add(contribDomain, "GroupNorm", contribGroupNorm);
}

}  // namespace opscope::onnx
