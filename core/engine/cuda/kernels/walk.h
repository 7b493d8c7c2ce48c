#pragma once

#include "engine/cuda/kernels/block.h"

// Index arithmetic. Every index has 64 bits.
namespace opscope::cuda {

// A GPU divides slowly, so numbers below 2^31 are multiplied by a reciprocal (Granlund and Montgomery, 1994).
class Divisor {
 public:
  Divisor() = default;
  Divisor(int64_t value) : value_(value) {
    if (value <= 0 || value > INT32_MAX) return;
    while ((int64_t{1} << shift_) < value) ++shift_;
    multiplier_ = static_cast<uint32_t>((((int64_t{1} << shift_) - value) << 32) / value + 1);
  }

  constexpr int64_t value() const { return value_; }

  OPSCOPE_DEVICE int64_t quotient(int64_t number) const {
    if ((number | value_) > INT32_MAX) return number / value_;
    const auto low = static_cast<uint32_t>(number);
    return (static_cast<uint32_t>(uint64_t{low} * multiplier_ >> 32) + low) >> shift_;
  }

  // Gives the remainder, and leaves the quotient in `number`.
  OPSCOPE_DEVICE int64_t peel(int64_t& number) const {
    const int64_t whole = number;
    number = quotient(whole);
    return whole - number * value_;
  }

 private:
  int64_t value_ = 1;
  uint32_t multiplier_ = 1;
  uint32_t shift_ = 0;
};

struct WalkAxis {
  Divisor size;
  int64_t stride = 0;
};

OPSCOPE_DEVICE inline int64_t offsetAlong(const WalkAxis* axes, int rank, int64_t flat) {
  int64_t offset = 0;
  for (int axis = rank - 1; axis > 0; --axis) offset += axes[axis].size.peel(flat) * axes[axis].stride;
  return offset + flat * axes[0].stride;
}

inline constexpr int mostAxes = 8;

// A StridedLayout without its offset, in the form that a kernel takes.
struct Walk {
  std::array<WalkAxis, mostAxes> axes;
  int rank = 1;

  OPSCOPE_DEVICE int64_t offsetOf(int64_t flat) const { return offsetAlong(axes.data(), rank, flat); }
};

}  // namespace opscope::cuda
