#pragma once

#include <cmath>
#include <cstdint>

#include "engine/math/host_device.h"

// The C library's functions stop a loop from being vectorised, so the float32 ones that networks use most
// are written here without branches. Each is within 3 units in the last place, and treats NaN, infinities
// and denormals as the library does. The polynomials are minimax fits.
namespace opscope::math {

OPSCOPE_HOST_DEVICE inline double exp(double x) { return std::exp(x); }
OPSCOPE_HOST_DEVICE inline double log(double x) { return std::log(x); }
OPSCOPE_HOST_DEVICE inline double tanh(double x) { return std::tanh(x); }
OPSCOPE_HOST_DEVICE inline double erf(double x) { return std::erf(x); }

// The coefficients are in order of falling power.
template <class... Rest>
OPSCOPE_HOST_DEVICE inline float polynomial(float x, float first, Rest... rest) {
  ((first = first * x + rest), ...);
  return first;
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float ln2High = 0.693359375F;
constexpr float ln2Low = -2.12194440e-4F;

OPSCOPE_HOST_DEVICE inline float exp(float x) {
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  const bool vanishes = x < -104.0F;
  const float bounded = vanishes ? 0.0F : (x > 89.0F ? 89.0F : x);
  const float shifted = bounded * 1.44269504F + rounder;
  const float n = shifted - rounder;
  const float r = bounded - n * ln2High - n * ln2Low;
  const float tail =
      polynomial(r, 1.395051577e-03F, 8.368909017e-03F, 4.166620542e-02F, 1.666651867e-01F, 0.5F);
  // 2^n comes in two factors, since it may itself be out of range.
  const uint32_t biased = fromBits<uint32_t>(shifted) - fromBits<uint32_t>(rounder) + 254U;
  const uint32_t half = biased >> 1;
  const float result =
      (tail * r * r + r + 1.0F) * fromBits<float>(half << 23) * fromBits<float>((biased - half) << 23);
  return vanishes ? 0.0F : result;
}

OPSCOPE_HOST_DEVICE inline float log(float x) {
  const bool denormal = x < 0x1p-126F;
  const auto bits = fromBits<uint32_t>(denormal ? x * 0x1p24F : x);
  // x = m * 2^exponent, with m between the square roots of 1/2 and 2.
  const int32_t exponent = static_cast<int32_t>(bits - 0x3f3504f3U) >> 23;
  const float f = fromBits<float>(bits - (static_cast<uint32_t>(exponent) << 23)) - 1.0F;
  const float s = f / (f + 2.0F);
  const float series = s * s * polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const float e = static_cast<float>(exponent) - (denormal ? 24.0F : 0.0F);
  const float result = e * ln2High + (f - s * (f - series) + e * ln2Low);
  const float notPositive = x == 0 ? -INFINITY : NAN;
  const float ofPositive = x < INFINITY ? result : x;
  return x > 0 ? ofPositive : notPositive;
}

OPSCOPE_HOST_DEVICE inline float tanh(float x) {
  const float a = std::fabs(x);
  const float s = a * a;
  const float small = a + a * s *
                              polynomial(s, -5.717011016e-03F, 2.065055400e-02F, -5.374348673e-02F,
                                         1.333149113e-01F, -3.333328392e-01F);
  const float large = 1.0F - 2.0F / (exp(2.0F * (a > 10.0F ? 10.0F : a)) + 1.0F);
  return std::copysign(a < 0.625F ? small : large, x);
}

OPSCOPE_HOST_DEVICE inline float erf(float x) {
  const float a = std::fabs(x);
  const float small =
      a + a * polynomial(a * a, 7.889108894e-05F, -8.020838096e-04F, 5.189534982e-03F, -2.685444441e-02F,
                         1.128360017e-01F, -3.761262714e-01F, 1.283791659e-01F);
  const float t = (a > 4.0F ? 4.0F : a) - 1.0F;
  const float large =
      1.0F - exp(polynomial(t, 1.543185850e-04F, -1.714054522e-03F, 9.750004278e-03F, -4.142494746e-02F,
                            -8.431352722e-01F, -2.638965556e+00F, -1.849605530e+00F));
  return std::copysign(a < 1.0F ? small : large, x);
}

}  // namespace opscope::math
