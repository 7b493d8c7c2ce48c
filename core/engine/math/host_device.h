#pragma once

// The headers of this folder hold the arithmetic that all devices share.
#ifdef __CUDACC__
#define OPSCOPE_HOST_DEVICE __host__ __device__
#else
#define OPSCOPE_HOST_DEVICE
#endif

namespace opscope::math {

template <class To, class From>
OPSCOPE_HOST_DEVICE inline To fromBits(From bits) {
  static_assert(sizeof(To) == sizeof(From));
  To value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace opscope::math
