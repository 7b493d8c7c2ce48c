#pragma once

#include "formats/lowering/arrays/channel_order.h"
#include "formats/pt2/rules/operator.h"

namespace opscope::pt2 {

// The 2 of "max_pool2d_with_indices".
inline size_t spatialAxesOf(const Operator& op) { return op.name()[op.name().find_first_of("123")] - '0'; }

// Brings channels-first images, whose batch axis may be left out, to the primitives' layout and back.
class Images {
 public:
  Images(Value x, size_t spatialAxes) : isBatch_(x.rank() != static_cast<int>(spatialAxes) + 1) {
    channelsLast = toChannelsLast(isBatch_ ? x : x.builder().unsqueeze(x, {0}));
  }

  Value restore(Value y) const {
    return isBatch_ ? fromChannelsLast(y) : y.builder().squeeze(fromChannelsLast(y), {0});
  }

  Value channelsLast;

 private:
  bool isBatch_;
};

}  // namespace opscope::pt2
