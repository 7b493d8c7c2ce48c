#include <algorithm>

#include "base/text.h"
#include "formats/lowering/layers/windows.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Convolutions, matrix products and pooling.
namespace opscope::tflite {
namespace {

// `axes` is "hw" or "dhw".
WindowSpec windowOf(const NodeView& node, std::string_view axes = "hw") {
  WindowSpec window;
  const std::string padding = node.text("padding");
  if (padding != "SAME" && padding != "VALID") malformed("there is no padding {}", printable(padding));
  window.padding = padding == "SAME" ? Padding::SameUpper : Padding::Explicit;
  for (const char axis : axes) {
    window.strides.push_back(node.integer(fmt::format("stride_{}", axis)));
    window.dilations.push_back(node.integer(fmt::format("dilation_{}_factor", axis), 1));
    if (window.strides.back() < 1) malformed("the stride {} is not positive", window.strides.back());
  }
  return window;
}

Value withBias(const NodeView& node, Value x, int bias) {
  if (!node.hasInput(bias)) return x;
  Builder& b = x.builder();
  if (!isFloat(node.input(bias).dtype())) unsupported("a float layer has an integer bias");
  return x + b.cast(b.reshape(node.input(bias), {x.dim(-1)}), x.dtype());
}

Value roundedImages(Value x, bool asymmetric) {
  return roundedToBytes(x, axisRange(1, x.rank()), asymmetric);
}

Values convolve(Builder& b, const NodeView& node, const Ints& weightOrder, bool asymmetric) {
  const WindowSpec window = windowOf(node);
  if (isQuantized(node, 0)) {
    return {fixedConv(b, quantizedInput(node, 0), quantizedInput(node, 1).transposed(weightOrder),
                      node.optionalInput(2), window, resultOf(node))};
  }
  const Value x = isDynamicRange(node, 0, 1) ? roundedImages(node.input(0), asymmetric) : node.input(0);
  return {
      finish(node, withBias(node, b.conv(x, b.transpose(realWeights(node, 1, x), weightOrder), window), 2))};
}

Values lowerConv2d(Builder& b, const NodeView& node) {
  // Which way a dynamic-range layer quantizes its input depends on the kernel that TFLite picks.
  const std::vector<double>& scales = node.inputInfo(1).quantization.scales;
  const bool perChannel =
      std::adjacent_find(scales.begin(), scales.end(), std::not_equal_to()) != scales.end();
  const bool grouped = node.input(0).dim(-1).differsFrom(node.input(1).dim(-1));
  return convolve(b, node, {1, 2, 3, 0}, perChannel || grouped);
}

Values lowerDepthwise(Builder& b, const NodeView& node) { return convolve(b, node, {1, 2, 0, 3}, true); }

Values lowerConv3d(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  return {finish(node, withBias(node, b.conv(x, realWeights(node, 1, x), windowOf(node, "dhw")), 2))};
}

// The window and the spatial sizes of a transposed convolution's result.
struct Expansion {
  WindowSpec window;
  Dims size;
};

// TFLite pads as the forward convolution of the result would, whatever the size of the input.
Expansion expansionOf(Builder& b, const NodeView& node, std::string_view axes, int firstKernelAxis) {
  const Dims shape = b.dims(node.input(0));
  if (shape.size() != axes.size() + 2) malformed("the output shape {} has the wrong rank", toString(shape));
  Expansion expansion{windowOf(node, axes), Dims(shape.begin() + 1, shape.end() - 1)};
  WindowSpec& window = expansion.window;
  if (window.padding == Padding::Explicit || !b.running()) return expansion;
  Dims taps(axes.size());
  for (int i = 0; i < std::ssize(axes); ++i) taps[i] = node.input(1).dim(firstKernelAxis + i);
  padSameOver(window, taps, expansion.size);
  return expansion;
}

Values lowerTransposeConv(Builder& b, const NodeView& node) {
  const auto [window, size] = expansionOf(b, node, "hw", 1);
  const Ints weightOrder = {1, 2, 0, 3};
  if (isQuantized(node, 2)) {
    return {fixedConvTranspose(b, quantizedInput(node, 2), quantizedInput(node, 1).transposed(weightOrder),
                               node.optionalInput(3), window, 1, size, resultOf(node))};
  }
  const Value x = isDynamicRange(node, 2, 1) ? roundedImages(node.input(2), true) : node.input(2);
  const Value weights = b.transpose(realWeights(node, 1, x), weightOrder);
  return {finish(node, withBias(node, b.convTranspose(x, weights, window, 1, size), 3))};
}

Values lowerTransposeConv3d(Builder& b, const NodeView& node) {
  const auto [window, size] = expansionOf(b, node, "dhw", 0);
  const Value x = node.input(2);
  return {finish(node, withBias(node, b.convTranspose(x, realWeights(node, 1, x), window, 1, size), 3))};
}

Values lowerTransposeConvWithBias(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value weights = b.transpose(realWeights(node, 1, x), {1, 2, 0, 3});
  WindowSpec window = windowOf(node);
  // This kernel takes the padding from the size of its input.
  if (window.padding == Padding::SameUpper)
    padSameOver(window, {weights.dim(0), weights.dim(1)}, {x.dim(1), x.dim(2)});
  return {withBias(node, b.convTranspose(x, weights, window, 1), 2)};
}

// Some kernels multiply the scales of their two operands in float32.
Value productByFloatScale(Quantized x, Quantized weights, Value bias, bool transposeA, bool transposeB,
                          const QuantizedResult& result) {
  if (!weights.quantization.perChannel()) {
    x.quantization.scales = {inFloat(x.scale() * weights.scale())};
    weights.quantization.scales = {1};
  }
  return fixedMatMul(x.stored.builder(), x, weights, bias, transposeA, transposeB, result);
}

Value fixedFullyConnected(Builder& b, const NodeView& node, const Quantized& x) {
  const Quantized weights = quantizedInput(node, 1);
  const Value bias = node.optionalInput(2);
  if (weights.stored.dtype() != DType::Int16)
    return fixedMatMul(b, x, weights, bias, false, true, resultOf(node), Rounding::Single);
  const Value wideBias = bias && isInteger(bias.dtype()) ? b.cast(bias, DType::Int64) : bias;
  return productByFloatScale(x, weights, wideBias, false, true, resultOf(node));
}

Values lowerFullyConnected(Builder& b, const NodeView& node) {
  if (node.text("weights_format") != "DEFAULT") unsupported("its weights are shuffled for an old ARM kernel");
  const Value input = node.input(0);
  if (node.input(1).rank() != 2)
    malformed("its weights {} are not a matrix", toString(node.input(1).shape()));
  Value x =
      node.flag("keep_num_dims") && input.rank() > 1 ? input : b.reshape(input, {-1, node.input(1).dim(1)});
  if (isQuantized(node, 0)) {
    x = fixedFullyConnected(b, node, {x, node.inputInfo(0).quantization});
  } else {
    if (isDynamicRange(node, 0, 1)) {
      x = roundedToBytes(x, {-1}, node.flag("asymmetric_quantize_inputs") || node.has("block_size"));
    }
    x = finish(node, withBias(node, b.matMul(x, realWeights(node, 1, x), false, true), 2));
  }
  return {node.flag("keep_num_dims") && input.rank() == 1 ? b.squeeze(x, {0}) : x};
}

Values lowerBatchMatMul(Builder& b, const NodeView& node) {
  const bool transposeA = node.flag("adj_x");
  const bool transposeB = node.flag("adj_y");
  Value x = node.input(0);
  if (x.dtype() == DType::Int8 && outputType(node) == DType::Int32) {
    return {b.matMul(centered(b, quantizedInput(node, 0), DType::Int16),
                     centered(b, quantizedInput(node, 1), DType::Int16), transposeA, transposeB)};
  }
  if (isQuantized(node, 0)) {
    return {productByFloatScale(quantizedInput(node, 0), quantizedInput(node, 1), {}, transposeA, transposeB,
                                resultOf(node))};
  }
  if (isDynamicRange(node, 0, 1))
    x = roundedToBytes(x, {transposeA ? -2 : -1}, node.flag("asymmetric_quantize_inputs"));
  return {b.matMul(x, realWeights(node, 1, x), transposeA, transposeB)};
}

WindowSpec poolWindowOf(const NodeView& node) {
  WindowSpec window = windowOf(node);
  window.size = {node.integer("filter_height"), node.integer("filter_width")};
  return window;
}

Rule poolRule(PoolKind kind) {
  return [kind](Builder& b, const NodeView& node) -> Values {
    const WindowSpec window = poolWindowOf(node);
    if (!isQuantized(node, 0)) return {finish(node, b.pool(kind, node.input(0), window))};
    // The kernels take the input to be in the output's scale.
    const QuantizedResult result = resultOf(node);
    return {fixedPool(b, kind, {node.input(0), result.quantization}, window, result)};
  };
}

Values lowerL2Pool(Builder& b, const NodeView& node) {
  const Value x = realInput(node, 0);
  return {finish(node, b.unary(UnaryKind::Sqrt, b.pool(PoolKind::Average, x * x, poolWindowOf(node))))};
}

}  // namespace

void addLayerRules(RuleTable& rules) {
  rules.add("CONV_2D", lowerConv2d);
  rules.add("DEPTHWISE_CONV_2D", lowerDepthwise);
  rules.add("CONV_3D", lowerConv3d);
  rules.add("TRANSPOSE_CONV", lowerTransposeConv);
  rules.add("CONV_3D_TRANSPOSE", lowerTransposeConv3d);
  rules.add(customDomain, "Convolution2DTransposeBias", lowerTransposeConvWithBias);
  rules.add("FULLY_CONNECTED", lowerFullyConnected);
  rules.add("BATCH_MATMUL", lowerBatchMatMul);
  rules.add("AVERAGE_POOL_2D", poolRule(PoolKind::Average));
  rules.add("MAX_POOL_2D", poolRule(PoolKind::Max));
  rules.add("L2_POOL_2D", lowerL2Pool);
}

}  // namespace opscope::tflite
