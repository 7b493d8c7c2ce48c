#include "formats/lowering/arrays/space_depth.h"

namespace opscope {
namespace {

void checkBlock(Value x, const Ints& block, const Margins& margins) {
  if (block.size() >= x.shape().size() || margins.before.size() != block.size()) {
    malformed("a block of {} axes with margins for {} does not fit shape {}", block.size(),
              margins.before.size(), toString(x.shape()));
  }
  for (size_t i = 0; i < block.size(); ++i) {
    if (block[i] < 1) malformed("the block's shape {} is not positive", toString(block));
    for (const Dim amount : {margins.before[i], margins.after[i]}) {
      if (amount.isInteger() && amount.value() < 0) malformed("a margin of {} is negative", amount.value());
    }
  }
}

void checkImage(Value x, int64_t block) {
  if (x.rank() != 4) malformed("the input has shape {}, but must have rank 4", toString(x.shape()));
  if (block < 1) malformed("the block size {} is not positive", block);
}

Dim exactQuotient(Dim size, int64_t block) {
  if (size.isInteger() && size.value() % block != 0) {
    malformed("size {} is not a multiple of the block's {}", size.value(), block);
  }
  return size / block;
}

// Pads the axes after the batch; with a sign of -1, crops them.
Value padSpatial(Value x, const Margins& margins, int64_t sign) {
  Dims before(x.rank(), 0);
  Dims after(x.rank(), 0);
  for (size_t i = 0; i < margins.before.size(); ++i) {
    before[i + 1] = margins.before[i] * sign;
    after[i + 1] = margins.after[i] * sign;
  }
  return x.builder().pad(x, before, after);
}

// Splits x's axes as `parts`, reorders those, and joins them as `result`. The axes after the first `leading`
// take no part.
Value shuffle(Value x, int64_t leading, Dims parts, Ints permutation, Dims result) {
  Builder& b = x.builder();
  for (int64_t axis = leading; axis < x.rank(); ++axis) {
    permutation.push_back(static_cast<int64_t>(parts.size()));
    parts.push_back(x.dim(axis));
    result.push_back(x.dim(axis));
  }
  return b.reshape(b.transpose(b.reshape(x, parts), permutation), result);
}

}  // namespace

Value spaceToBatch(Value x, const Ints& block, const Margins& padding) {
  checkBlock(x, block, padding);
  const Value padded = padSpatial(x, padding, 1);
  const auto count = static_cast<int64_t>(block.size());
  Dims parts{x.dim(0)};
  Dims result{x.dim(0) * product(block)};
  Ints permutation(2 * count + 1, 0);
  for (int64_t i = 0; i < count; ++i) {
    result.push_back(exactQuotient(padded.dim(i + 1), block[i]));
    parts.insert(parts.end(), {result.back(), block[i]});
    permutation[i] = 2 * i + 2;
    permutation[count + 1 + i] = 2 * i + 1;
  }
  return shuffle(padded, count + 1, parts, permutation, result);
}

Value batchToSpace(Value x, const Ints& block, const Margins& crops) {
  checkBlock(x, block, crops);
  const auto count = static_cast<int64_t>(block.size());
  Dims parts = toDims(block);
  parts.push_back(exactQuotient(x.dim(0), product(block)));
  Dims result{parts.back()};
  Ints permutation{count};
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back(x.dim(i + 1));
    result.push_back(x.dim(i + 1) * block[i]);
    permutation.insert(permutation.end(), {count + 1 + i, i});
  }
  return padSpatial(shuffle(x, count + 1, parts, permutation, result), crops, -1);
}

Value spaceToDepth(Value x, int64_t block, ChannelOrder layout, BlockOrder order) {
  checkImage(x, block);
  const Value image = toChannelsLast(x, layout);
  const Dim height = exactQuotient(image.dim(1), block);
  const Dim width = exactQuotient(image.dim(2), block);
  const Ints permutation =
      order == BlockOrder::BlockThenChannel ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4};
  return fromChannelsLast(shuffle(image, 4, {image.dim(0), height, block, width, block, image.dim(3)},
                                  permutation, {image.dim(0), height, width, image.dim(3) * block * block}),
                          layout);
}

Value depthToSpace(Value x, int64_t block, ChannelOrder layout, BlockOrder order) {
  checkImage(x, block);
  const Value image = toChannelsLast(x, layout);
  const Dim channels = exactQuotient(image.dim(3), product(Ints{block, block}));
  const bool blockFirst = order == BlockOrder::BlockThenChannel;
  Dims parts{image.dim(0), image.dim(1), image.dim(2), block, block};
  parts.insert(blockFirst ? parts.end() : parts.begin() + 3, channels);
  return fromChannelsLast(
      shuffle(image, 4, parts, blockFirst ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 4, 2, 5, 3},
              {image.dim(0), image.dim(1) * block, image.dim(2) * block, channels}),
      layout);
}

}  // namespace opscope
