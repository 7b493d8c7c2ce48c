#include <algorithm>

#include "base/text.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/lowering/layers/windows.h"
#include "formats/lowering/media/resize.h"
#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {
namespace {

bool isDepthwise(const NodeView& node) { return node.op().find("Depthwise") != std::string::npos; }

// [spatial..., in / groups, out]. A depthwise filter [height, width, in, multiplier] has a group for each
// channel.
Value filterOf(Builder& b, const NodeView& node) {
  const Value filter = node.input(1);
  if (node.text("filter_format", "HWIO") != "HWIO") unsupported("only filters in HWIO order are supported");
  if (!isDepthwise(node)) return filter;
  return b.reshape(filter, {filter.dim(0), filter.dim(1), 1, filter.dim(2) * filter.dim(3)});
}

WindowSpec convolutionWindow(const NodeView& node, int rank) {
  return windowOf(node, rank, {}, node.ints("strides"), node.ints("dilations", {}));
}

Value lowerConvolution(Builder& b, const NodeView& node) {
  if (node.integer("batch_dims", 1) != 1) unsupported("several batch axes are not supported");
  const ChannelOrder order = channelOrderOf(node);
  const Value filter = filterOf(b, node);
  const Value x = toChannelsLast(inputOfRank(node, 0, filter.rank()), order);
  if (isDepthwise(node) && x.dim(-1).differsFrom(node.input(1).dim(2))) {
    malformed("the input has {} channels, but the filter is for {}", x.dim(-1).toString(),
              node.input(1).dim(2).toString());
  }
  return fromChannelsLast(b.conv(x, filter, convolutionWindow(node, x.rank())), order);
}

// What optimize_for_inference makes of a bilinear resize, a mirror pad and a convolution.
Value lowerPaddedConvolution(Builder& b, const NodeView& node) {
  Value x = inputOfRank(node, 0, 4);
  const bool resizes = node.op() == "FusedResizeAndPadConv2D";
  if (resizes) {
    const Dims size = imageSize(node.input(1));
    x = b.cast(
        resizeImage(b, x, size[0], size[1], Interpolation::Linear, node.flag("resize_align_corners"), false),
        x.dtype());
  }
  const int paddings = resizes ? 2 : 1;
  return b.conv(padded(node, x, node.input(paddings)), node.input(paddings + 1), convolutionWindow(node, 4));
}

// Gives the window the padding of the forward convolution from `sizes` to x, and checks that there is one.
void padAsForward(WindowSpec& window, Value x, Value filter, const Dims& sizes) {
  const bool same = window.padding == Padding::SameUpper;
  window.padding = Padding::Explicit;
  window.dilations.resize(sizes.size(), 1);
  window.before.resize(sizes.size(), 0);
  window.after.resize(sizes.size(), 0);
  for (int axis = 0; axis < static_cast<int>(sizes.size()); ++axis) {
    const Dim reach = (filter.dim(axis) - 1) * window.dilations[axis] + 1;
    const Dim stride = window.strides[axis];
    const Dim excess = windowOverhang(window, axis, filter.dim(axis), x.dim(axis + 1), sizes[axis]);
    if (!excess.isInteger() || stride.value() < 1) continue;
    if (same) sharePadding(window, axis, std::max<int64_t>(excess.value(), 0));
    const Dim positions = same
                              ? ceilDiv(sizes[axis], stride)
                              : (sizes[axis] + window.before[axis] + window.after[axis] - reach) / stride + 1;
    if (positions.differsFrom(x.dim(axis + 1))) {
      malformed("a result of size {} calls for an input of size {}, not {}", sizes[axis].toString(),
                positions.toString(), x.dim(axis + 1).toString());
    }
  }
}

Value lowerTransposedConvolution(Builder& b, const NodeView& node) {
  const ChannelOrder order = channelOrderOf(node);
  const Value filter = filterOf(b, node);
  const Value x = toChannelsLast(inputOfRank(node, 2, filter.rank()), order);
  WindowSpec window = convolutionWindow(node, x.rank());

  // The wanted shape: a tensor that has it, all of its sizes, or just the spatial ones.
  const bool likeInput = node.op() == "Conv3DBackpropInput" || node.op() == "Conv2DBackpropInputV2";
  Dims sizes = likeInput ? node.input(0).shape() : b.dims(node.input(0));
  int64_t groups = isDepthwise(node) ? node.input(1).dim(2).value() : 1;
  if (sizes.size() == x.shape().size()) {
    const auto channels = order == ChannelOrder::First ? sizes.begin() + 1 : sizes.end() - 1;
    if (filter.dim(-2).is(0) || channels->value() % filter.dim(-2).value() != 0) {
      malformed("a filter of shape {} cannot give {} channels", toString(filter.shape()), channels->value());
    }
    groups = channels->value() / filter.dim(-2).value();
    sizes.erase(channels);
    sizes.erase(sizes.begin());
  }
  if (sizes.size() != window.strides.size()) malformed("{} are not the sizes of the result", toString(sizes));
  padAsForward(window, x, filter, sizes);
  return fromChannelsLast(b.convTranspose(x, filter, window, groups, sizes), order);
}

Value fusedActivation(const NodeView& node, const std::string& name, Value x) {
  if (name == "Relu") return relu(x);
  if (name == "Relu6") return relu6(x);
  if (name == "Elu") return elu(x);
  if (name == "LeakyRelu") return leakyRelu(x, node.number("leakyrelu_alpha"));
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Tanh") return x.builder().unary(UnaryKind::Tanh, x);
  if (name == "GeluExact") return gelu(x, false);
  if (name == "GeluApproximate") return gelu(x, true);
  unsupported("the fused op {} is not supported", inQuotes(name));
}

}  // namespace

Value applyFusedOps(const NodeView& node, Value product, int64_t channelAxis) {
  Value x = product;
  int next = 2;
  node.ignore({"epsilon", "leakyrelu_alpha"});  // Each is for one of the fused ops.
  for (const std::string& name : node.texts("fused_ops")) {
    if (name == "BiasAdd") {
      x = x + alongAxis(node.input(next++), x, channelAxis);
    } else if (name == "Add") {
      x = x + node.input(next++);
    } else if (name == "FusedBatchNorm") {
      x = batchNorm(x, node.input(next), node.input(next + 1), node.input(next + 2), node.input(next + 3),
                    node.number("epsilon"), channelAxis);
      next += 4;
    } else {
      x = fusedActivation(node, name, x);
    }
  }
  if (next != node.inputCount())
    unsupported("the fused ops use {} of its {} inputs", next, node.inputCount());
  return x;
}

void addConvolutionRules(RuleTable& rules) {
  rules.add({"Conv", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}, lowerConvolution);
  rules.add({"FusedPadConv2D", "FusedResizeAndPadConv2D"}, lowerPaddedConvolution);
  rules.add({"_FusedConv2D", "_FusedDepthwiseConv2dNative"}, [](Builder& b, const NodeView& node) {
    return applyFusedOps(node, lowerConvolution(b, node),
                         channelOrderOf(node) == ChannelOrder::First ? 1 : -1);
  });
  rules.add({"Conv2DBackpropInput", "Conv2DBackpropInputV2", "Conv3DBackpropInput", "Conv3DBackpropInputV2",
             "DepthwiseConv2dNativeBackpropInput"},
            lowerTransposedConvolution);
}

}  // namespace opscope::tensorflow
