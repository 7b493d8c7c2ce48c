#include "formats/lowering/arrays/channel_order.h"

namespace opscope {

Value toChannelsLast(Value x, ChannelOrder order) {
  return order == ChannelOrder::Last ? x : x.builder().moveAxis(x, 1, -1);
}

Value fromChannelsLast(Value x, ChannelOrder order) {
  return order == ChannelOrder::Last ? x : x.builder().moveAxis(x, -1, 1);
}

Value spatialAxesFirst(Value weights) {
  if (weights.rank() < 2) malformed("the weights have rank {}, too low for a convolution", weights.rank());
  Ints permutation = axisRange(2, weights.rank());
  permutation.insert(permutation.end(), {1, 0});
  return weights.builder().transpose(weights, permutation);
}

Value alongAxis(Value vector, Value x, int64_t axis) {
  const Dim count = vector.size();
  if (!count.is(1) && count.differsFrom(x.dim(axis))) {
    malformed("axis {} of {} does not fit a parameter of shape {}", x.axis(axis), toString(x.shape()),
              toString(vector.shape()));
  }
  Dims shape(x.rank() - x.axis(axis), 1);
  shape.front() = count;
  return x.builder().reshape(vector, shape);
}

}  // namespace opscope
