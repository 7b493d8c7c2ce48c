#pragma once

#include "engine/builder.h"
#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/arrays/indexing.h"

// Moves blocks of pixels into the batch or the channels, and back.
namespace opscope {

// x is [batch, one axis for each entry of `block`..., the rest...].
Value spaceToBatch(Value x, const Ints& block, const Margins& padding);
Value batchToSpace(Value x, const Ints& block, const Margins& crops);

// How the deep tensor's channel axis is composed, from its slowest part to its fastest.
enum class BlockOrder : uint8_t {
  BlockThenChannel,  // TensorFlow's, and ONNX's DCR.
  ChannelThenBlock,  // PyTorch's pixel shuffle, and ONNX's CRD.
};

// x has rank 4.
Value spaceToDepth(Value x, int64_t block, ChannelOrder layout = ChannelOrder::Last,
                   BlockOrder order = BlockOrder::BlockThenChannel);
Value depthToSpace(Value x, int64_t block, ChannelOrder layout = ChannelOrder::Last,
                   BlockOrder order = BlockOrder::BlockThenChannel);

}  // namespace opscope
