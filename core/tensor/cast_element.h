#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace opscope {

template <class Integer, class Float>
constexpr Integer truncatedTo(Float value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Float>(Limits::max())) return Limits::max();
  if (value <= static_cast<Float>(Limits::min())) return Limits::min();
  return value > static_cast<Float>(Limits::min()) ? static_cast<Integer>(value) : 0;  // Else it is NaN.
}

// One element of convertElements. It is constexpr so that GPU kernels can call it too.
template <class To, class From>
constexpr To castElement(From value) {
  if constexpr (!std::is_floating_point_v<From> || !std::is_integral_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, uint64_t>) {
    return value < 0 ? truncatedTo<int64_t>(value) : truncatedTo<To>(value);
  } else if constexpr (sizeof(To) == 8 || std::is_same_v<To, uint32_t>) {
    return static_cast<To>(truncatedTo<int64_t>(value));
  } else {
    return static_cast<To>(truncatedTo<int32_t>(value));
  }
}

}  // namespace opscope
