#include <algorithm>

#include "formats/lowering/arrays/space_depth.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/mslite/rules/kernels.h"

namespace opscope::mslite {
namespace {

Quantized resultOf(const NodeView& node, Value stored) { return {stored, node.outputInfo(0).quantization}; }

Value storedAs(Value x, double scale, int64_t zeroPoint) {
  return quantize(x.builder(), x, Quantization{.scales = {scale}, .zeroPoints = {zeroPoint}}, DType::Int8);
}

Value sigmoid(Builder& b, const NodeView& node, Value byFile) {
  const Value isTop = b.compare(CompareKind::Equal, node.input(0), 127);
  return departure(node, byFile, b.select(isTop, b.scalarLike(byFile, 0), byFile),
                   "its table for int8 sigmoid lacks the input 127, for which it stores 0");
}

Value leakyRelu(Builder& b, const NodeView& node, Value byFile) {
  const Quantized x = quantizedInput(node, 0);
  if (x.zeroPoint() == 0) return byFile;
  const Value stored = b.cast(x.stored, DType::Float32);
  const Value bent =
      b.select(b.compare(CompareKind::Greater, stored, 0), stored, stored * node.number("alpha"));
  const Value result = (bent - static_cast<double>(x.zeroPoint())) * x.scale();
  return departure(node, byFile, quantize(b, result, node.outputInfo(0).quantization, DType::Int8),
                   "its int8 leaky ReLU bends at the stored 0, not at the zero point");
}

Value activation(Builder& b, const NodeView& node, Value byFile) {
  const std::string kind = node.text("activation_type");
  if (kind == "SIGMOID") return sigmoid(b, node, byFile);
  if (kind == "LEAKY_RELU") return leakyRelu(b, node, byFile);
  const Quantized result = resultOf(node, byFile);
  if (kind == "RELU6") noteDoubtWhereItWraps(node, b.clamp(real(node, 0), 0, 6));
  if (kind == "HSWISH" && quantizedInput(node, 0).scale() >= 128 * result.scale())
    noteDoubt(node,
              "its int8 hard swish overflows when the result's steps are so much finer than the input's");
  return byFile;
}

Value softmax(Builder& b, const NodeView& node, Value byFile) {
  const Quantized result = resultOf(node, byFile);
  if (result.scale() == 1.0 / 256 && result.zeroPoint() == -128) return byFile;
  return departure(node, byFile, storedAs(b.softmax(real(node, 0), node.integer("axis")), 1.0 / 256, -128),
                   "it stores an int8 softmax in steps of 1/256 from -128, whatever the result's parameters");
}

Value l2Norm(Builder& /*b*/, const NodeView& node, Value byFile) {
  return departure(node, byFile, storedAs(l2Normalize(real(node, 0), {-1}, 1e-12), 1.0 / 128, 0),
                   "it normalizes int8 along the last axis, and stores that in steps of 1/128");
}

Value round(Builder& b, const NodeView& node, Value byFile) {
  const Value away = b.unary(UnaryKind::RoundAway, real(node, 0));
  return departure(node, byFile, quantize(b, away, node.outputInfo(0).quantization, DType::Int8),
                   "for int8 it rounds halves away from zero");
}

// The smaller operand is simply repeated.
Value add(Builder& /*b*/, const NodeView& node, Value byFile) {
  const auto endsTheShape = [&](Value operand) {
    const auto first = std::ranges::find_if(operand.shape(), [](Dim dim) { return !dim.is(1); });
    return std::equal(first, operand.shape().end(), byFile.shape().end() - (operand.shape().end() - first));
  };
  if (!endsTheShape(node.input(0)) || !endsTheShape(node.input(1)))
    noteDoubt(node,
              "its int8 sum broadcasts only along leading axes, and else reads past the smaller operand");
  return byFile;
}

Value reduce(Builder& /*b*/, const NodeView& node, Value byFile) {
  const size_t listed = dimsOperand(node, 1, "axes").size();
  if (node.text("mode") == "ReduceSumSquare" && (listed == 0 ? node.input(0).rank() > 1 : listed > 1))
    noteDoubt(node, "its int8 sum of squares squares again for each axis");
  return byFile;
}

Value transposedConvolution(Builder& /*b*/, const NodeView& node, Value byFile) {
  const bool isWide = node.integer("group") <= 1 && (byFile.dim(3).value() > 4 || !byFile.dim(0).is(1));
  if (isWide || node.inputInfo(1).quantization.perChannel()) {
    noteDoubt(node,
              "its int8 transposed convolution is wrong with more than four output channels, more than one "
              "image, or a scale for each channel");
  }
  return byFile;
}

Value spaceToBatchKernel(Builder& /*b*/, const NodeView& node, Value byFile) {
  if (byFile.size().differsFrom(node.input(0).size()))
    noteDoubt(node, "its int8 kernel ignores the paddings");
  return byFile;
}

Value depthToSpaceKernel(Builder& b, const NodeView& node, Value byFile) {
  if (node.text("mode", "") != "CRD") return byFile;
  const Value moved = depthToSpace(real(node, 0), node.integer("block_size"), ChannelOrder::Last,
                                   BlockOrder::BlockThenChannel);
  return departure(node, byFile, quantize(b, moved, node.outputInfo(0).quantization, DType::Int8),
                   "its int8 kernel ignores the mode CRD");
}

}  // namespace

const Kernels& int8Kernels() {
  static const Kernels kernels = {{"Activation", activation},
                                  {"AddFusion", add},
                                  {"BiasAdd", add},
                                  {"Conv2dTransposeFusion", transposedConvolution},
                                  {"DepthToSpace", depthToSpaceKernel},
                                  {"L2NormalizeFusion", l2Norm},
                                  {"ReduceFusion", reduce},
                                  {"Resize", int8ResizeKernel},
                                  {"Round", round},
                                  {"Softmax", softmax},
                                  {"SpaceToBatch", spaceToBatchKernel},
                                  {"SpaceToBatchND", spaceToBatchKernel}};
  return kernels;
}

}  // namespace opscope::mslite
