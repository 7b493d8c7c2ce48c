#include <algorithm>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/onnx/ort/channel_blocks.h"
#include "formats/onnx/rules/rules.h"

// ONNX Runtime's NCHWc ops. A blocked tensor has the shape [batch, channels, height, width], but its elements
// lie as [batch, channels / block, height, width, block]. They stay so here, as the standard ops between
// these nodes rely on that order.
namespace opscope::onnx {
namespace {

int64_t blockOf(const NodeView& node) { return positiveInteger(node, blockAttribute); }

Dim blocksIn(const NodeView& node, Dim channels) {
  const int64_t block = blockOf(node);
  if (channels.isInteger() && channels.value() % block != 0)
    malformed("{} channels do not fill blocks of {}", channels.value(), block);
  return channels / block;
}

Value imageInput(const NodeView& node, int input) {
  const Value x = node.input(input);
  if (x.rank() != 4) malformed("input {} is {}, but must have 4 axes", input, toString(x.shape()));
  return x;
}

// Gives channels-last.
Value unblockedInput(const NodeView& node, int input) {
  const Value x = imageInput(node, input);
  Builder& b = x.builder();
  const Value blocks = b.reshape(x, {x.dim(0), blocksIn(node, x.dim(1)), x.dim(2), x.dim(3), blockOf(node)});
  return b.reshape(b.transpose(blocks, {0, 2, 3, 1, 4}), {x.dim(0), x.dim(2), x.dim(3), x.dim(1)});
}

// Takes channels-last.
Value inBlocks(const NodeView& node, Value x) {
  Builder& b = x.builder();
  const Value blocks = b.reshape(x, {x.dim(0), x.dim(1), x.dim(2), blocksIn(node, x.dim(3)), blockOf(node)});
  return b.reshape(b.transpose(blocks, {0, 3, 1, 2, 4}), {x.dim(0), x.dim(3), x.dim(1), x.dim(2)});
}

// They lie as [out / block, in / inner, height, width, inner, block]. `inner` is the block, or 1 where each
// filter reads less than a block.
Value unblockedFilters(const NodeView& node) {
  const Value w = imageInput(node, 1);
  Builder& b = w.builder();
  const int64_t block = blockOf(node);
  const bool readsBlocks = w.dim(1).value() >= block;
  const Value blocks =
      b.reshape(w, {blocksIn(node, w.dim(0)), readsBlocks ? blocksIn(node, w.dim(1)) : w.dim(1), w.dim(2),
                    w.dim(3), readsBlocks ? block : 1, block});
  return b.reshape(b.transpose(blocks, {0, 5, 1, 4, 2, 3}), w.shape());
}

ChannelOrder plainOrder(const NodeView& node) {
  return node.flag("channels_last") ? ChannelOrder::Last : ChannelOrder::First;
}

Value reorderInput(Builder& b, const NodeView& node) {
  const Value x = toChannelsLast(imageInput(node, 0), plainOrder(node));
  const Dim padding = ceilDiv(x.dim(3), blockOf(node)) * blockOf(node) - x.dim(3);
  return inBlocks(node, b.pad(x, {0, 0, 0, 0}, {0, 0, 0, padding}));
}

Value reorderOutput(Builder& b, const NodeView& node) {
  const Value x = unblockedInput(node, 0);
  const int64_t channels = positiveInteger(node, "channels");
  if (x.dim(3).differsFrom(ceilDiv(Dim(channels), blockOf(node)) * blockOf(node)))
    malformed("{} channels are not {} in blocks of {}", x.dim(3).toString(), channels, blockOf(node));
  return fromChannelsLast(b.narrow(x, 3, 0, channels), plainOrder(node));
}

Value blockedConv(Builder&, const NodeView& node) {
  if (node.has(blockDoubtAttribute)) node.note(node.text(blockDoubtAttribute));
  const Value weights = unblockedFilters(node);
  const bool readsPlain = node.integer("group") == 1 && weights.dim(1).value() < blockOf(node);
  const Value x = readsPlain ? toChannelsLast(imageInput(node, 0)) : unblockedInput(node, 0);
  const Value y = plusInput(convolve(node, x, weights), node, 2);
  return inBlocks(node, withFusedActivation(node, node.hasInput(3) ? y + unblockedInput(node, 3) : y));
}

Value blockedUpsample(Builder& b, const NodeView& node) {
  using enum ResizeCoordinates;
  const Value x = unblockedInput(node, 0);
  const Ints scales = node.ints("scales");
  if (scales.size() != 4 || scales[0] != 1 || scales[1] != 1 || std::ranges::min(scales) < 1)
    malformed("the scales {} do not enlarge an image", toString(scales));
  ResizeOptions options{
      interpolationOf(node),
      choice<ResizeCoordinates>(
          node, "coordinate_transformation_mode",
          {{"asymmetric", Asymmetric}, {"align_corners", AlignCorners}, {"half_pixel", HalfPixel}})};
  if (options.interpolation == Interpolation::Cubic) unsupported("cubic interpolation is not implemented");
  if (options.interpolation == Interpolation::Nearest) options.coordinates = Asymmetric;
  return inBlocks(node, resize(b, x, {{1, x.dim(1) * scales[2]}, {2, x.dim(2) * scales[3]}}, options));
}

}  // namespace

void addBlockedLayout(RuleTable& rules) {
  rules.add(nchwcDomain, "ReorderInput", reorderInput);
  rules.add(nchwcDomain, "ReorderOutput", reorderOutput);
  rules.add(nchwcDomain, "Conv", blockedConv);
  rules.add(nchwcDomain, "Upsample", blockedUpsample);
  rules.add(nchwcDomain, "MaxPool", [](Builder&, const NodeView& node) {
    node.ignore({"storage_order"});  // It gives no indices.
    return inBlocks(node, largestPool(node, unblockedInput(node, 0)));
  });
  rules.add(nchwcDomain, "AveragePool", [](Builder&, const NodeView& node) {
    return inBlocks(node, averagePool(node, unblockedInput(node, 0)));
  });
  rules.add(nchwcDomain, {"GlobalAveragePool", "GlobalMaxPool"}, [](Builder&, const NodeView& node) {
    const ReduceKind kind = node.op() == "GlobalMaxPool" ? ReduceKind::Max : ReduceKind::Mean;
    return inBlocks(node, globalPool(kind, unblockedInput(node, 0)));
  });
}

}  // namespace opscope::onnx
