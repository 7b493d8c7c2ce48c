#pragma once

#include "engine/builder.h"

// The primitives are channels-last. These bring other layouts to them and back, at any rank from 2 on.
namespace opscope {

enum class ChannelOrder : uint8_t {
  Last,   // [batch, spatial..., channels]
  First,  // [batch, channels, spatial...]
};

// From a tensor in `order`, and back to it. Both do nothing for ChannelOrder::Last.
Value toChannelsLast(Value x, ChannelOrder order = ChannelOrder::First);
Value fromChannelsLast(Value x, ChannelOrder order = ChannelOrder::First);

// [a, b, spatial...] to [spatial..., b, a]: a channels-first format's weights [out, in / groups, ...] as
// Builder::conv takes them, and its [in, out / groups, ...] as Builder::convTranspose does.
Value spatialAxesFirst(Value weights);

// A vector with one element for each channel, reshaped to broadcast along that axis of x.
Value alongAxis(Value vector, Value x, int64_t axis);

}  // namespace opscope
