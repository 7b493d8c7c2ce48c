#pragma once

#include <cstdlib>

#include "model/model.h"

namespace opscope {

// The key in the metadata of a node whose result has the shape [batch, channels, pixels...], but holds its
// elements as [batch, channels / block, pixels..., block].
inline constexpr const char* channelBlockKey = "channels in blocks of";

// 0 for a result in the usual order.
inline int64_t channelBlockOf(const Node& node) {
  if (node.metadata.empty() || node.metadata.back().first != channelBlockKey) return 0;
  return std::strtoll(node.metadata.back().second.c_str(), nullptr, 10);
}

}  // namespace opscope
