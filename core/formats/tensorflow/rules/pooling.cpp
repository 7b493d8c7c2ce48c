#include <algorithm>
#include <limits>

#include "formats/lowering/arrays/indexing.h"
#include "formats/tensorflow/rules/operands.h"

// Pooling, and the other ops that slide a window without weighing it.
namespace opscope::tensorflow {
namespace {

// Maxout: the window covers channels only, and does not overlap.
Value maxOverChannels(Builder& b, Value x, const Ints& sizes, const Ints& strides) {
  if (sizes != strides || sizes != Ints{1, 1, 1, sizes.back()} || sizes.back() < 1) {
    unsupported("pooling over channels needs a stride of its size, and no spatial window");
  }
  const Value groups = b.reshape(x, {x.dim(0), x.dim(1), x.dim(2), x.dim(3) / sizes.back(), sizes.back()});
  return b.reduce(ReduceKind::Max, groups, {4}, false);
}

Value lowerPool(Builder& b, const NodeView& node) {
  const bool fromInputs = node.op() == "MaxPoolV2";
  const Ints sizes = fromInputs ? b.ints(node.input(1)) : node.ints("ksize");
  const Ints strides = fromInputs ? b.ints(node.input(2)) : node.ints("strides");
  const Value x = inputOfRank(node, 0, node.op().ends_with("3D") ? 5 : 4);
  const ChannelOrder order = channelOrderOf(node);
  const PoolKind kind = node.op().starts_with("Max") ? PoolKind::Max : PoolKind::Average;
  if (kind == PoolKind::Max && order == ChannelOrder::Last && sizes.size() == 4 && sizes.back() != 1) {
    node.ignore({"padding"});  // The window is one pixel.
    return maxOverChannels(b, x, sizes, strides);
  }
  return fromChannelsLast(
      b.pool(kind, toChannelsLast(x, order), windowOf(node, x.rank(), sizes, strides, {})), order);
}

Values lowerMaxPoolWithArgmax(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 0, 4);
  const WindowSpec window = windowOf(node, 4, node.ints("ksize"), node.ints("strides"), {});
  Value pixels = b.pool(PoolKind::ArgMax, x, window);
  if (node.flag("include_batch_in_index"))
    pixels = pixels + positionsAlong(x, 0) * b.fromDim(x.dim(1) * x.dim(2));
  const Value places = pixels * b.fromDim(x.dim(3)) + positionsAlong(x, 3);
  return {b.pool(PoolKind::Max, x, window), b.cast(places, node.dtype("Targmax"))};
}

// Replaces an axis by two: the window's positions, and its taps. Taps beyond the edge read `fill`.
Value unfold(Value x, int axis, const WindowSpec& window, size_t entry, double fill) {
  Builder& b = x.builder();
  const int64_t taps = window.size[entry];
  const int64_t stride = window.strides[entry];
  const int64_t rate = window.dilations.empty() ? 1 : window.dilations[entry];
  if (std::min({taps, stride, rate}) < 1) malformed("the window's sizes, strides and rates must be positive");
  const Dim reach = Dim(taps - 1) * rate + 1;
  const Dim size = x.dim(axis);
  const bool same = window.padding == Padding::SameUpper;
  const Dim positions =
      checkedCount(same ? ceilDiv(size, stride) : (size - reach) / stride + 1, "the result's size");
  const Dim excess = (positions - 1) * stride + reach - size;
  if (excess.isInteger() && excess.value() > 0) {
    Dims before(x.rank(), 0);
    Dims after(x.rank(), 0);
    before[axis] = excess / 2;
    after[axis] = excess - before[axis];
    x = b.pad(x, before, after, PadMode::Constant, b.scalarLike(x, fill));
  }
  const Value starts = b.unsqueeze(b.iota(DType::Int64, positions), {1}) * b.fromDim(stride);
  return b.gather(x, starts + b.iota(DType::Int64, taps) * b.fromDim(rate), axis);
}

// [batch, positions..., taps..., channels]
Value patchesOf(Value x, const WindowSpec& window, double fill) {
  const auto axes = static_cast<int>(window.strides.size());
  if (window.size.size() != window.strides.size()) malformed("the window has no sizes");
  Ints permutation(2 * axes + 2, 0);
  for (int i = 0; i < axes; ++i) {
    x = unfold(x, 2 * i + 1, window, i, fill);
    permutation[i + 1] = 2 * i + 1;
    permutation[axes + i + 1] = 2 * i + 2;
  }
  permutation.back() = 2 * axes + 1;
  return x.builder().transpose(x, permutation);
}

Value lowerExtractPatches(Builder& b, const NodeView& node) {
  const int rank = node.op() == "ExtractImagePatches" ? 4 : 5;
  const WindowSpec window =
      windowOf(node, rank, node.ints("ksizes"), node.ints("strides"), node.ints("rates", {}));
  const Value patches = patchesOf(inputOfRank(node, 0, rank), window, 0);
  Dims shape(patches.shape().begin(), patches.shape().begin() + rank - 1);
  shape.push_back(product(patches.shape(), rank - 1, patches.rank()));
  return b.reshape(patches, shape);
}

// Grayscale dilation. Integers go through float64, which has an infinity to pad with.
Value lowerDilation(Builder& b, const NodeView& node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value x = inputOfRank(node, 0, 4);
  const Value filter = inputOfRank(node, 1, 3);
  const DType dtype = isFloat(x.dtype()) ? x.dtype() : DType::Float64;
  const WindowSpec window = windowOf(node, 4, toInts({1, filter.dim(0), filter.dim(1), 1}),
                                     node.ints("strides"), node.ints("rates"));
  const Value sums = patchesOf(b.cast(x, dtype), window, -infinity) + b.cast(filter, dtype);
  return b.cast(b.clamp(b.reduce(ReduceKind::Max, sums, {3, 4}, false), lowestValue(x.dtype()), infinity),
                x.dtype());
}

}  // namespace

void addPoolingRules(RuleTable& rules) {
  rules.add({"MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D"}, lowerPool);
  rules.add("MaxPoolWithArgmax", lowerMaxPoolWithArgmax);
  rules.add({"ExtractImagePatches", "ExtractVolumePatches"}, lowerExtractPatches);
  rules.add("Dilation2D", lowerDilation);
}

}  // namespace opscope::tensorflow
