#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/samediff/rules.h"

namespace opscope::samediff {
namespace {

// The integers of a convolution or a pooling start with the window's sizes, strides, padding and dilations,
// each for every spatial axis, and then a padding mode.
WindowSpec windowOf(const Op& op, size_t axes) {
  const auto list = [&](size_t which) { return op.arguments.integersFrom(which * axes, axes); };
  WindowSpec window{.size = list(0), .strides = list(1), .dilations = list(3)};
  const int64_t mode = op.arguments.integer(4 * axes);
  if (mode == 0) {
    window.before = window.after = list(2);
  } else if (mode == 1) {
    window.padding = Padding::SameUpper;
  } else {
    unsupported("it has padding mode {}", mode);
  }
  return window;
}

// The catalogue calls this argument isNCHW, but 1 means channels last.
ChannelOrder orderAt(const Op& op, size_t index) {
  return op.arguments.integer(index, 0) != 0 ? ChannelOrder::Last : ChannelOrder::First;
}

// From [out, in, spatial...] (format 1) or [out, spatial..., in] (format 2) to [spatial..., in, out].
Value filtersOf(const Op& op, int64_t format) {
  if (format < 0 || format > 2) malformed("there is no weight format {}", format);
  if (format == 1) return spatialAxesFirst(op.input(1));
  return format == 2 ? op.b.moveAxis(op.input(1), 0, -1) : op.input(1);
}

Value convolve(const Op& op, size_t axes, bool depthwise) {
  const ChannelOrder order = orderAt(op, 4 * axes + 1);
  Value filters = filtersOf(op, op.arguments.integer(4 * axes + 2, 0));
  WindowSpec window = windowOf(op, axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    if (window.size[axis] > 0 && filters.dim(axis).differsFrom(window.size[axis])) {
      malformed("the weights {} do not fit a window of {}", toString(op.input(1).shape()),
                toString(window.size));
    }
  }
  window.size.clear();
  if (depthwise)
    filters = op.b.reshape(filters, {filters.dim(0), filters.dim(1), 1, filters.dim(2) * filters.dim(3)});
  Value y = op.b.conv(toChannelsLast(op.input(0), order), filters, window);
  if (op.node.hasInput(2)) y = y + op.b.reshape(op.input(2), {-1});
  return fromChannelsLast(y, order);
}

Value pool(const Op& op, size_t axes, bool average) {
  const ChannelOrder order = orderAt(op, 4 * axes + 2);
  PoolKind kind = PoolKind::Max;
  if (average)
    kind = op.arguments.integer(4 * axes + 1) == 0 ? PoolKind::Average : PoolKind::AverageWithPadding;
  return fromChannelsLast(op.b.pool(kind, toChannelsLast(op.input(0), order), windowOf(op, axes)), order);
}

// The integers say whether to transpose each operand and the result; the first float scales the product.
Value matMul(const Op& op) {
  const auto transposes = [&](int which) { return op.arguments.integer(which, 0) != 0; };
  if (op.arguments.number(1, 0) != 0) unsupported("it adds to whatever its output held before");
  Value product = op.b.matMul(op.input(0), op.input(1), transposes(0), transposes(1));
  if (transposes(2) && product.rank() >= 2) product = op.b.moveAxis(product, -1, -2);
  return op.arguments.number(0, 1) != 1 ? product * op.arguments.number(0) : product;
}

Value dense(const Op& op) {
  if (op.arguments.allIntegers() != Ints(op.arguments.integers.size())) {
    unsupported("the meaning of its integer arguments depends on ND4J's version");
  }
  return op.b.matMul(op.input(0), op.input(1)) + op.input(2);
}

Value addBias(const Op& op) {
  return op.input(0) + alongAxis(op.b.reshape(op.input(1), {-1}), op.input(0), op.arguments.flag(0) ? 1 : -1);
}

// (x, mean, variance), then a scale and an offset if the first two integers say so.
Value normalizeBatch(const Op& op) {
  if (op.arguments.integers.size() > 3) unsupported("it has several channel axes");
  int next = 3;
  const Value scale = op.arguments.integer(0) != 0 ? op.input(next++) : Value();
  const Value offset = op.arguments.integer(1) != 0 ? op.input(next) : Value();
  return batchNorm(op.input(0), scale, offset, op.input(1), op.input(2), op.arguments.number(0),
                   op.arguments.integer(2, -1));
}

// A constant slice gives zeros.
Value standardize(const Op& op, const Ints& axes) {
  if (axes.empty()) malformed("it has no axes");
  return computeWide(op.input(0), [&](Value x) {
    const auto [mean, variance] = moments(x, axes, true);
    return (x - mean) / (op.b.unary(UnaryKind::Sqrt, variance) + 1e-12);
  });
}

Value normalizeLayer(const Op& op) {
  const int64_t channels = op.arguments.flag(0, true) ? 1 : -1;
  const Value y = standardize(op, op.arguments.allIntegers()) * alongAxis(op.input(1), op.input(0), channels);
  return op.node.hasInput(2) ? y + alongAxis(op.input(2), y, channels) : y;
}

}  // namespace

void addNetworkRules(RuleTable& rules) {
  rules.add("conv1d", positional([](const Op& op) { return convolve(op, 1, false); }));
  rules.add("conv2d", positional([](const Op& op) { return convolve(op, 2, false); }));
  rules.add("conv3dnew", positional([](const Op& op) { return convolve(op, 3, false); }));
  rules.add("depthwise_conv2d", positional([](const Op& op) { return convolve(op, 2, true); }));
  rules.add("avgpool2d", positional([](const Op& op) { return pool(op, 2, true); }));
  rules.add("maxpool2d", positional([](const Op& op) { return pool(op, 2, false); }));
  rules.add("avgpool3dnew", positional([](const Op& op) { return pool(op, 3, true); }));
  rules.add("maxpool3dnew", positional([](const Op& op) { return pool(op, 3, false); }));
  rules.add("matmul", positional(matMul));
  rules.add("xw_plus_b", positional(dense));
  rules.add("relu_layer", positional([](const Op& op) {
              return op.b.binary(BinaryKind::Max, dense(op), op.arguments.number(0, 0));
            }));
  rules.add("biasadd", positional(addBias));
  rules.add("batchnorm", positional(normalizeBatch));
  rules.add("standardize",
            positional([](const Op& op) { return standardize(op, toInts(op.inputOrIntegers(1))); }));
  rules.add("layer_norm", positional(normalizeLayer));
  rules.add("softmax",
            positional([](const Op& op) { return op.b.softmax(op.input(0), op.arguments.integer(0, -1)); }));
  rules.add("log_softmax", positional([](const Op& op) {
              return op.b.softmax(op.input(0), op.arguments.integer(0, -1), true);
            }));
}

}  // namespace opscope::samediff
