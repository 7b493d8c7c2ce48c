#include "base/text.h"
#include "formats/lowering/arrays/space_depth.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/lowering/layers/windows.h"
#include "formats/mindir/rules/restated_node.h"
#include "formats/mindir/rules/rules.h"
#include "formats/pt2/rules/rules.h"

// Convolution, pooling, normalization, and the activations that PyTorch lacks.
namespace opscope::mindir {
namespace {

// Lists of sizes may have entries for the batch and the channels too.
Ints spatial(const Operator& op, std::string_view argument) {
  const auto axes = static_cast<size_t>(std::max(op.node.input(0).rank() - 2, 1));
  const Ints all = op.ints(argument);
  if (all.size() != axes + 2) return op.intsFor(argument, axes);
  if (layoutOf(op) == ChannelOrder::Last) unsupported("windows over NHWC are not implemented");
  return {all.begin() + 2, all.end()};
}

std::string padModeOf(const Operator& op) {
  std::string mode = lowerCase(op.node.text("pad_mode"));
  if (mode != "same" && mode != "valid" && mode != "pad" && mode != "calculated")
    unsupported("its pad mode {} is not known", inQuotes(mode));
  return mode;
}

// `pad_list` is worked out from the others, and is -1 where sizes are dynamic.
void readPadding(const Operator& op, WindowSpec& window) {
  op.node.ignore({"pad", "pad_list"});
  const std::string mode = padModeOf(op);
  const size_t axes = window.strides.size();
  if (mode == "same") window.padding = Padding::SameUpper;
  if (mode == "same" || mode == "valid") return;
  const Ints amounts = op.intsFor(op.has("pad_list") ? "pad_list" : "pad", 2 * axes);
  for (size_t i = 0; i < amounts.size(); ++i)
    (i % 2 == 0 ? window.before : window.after).push_back(amounts[i]);
}

WindowSpec convolutionWindow(const Operator& op) {
  if (layoutOf(op) == ChannelOrder::Last) unsupported("convolution over NHWC is not implemented");
  // Each has a twin. The weights tell the size of the kernel, and `mode` is always 1.
  op.node.ignore({"kernel_size", "mode", "groups", "stride", "dilation", "dilations"});
  WindowSpec window{.strides = spatial(op, op.has("strides") ? "strides" : "stride"),
                    .dilations = spatial(op, op.has("dilations") ? "dilations" : "dilation")};
  readPadding(op, window);
  return window;
}

Value convolve(const Operator& op) {
  const Value x = op.node.input(0), weights = op.node.input(1);
  if ((weights.dim(1) * op.integer("group")).differsFrom(x.dim(1)))
    malformed("its weights {} do not fit {} channels", toString(weights.shape()), x.dim(1).toString());
  return fromChannelsLast(op.b.conv(toChannelsLast(x), spatialAxesFirst(weights), convolutionWindow(op)));
}

// It is the gradient of a convolution over `input_size`, which includes any output padding.
Value convolveTransposed(const Operator& op) {
  op.node.ignore({"output_padding", "output_paddings"});
  const Value x = op.node.input(0), weights = op.node.input(1);
  WindowSpec window = convolutionWindow(op);
  const Dims shape = op.sizes("input_size");
  const size_t axes = window.strides.size();
  if (shape.size() != axes + 2 || weights.shape().size() != axes + 2)
    malformed("its size {} or its weights do not fit its input", toString(shape));
  const Dims sizes(shape.begin() + 2, shape.end());
  if (window.padding != Padding::Explicit)
    padSameOver(window, Dims(weights.shape().begin() + 2, weights.shape().end()), sizes);
  return fromChannelsLast(
      op.b.convTranspose(toChannelsLast(x), spatialAxesFirst(weights), window, op.integer("group"), sizes));
}

Value poolOver(const Operator& op, PoolKind kind, const WindowSpec& window) {
  const ChannelOrder layout = layoutOf(op);
  return fromChannelsLast(op.b.pool(kind, toChannelsLast(op.node.input(0), layout), window), layout);
}

Value pool(const Operator& op) {
  WindowSpec window{.size = spatial(op, "kernel_size"), .strides = spatial(op, "strides")};
  readPadding(op, window);
  window.ceilMode = op.node.flag("ceil_mode", false);
  if (op.name().starts_with("Max")) return poolOver(op, PoolKind::Max, window);
  if (const int64_t divisor = op.node.integer("divisor_override", 0); divisor != 0) {
    op.ignore("count_include_pad");
    return poolOver(op, PoolKind::Sum, window) / static_cast<double>(divisor);
  }
  const bool countsPadding = op.node.flag("count_include_pad", false);
  return poolOver(op, countsPadding ? PoolKind::AverageWithPadding : PoolKind::Average, window);
}

// Only the maxima: each of these ops has its own way to say where they are.
Value poolWithPositions(const Operator& op) {
  const Ints size = spatial(op, op.has("ksize") ? "ksize" : "kernel_size");
  const Ints padding = spatial(op, "pads");
  return poolOver(op, PoolKind::Max,
                  {.size = size,
                   .strides = op.has("strides") ? spatial(op, "strides") : size,
                   .dilations = spatial(op, "dilation"),
                   .before = padding,
                   .after = padding,
                   .ceilMode = op.flag("ceil_mode")});
}

// As PyTorch's, but -1 keeps an axis as it is.
Values poolAdaptively(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int axes = node.op().ends_with("3D") ? 3 : 2;
  Ints sizes = Operator(b, node).intsFor("output_size", axes);
  for (int i = 0; i < axes; ++i) {
    if (sizes[i] == -1) sizes[i] = x.dim(i - axes).value();
  }
  RestatedNode torch(node);
  torch.stated.op =
      fmt::format("adaptive_{}_pool{}d", node.op().starts_with("AdaptiveMax") ? "max" : "avg", axes);
  torch.stated.inputNames.at(0) = "self";
  for (Attribute& attribute : torch.stated.attributes) {
    if (attribute.name == "output_size") attribute.value = sizes;
  }
  return torch.lower(b, pt2::plainRules());
}

int64_t channelAxisOf(const Operator& op) { return layoutOf(op) == ChannelOrder::First ? 1 : -1; }

Value normalizeBatch(const Operator& op) {
  const Value x = op.node.input(0);
  Moments statistics{op.node.input(3), op.node.input(4)};
  if (op.flag("is_training")) {
    op.node.note("it is in training mode, so it uses this batch's statistics and not the stored ones");
    statistics = batchMoments(x, channelAxisOf(op));
  }
  return batchNorm(x, op.node.input(1), op.node.input(2), statistics.mean, statistics.variance,
                   op.number("epsilon"), channelAxisOf(op));
}

Value normalizeLayer(const Operator& op) {
  const Value x = op.node.input(0);
  const Dims shape(x.shape().begin() + x.axis(op.integer("begin_params_axis")), x.shape().end());
  return layerNorm(x, op.b.reshape(op.node.input(1), shape), op.b.reshape(op.node.input(2), shape),
                   x.axis(op.integer("begin_norm_axis")), op.number("epsilon"));
}

Value normalizeLocally(const Operator& op) {
  if (op.node.text("norm_region") != "ACROSS_CHANNELS") unsupported("it normalizes within each channel");
  const int64_t radius = op.integer("depth_radius");
  return localResponseNorm(op.node.input(0),
                           {radius, radius, op.number("bias"), op.number("alpha"), op.number("beta")}, 1);
}

}  // namespace

ChannelOrder layoutOf(const Operator& op) {
  const std::string layout = op.node.text(op.has("data_format") ? "data_format" : "format", "NCHW");
  if (layout == "NCHW" || layout == "NCDHW") return ChannelOrder::First;
  if (layout != "NHWC") unsupported("its layout {} is not known", inQuotes(layout));
  return ChannelOrder::Last;
}

void addLayerRules(RuleTable& rules) {
  add(rules, {"MatMul", "BatchMatMul"}, [](const Operator& op) {
    return op.b.matMul(op.node.input(0), op.node.input(1), op.flag("transpose_a"), op.flag("transpose_b"));
  });
  add(rules, "BiasAdd", [](const Operator& op) {
    return op.node.input(0) + alongAxis(op.node.input(1), op.node.input(0), channelAxisOf(op));
  });
  add(rules, {"Conv2D", "Conv3D"}, convolve);
  add(rules, {"Conv2DTranspose", "Conv2DBackpropInput", "Conv2DBackpropInputFusion", "Conv3DTranspose"},
      convolveTransposed);
  add(rules, {"MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D"}, pool);
  add(rules, {"MaxPoolWithArgmaxV2", "MaxPool3DWithArgmax", "MaxPoolWithMask", "MaxPoolWithIndices"},
      poolWithPositions);
  addChecked(rules, {"AdaptiveAvgPool2D", "AdaptiveAvgPool3D", "AdaptiveMaxPool2D"}, poolAdaptively);
  add(rules, "DepthToSpace", [](const Operator& op) {
    return depthToSpace(op.node.input(0), op.integer("block_size"), layoutOf(op));
  });
  add(rules, "SpaceToDepth", [](const Operator& op) {
    return spaceToDepth(op.node.input(0), op.integer("block_size"), layoutOf(op));
  });

  add(rules, "BatchNorm", normalizeBatch);
  add(rules, {"LayerNorm", "LayerNormV3"}, normalizeLayer);
  add(rules, "RmsNorm", [](const Operator& op) {
    const Value x = op.node.input(0), scale = op.node.input(1);
    return rmsNorm(x, scale, x.rank() - scale.rank(), op.number("epsilon"));
  });
  add(rules, "L2Normalize", [](const Operator& op) {
    return l2Normalize(op.node.input(0), op.ints("axis"), op.number("epsilon"));
  });
  add(rules, "LRN", normalizeLocally);

  add(rules, {"Dropout", "DropoutExt"}, [](const Operator& op) {
    const bool keepsAll = op.name() == "Dropout" ? op.number("keep_prob") == 1 : op.number("p") == 0;
    if (!keepsAll) unsupported("it is in training mode; export the model after set_train(False)");
    op.node.ignoreInputsFrom(1);
    return op.node.input(0);
  });
  add(rules, "GeLU", [](const Operator& op) { return gelu(op.node.input(0), true); });
  add(rules, "FastGeLU", [](const Operator& op) { return swish(op.node.input(0), 1.702); });
  add(rules, "Softplus",
      [](const Operator& op) { return op.b.unary(UnaryKind::Softplus, op.node.input(0)); });
  add(rules, "Softsign", [](const Operator& op) { return softsign(op.node.input(0)); });
}

}  // namespace opscope::mindir
