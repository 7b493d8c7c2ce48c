#pragma once

#include <cmath>
#include <cstdint>

#include "engine/math/host_device.h"
#include "engine/modes.h"

// Philox 4x32-10 (Salmon et al., 2011), and the way TensorFlow turns its words into numbers.
namespace opscope::math {

struct PhiloxStream {
  uint64_t key;
  uint64_t counterLow;
  uint64_t counterHigh;
};

struct PhiloxBlock {
  uint32_t words[4];
};

OPSCOPE_HOST_DEVICE inline PhiloxBlock philoxBlock(const PhiloxStream& stream, uint64_t index) {
  const uint64_t low = stream.counterLow + index;
  const uint64_t high = stream.counterHigh + (low < index ? 1 : 0);
  auto a = static_cast<uint32_t>(low), b = static_cast<uint32_t>(low >> 32);
  auto c = static_cast<uint32_t>(high), d = static_cast<uint32_t>(high >> 32);
  auto key0 = static_cast<uint32_t>(stream.key), key1 = static_cast<uint32_t>(stream.key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * a;
    const uint64_t second = uint64_t{0xCD9E8D57} * c;
    a = static_cast<uint32_t>(second >> 32) ^ b ^ key0;
    b = static_cast<uint32_t>(second);
    c = static_cast<uint32_t>(first >> 32) ^ d ^ key1;
    d = static_cast<uint32_t>(first);
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return {{a, b, c, d}};
}

// In [0, 1), from the word's low bits. A narrow float type takes only as many as its mantissa holds.
OPSCOPE_HOST_DEVICE inline float uniformFloat(uint32_t word, int mantissaBits = 23) {
  return fromBits<float>(0x3f800000U | ((word << (23 - mantissaBits)) & 0x7fffffU)) - 1.0F;
}

// The uniform numbers of one block: four floats or two doubles.
OPSCOPE_HOST_DEVICE inline void uniforms(const PhiloxBlock& block, float* values, int mantissaBits = 23) {
  for (int i = 0; i < 4; ++i) values[i] = uniformFloat(block.words[i], mantissaBits);
}

OPSCOPE_HOST_DEVICE inline void uniforms(const PhiloxBlock& block, double* values) {
  for (int i = 0; i < 2; ++i) {
    const uint64_t mantissa = (uint64_t{block.words[2 * i] & 0xfffffU} << 32) | block.words[2 * i + 1];
    values[i] = fromBits<double>((uint64_t{1023} << 52) | mantissa) - 1.0;
  }
}

// Elements are made in groups of this many.
template <class T>
constexpr int groupSize = sizeof(PhiloxBlock) / sizeof(T);

// The Box-Muller transform.
template <class T>
OPSCOPE_HOST_DEVICE inline void normals(const PhiloxBlock& block, T* values) {
  uniforms(block, values);
  for (int i = 0; i < groupSize<T>; i += 2) {
    const auto least = static_cast<T>(1e-7);
    const T radius = std::sqrt(-2 * std::log(values[i] < least ? least : values[i]));
    const auto angle = static_cast<T>(6.283185307179586 * values[i + 1]);
    values[i] = std::sin(angle) * radius;
    values[i + 1] = std::cos(angle) * radius;
  }
}

// Writes the groupSize<T> elements of one group, for float or double.
template <class T>
OPSCOPE_HOST_DEVICE inline void randomGroup(Distribution distribution, const PhiloxStream& stream,
                                            uint64_t group, T* values) {
  if (distribution == Distribution::Uniform) return uniforms(philoxBlock(stream, group), values);
  if (distribution == Distribution::Normal) return normals(philoxBlock(stream, group), values);
  // Each element has 64 blocks to itself, from which to draw until one is within two deviations.
  uint64_t block = group * groupSize<T> * 64;
  for (int found = 0; found < groupSize<T>; ++block) {
    T drawn[groupSize<T>];
    normals(philoxBlock(stream, block), drawn);
    for (const T value : drawn) {
      if (found < groupSize<T> && std::fabs(value) < 2) values[found++] = value;
    }
  }
}

}  // namespace opscope::math
