#pragma once

#include <optional>

#include "tensor/dim.h"

namespace opscope {

// The axis that so many labels name: the last of that size.
inline std::optional<size_t> axisOfLabels(const Ints& shape, size_t count) {
  for (size_t axis = shape.size(); count > 0 && axis-- > 0;) {
    if (shape[axis] == static_cast<int64_t>(count)) return axis;
  }
  return std::nullopt;
}

}  // namespace opscope
