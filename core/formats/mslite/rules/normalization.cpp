#include "formats/lowering/layers/normalization.h"

#include <algorithm>

#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// Unless it says otherwise, an op finds the channels on the last axis, whatever its format attribute is.
namespace opscope::mslite {
namespace {

Value vectorInput(const NodeView& node, int index) {
  const Value x = real(node, index);
  return x.builder().reshape(x, {-1});
}

Value lowerBatchNorm(Builder& /*b*/, const NodeView& node) {
  return batchNorm(real(node, 0), {}, {}, vectorInput(node, 1), vectorInput(node, 2), node.number("epsilon"),
                   -1);
}

Value lowerFusedBatchNorm(Builder& /*b*/, const NodeView& node) {
  if (node.outputCount() > 1) node.note("it normalizes by its stored statistics, as in evaluation");
  return batchNorm(real(node, 0), vectorInput(node, 1), vectorInput(node, 2), vectorInput(node, 3),
                   vectorInput(node, 4), node.number("epsilon"), -1);
}

// The one op whose kernel goes by the layout that its input is labelled with; the reader passes that on.
Value lowerInstanceNorm(Builder& /*b*/, const NodeView& node) {
  const Value x = real(node, 0);
  const bool channelsLast = x.rank() == 4 && node.text("input_layout", "") == "NHWC";
  return instanceNorm(x, vectorInput(node, 1), vectorInput(node, 2), node.number("epsilon"),
                      channelsLast ? 3 : 1);
}

// Always NCHW.
Value lowerGroupNorm(Builder& /*b*/, const NodeView& node) {
  return groupNorm(real(node, 0), vectorInput(node, 1), vectorInput(node, 2), node.integer("num_groups"),
                   node.number("epsilon"), 1);
}

// The old set lists the sizes of the normalized axes.
int firstNormalizedAxis(const NodeView& node, Value x) {
  if (!inOldSet(node)) return x.axis(node.integer("begin_norm_axis"));
  const Ints sizes = node.ints("normalizedShape");
  const int first = x.axis(-std::ssize(sizes));
  for (int i = 0; i < x.rank() - first; ++i) {
    if (sizes.empty() || x.dim(first + i).differsFrom(sizes[i])) {
      malformed("the normalized shape {} does not end {}", toString(sizes), toString(x.shape()));
    }
  }
  return first;
}

Value lowerLayerNorm(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const int first = firstNormalizedAxis(node, x);
  if (!node.hasInput(1)) node.ignore({"begin_params_axis"});
  const auto parameter = [&](int index) {
    if (!node.hasInput(index)) return Value();
    const int from = inOldSet(node) ? first : x.axis(node.integer("begin_params_axis"));
    return b.reshape(real(node, index), Dims(x.shape().begin() + from, x.shape().end()));
  };
  return layerNorm(x, parameter(1), parameter(2), first, node.number("epsilon"));
}

Value lowerL2Norm(Builder& /*b*/, const NodeView& node) {
  const Value x = real(node, 0);
  const Ints axes = node.ints("axis", {});
  return l2Normalize(x, axes.empty() ? axisRange(0, x.rank()) : axes, std::max(node.number("epsilon"), 1e-6));
}

Value lowerLocalResponseNorm(Builder& /*b*/, const NodeView& node) {
  if (node.text("norm_region", "") == "WITHIN_CHANNEL") unsupported("it normalizes within each channel");
  const int64_t radius = node.integer("depth_radius");
  return localResponseNorm(
      real(node, 0), {radius, radius, node.number("bias"), node.number("alpha"), node.number("beta")}, -1);
}

}  // namespace

void addNormalizationRules(RuleTable& rules) {
  rules.add("BatchNorm", onReals(lowerBatchNorm));
  rules.add("FusedBatchNorm", onReals(lowerFusedBatchNorm));
  rules.add("InstanceNorm", onReals(lowerInstanceNorm));
  rules.add("GroupNormFusion", onReals(lowerGroupNorm));
  rules.add({"LayerNormFusion", "LayerNorm"}, onReals(lowerLayerNorm));
  rules.add({"L2NormalizeFusion", "L2Norm"}, onReals(lowerL2Norm));
  rules.add({"LRN", "LocalResponseNormalization"}, onReals(lowerLocalResponseNorm));
}

}  // namespace opscope::mslite
