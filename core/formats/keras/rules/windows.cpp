#include "formats/lowering/layers/windows.h"

#include "base/text.h"
#include "formats/keras/rules/rules.h"

namespace opscope::keras {
namespace {

Padding paddingOf(const LayerCall& call) {
  const std::string padding = lowerCase(call.node.text("padding"));
  if (padding != "same" && padding != "valid")
    unsupported("the padding {} is not implemented", inQuotes(padding));
  return padding == "same" ? Padding::SameUpper : Padding::Explicit;
}

WindowSpec convolutionWindow(const LayerCall& call, Value x, Value kernel) {
  const size_t axes = call.spatialAxes(x);
  if (kernel.rank() != x.rank()) malformed("its kernel has the shape {}", toString(kernel.shape()));
  WindowSpec window{.strides = call.perAxis("strides", axes),
                    .dilations = call.perAxis("dilation_rate", axes)};
  if (axes == 1 && call.node.text("padding") == "causal") {
    window.before = {((kernel.dim(0) - 1) * window.dilations[0]).value()};
  } else {
    window.padding = paddingOf(call);
  }
  return window;
}

// From [spatial..., in, multiplier].
Value depthwise(const LayerCall& call, Value x, Value kernel) {
  const WindowSpec window = convolutionWindow(call, x, kernel);
  if (kernel.dim(-2).differsFrom(x.dim(-1)))
    malformed("its kernel takes {} channels, but gets {}", kernel.dim(-2).toString(), x.dim(-1).toString());
  Dims shape = kernel.shape();
  shape.back() = kernel.dim(-2) * kernel.dim(-1);
  shape[shape.size() - 2] = 1;
  return call.b.conv(x, call.b.reshape(kernel, shape), window);
}

Value plainConvolution(const LayerCall& call, Value x) {
  const Value kernel = call.weight("kernel");
  const WindowSpec window = convolutionWindow(call, x, kernel);
  if (const Dim channels = kernel.dim(-2) * call.node.integer("groups"); channels.differsFrom(x.dim(-1)))
    malformed("its kernel takes {} channels, but gets {}", channels.toString(), x.dim(-1).toString());
  return call.b.conv(x, kernel, window);
}

Value transposedConvolution(const LayerCall& call, Value x) {
  const Value kernel = call.weight("kernel");
  const WindowSpec window = convolutionWindow(call, x, kernel);
  if (!window.before.empty()) unsupported("causal padding is not implemented");
  const size_t axes = window.strides.size();
  const Ints extra = call.isNone("output_padding") ? Ints() : call.perAxis("output_padding", axes);
  Dims sizes;
  for (size_t i = 0; i < axes; ++i) {
    const int64_t stride = window.strides[i];
    const int64_t reach = ((kernel.shape()[i] - 1) * window.dilations[i] + 1).value();
    const bool same = window.padding != Padding::Explicit;
    const Dim last = extra.empty() ? Dim(same ? stride : std::max(reach, stride))
                                   : Dim(same ? reach % 2 : reach) + extra[i];
    sizes.push_back((x.shape()[i + 1] - 1) * stride + last);
  }
  if (window.padding == Padding::Explicit) return call.b.convTranspose(x, kernel, window, 1, sizes);
  WindowSpec cropping = window;
  padSameOver(cropping, Dims(kernel.shape().begin(), kernel.shape().end() - 2), sizes);
  return call.b.convTranspose(x, kernel, cropping, 1, sizes);
}

// The activation sees the layer's own order of axes, which matters to a softmax.
Rule convolution(Value (*convolve)(const LayerCall&, Value)) {
  return onCall([convolve](const LayerCall& call) {
    const ChannelOrder order = call.channelOrder();
    // Keras 2 writes this option for every kind.
    if (convolve != plainConvolution && call.node.integer("groups", 1) != 1)
      unsupported("groups are not implemented");
    const Value y = biased(call, convolve(call, toChannelsLast(call.realInput(), order)));
    return activationOf(call)(fromChannelsLast(y, order));
  });
}

Rule pooling(PoolKind kind) {
  return onCall([kind](const LayerCall& call) {
    const Value x = toChannelsLast(call.input(), call.channelOrder());
    const size_t axes = call.spatialAxes(x);
    const WindowSpec window{.size = call.perAxis("pool_size", axes),
                            .strides = call.perAxis(call.isNone("strides") ? "pool_size" : "strides", axes),
                            .padding = paddingOf(call)};
    return fromChannelsLast(call.b.pool(kind, x, window), call.channelOrder());
  });
}

Rule globalPooling(ReduceKind kind) {
  return onCall([kind](const LayerCall& call) {
    Builder& b = call.b;
    const Value x = call.input();
    const int64_t first = call.channelOrder() == ChannelOrder::Last ? 1 : 2;
    const Ints axes = axisRange(first, first + static_cast<int64_t>(call.spatialAxes(x)));
    const bool keepAxes = call.node.flag("keepdims");
    const Value mask = call.optional("mask");
    if (!mask) return b.reduce(kind, x, axes, keepAxes);
    const Value counted = b.cast(b.unsqueeze(mask, {3 - first}), x.dtype());
    const Value kept = b.select(b.cast(counted, DType::Bool), x, b.scalarLike(x, 0));
    return b.reduce(ReduceKind::Sum, kept, axes, keepAxes) /
           b.reduce(ReduceKind::Sum, counted, axes, keepAxes);
  });
}

}  // namespace

void addWindowRules(RuleTable& rules) {
  rules.add(inEachRank("Conv"), convolution(plainConvolution));
  rules.add(inEachRank("Conv", "Transpose"), convolution(transposedConvolution));
  rules.add({"DepthwiseConv1D", "DepthwiseConv2D"}, convolution([](const LayerCall& call, Value x) {
              return depthwise(call, x, call.weight("kernel"));
            }));
  rules.add({"SeparableConv1D", "SeparableConv2D"}, convolution([](const LayerCall& call, Value x) {
              return call.b.conv(depthwise(call, x, call.weight("depthwise_kernel")),
                                 call.weight("pointwise_kernel"), {});
            }));
  rules.add(inEachRank("MaxPooling"), pooling(PoolKind::Max));
  rules.add(inEachRank("AveragePooling"), pooling(PoolKind::Average));
  rules.add(inEachRank("GlobalMaxPooling"), globalPooling(ReduceKind::Max));
  rules.add(inEachRank("GlobalAveragePooling"), globalPooling(ReduceKind::Mean));
}

}  // namespace opscope::keras
