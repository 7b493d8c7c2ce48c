#include "analysis/sources/plain_channels.h"

#include "model/channel_block.h"

namespace opscope {
namespace {

// Within each block of channels, swaps the channel's axis with that of the pixels.
OrderedTensor swapInBlocks(const SourceTensor& tensor, const OrderedTensor& values, int64_t block,
                           bool isStored) {
  if (block == 0) return values;
  const int64_t pixels = tensor.shape[2] * tensor.shape[3], blocks = product(tensor.shape) / pixels / block;
  const Tensor split =
      values.inRowMajor().reshaped(isStored ? Ints{blocks, pixels, block} : Ints{blocks, block, pixels});
  return OrderedTensor::rowMajor(
      OrderedTensor::rowMajor(split).transposed({0, 2, 1}).inRowMajor().reshaped(tensor.shape));
}

}  // namespace

int64_t channelBlockOf(const Model& model, const SourceTensor& tensor) {
  const Ints& shape = tensor.shape;
  const int64_t block = tensor.nodes.empty() ? 0 : channelBlockOf(nodeAt(model, tensor.nodes[0]));
  // For broadcasting, the block is sometimes a fifth axis.
  const bool fits =
      block > 0 && (shape.size() == 4 ? shape[1] % block == 0 : shape.size() == 5 && shape[4] == block);
  return fits && product(shape) > 0 ? block : 0;
}

OrderedTensor withPlainChannels(const Model& model, const SourceTensor& tensor, const OrderedTensor& stored) {
  return swapInBlocks(tensor, stored, channelBlockOf(model, tensor), true);
}

OrderedTensor withStoredChannels(const Model& model, const SourceTensor& tensor, const OrderedTensor& plain) {
  return swapInBlocks(tensor, plain, channelBlockOf(model, tensor), false);
}

}  // namespace opscope
