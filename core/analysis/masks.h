#pragma once

#include <cmath>

// The values that models add to scores, or put in their place, so that Softmax or a maximum ignores them.
namespace opscope {

// No mask is above this, so most tensors need no closer look.
inline constexpr double highestMask = -9000;

// A type's lowest value or -Inf, which no measurement comes near by chance.
inline bool isBottomValue(double x) { return x <= -1e30 || (x <= -64800 && x >= -65536); }

// That, or one of the round numbers that authors write in its place: -1e4, -1e9, -2^32, or the sum of two.
// The score that it was added to, or a quantizer's step, may have moved it a little.
inline bool isMaskValue(double x) {
  if (!(x <= highestMask)) return false;
  constexpr double drift = 0.01;
  const auto isNear = [&](double round) { return std::abs(x + round) <= drift * round; };
  const double decade = std::pow(10, std::round(std::log10(-x)));
  return isBottomValue(x) || isNear(decade) || isNear(2 * decade) || isNear(0x1p32);
}

}  // namespace opscope
