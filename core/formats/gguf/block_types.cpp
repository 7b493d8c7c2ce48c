#include "formats/gguf/block_types.h"

#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "tensor/small_float.h"

// Each decoder takes one block. Its inner loops walk consecutive bytes with one shift, so they vectorize.
namespace opscope::gguf {
namespace {

using Block = const uint8_t* __restrict;
using Floats = float* __restrict;
using Levels = std::array<float, 16>;

constexpr Levels nonLinearLevels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
// Twice the values of a 4-bit float, so their scales are halved.
constexpr Levels float4Steps = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

float halfAt(Block bytes) {
  static const float* const values = smallFloatValues(DType::Float16);
  return values[bytes[0] | bytes[1] << 8];
}

// The low halves of the bytes come first, then the high halves.
void lookUpNibbles(Block bytes, int count, const Levels& levels, float scale, Floats out) {
  for (int i = 0; i < count; ++i) {
    out[i] = scale * levels[bytes[i] & 15];
    out[count + i] = scale * levels[bytes[i] >> 4];
  }
}

// Q4_0, Q4_1, Q5_0 and Q5_1.
template <int bits, bool hasOffset>
void decodeSmall(Block block, Floats out) {
  static constexpr auto masks = [] {
    std::array<uint32_t, 32> all{};
    for (int i = 0; i < 32; ++i) all[i] = 1U << i;
    return all;
  }();
  const float scale = halfAt(block), offset = hasOffset ? halfAt(block + 2) : 0;
  Block nibbles = block + (hasOffset ? 4 : 2);
  uint32_t fifths = 0;
  if constexpr (bits == 5) {
    std::memcpy(&fifths, nibbles, 4);
    nibbles += 4;
  }
  for (int half = 0; half < 2; ++half) {
#pragma omp simd
    for (int i = 0; i < 16; ++i) {
      const int code = (nibbles[i] >> (4 * half) & 15) | ((fifths & masks[16 * half + i]) != 0 ? 16 : 0);
      out[16 * half + i] = hasOffset ? scale * static_cast<float>(code) + offset
                                     : scale * static_cast<float>(code - (1 << (bits - 1)));
    }
  }
}

void decodeQ8(Block block, Floats out) {
  const float scale = halfAt(block);
#pragma omp simd
  for (int i = 0; i < 32; ++i) out[i] = scale * static_cast<float>(static_cast<int8_t>(block[2 + i]));
}

// Where 2-bit codes lie: each 32 bytes hold four runs of 32 elements. A group is 16 elements.
struct PairGroup {
  explicit PairGroup(int group) : start(group / 8 * 32 + group % 2 * 16), shift(group % 8 / 2 * 2) {}

  int start;
  int shift;
};

void decodeQ2K(Block block, Floats out) {
  const float d = halfAt(block + 80), m = halfAt(block + 82);
  for (int group = 0; group < 16; ++group, out += 16) {
    const float scale = d * static_cast<float>(block[group] & 15);
    const float minimum = m * static_cast<float>(block[group] >> 4);
    const PairGroup pairs(group);
#pragma omp simd
    for (int i = 0; i < 16; ++i)
      out[i] = scale * static_cast<float>(block[16 + pairs.start + i] >> pairs.shift & 3) - minimum;
  }
}

void decodeQ3K(Block block, Floats out) {
  const float d = halfAt(block + 108);
  for (int group = 0; group < 16; ++group, out += 16) {
    const int low = block[96 + group % 8] >> (group / 8 * 4) & 15;
    const int high = block[104 + group % 4] >> (group / 4 * 2) & 3;
    const float scale = d * static_cast<float>((low | high << 4) - 32);
    const PairGroup pairs(group);
#pragma omp simd
    for (int i = 0; i < 16; ++i) {
      const int third = block[group % 2 * 16 + i] >> (group / 2) & 1;
      out[i] =
          scale * static_cast<float>(((block[32 + pairs.start + i] >> pairs.shift & 3) | third << 2) - 4);
    }
  }
}

// Q4_K and Q5_K.
template <int bits>
void decodeWithMinimums(Block block, Floats out) {
  const float d = halfAt(block), m = halfAt(block + 2);
  for (int group = 0; group < 8; ++group, out += 32) {
    Block s = block + 4 + group;
    const float scale = d * static_cast<float>(group < 4 ? s[0] & 63 : (s[4] & 15) | (s[-4] >> 6) << 4);
    const float minimum = m * static_cast<float>(group < 4 ? s[4] & 63 : s[4] >> 4 | (s[0] >> 6) << 4);
    Block nibbles = block + (bits == 5 ? 48 : 16) + group / 2 * 32;
#pragma omp simd
    for (int i = 0; i < 32; ++i) {
      const int fifth = bits == 5 ? block[16 + i] >> group & 1 : 0;
      out[i] = scale * static_cast<float>((nibbles[i] >> (group % 2 * 4) & 15) | fifth << 4) - minimum;
    }
  }
}

void decodeQ6K(Block block, Floats out) {
  const float d = halfAt(block + 208);
  for (int group = 0; group < 16; ++group, out += 16) {
    const float scale = d * static_cast<float>(static_cast<int8_t>(block[192 + group]));
    Block nibbles = block + group / 8 * 64 + group % 4 * 16;
    const PairGroup pairs(group);
#pragma omp simd
    for (int i = 0; i < 16; ++i) {
      const int high = block[128 + pairs.start + i] >> pairs.shift & 3;
      out[i] = scale * static_cast<float>(((nibbles[i] >> (group % 8 / 4 * 4) & 15) | high << 4) - 32);
    }
  }
}

void decodeIQ4NL(Block block, Floats out) {
  lookUpNibbles(block + 2, 16, nonLinearLevels, halfAt(block), out);
}

void decodeIQ4XS(Block block, Floats out) {
  const float d = halfAt(block);
  for (int group = 0; group < 8; ++group, out += 32) {
    const int low = block[4 + group / 2] >> (group % 2 * 4) & 15;
    const int high = block[2 + group / 4] >> (group % 4 * 2) & 3;
    lookUpNibbles(block + 8 + 16 * group, 16, nonLinearLevels, d * static_cast<float>((low | high << 4) - 32),
                  out);
  }
}

void decodeMXFP4(Block block, Floats out) {
  lookUpNibbles(block + 1, 16, float4Steps, std::ldexp(1.0F, block[0] - 128), out);
}

// Its scales are 8-bit floats whose sign is ignored, and whose code for NaN means 0.
void decodeNVFP4(Block block, Floats out) {
  for (int group = 0; group < 4; ++group, out += 16) {
    const int exponent = block[group] >> 3 & 15, fraction = block[group] & 7;
    const float scale = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -10)
                                      : std::ldexp(static_cast<float>(8 + fraction), exponent - 11);
    lookUpNibbles(block + 4 + 8 * group, 8, float4Steps, block[group] == 0x7f ? 0 : scale, out);
  }
}

// A byte is a fraction of 256, whose digits in base 3 are the codes.
void decodeTQ1(Block block, Floats out) {
  const float scale = halfAt(block + 52);
  for (const auto& [bytes, digits] : {std::pair(32, 5), std::pair(16, 5), std::pair(4, 4)}) {
    for (int digit = 0, power = 1; digit < digits; ++digit, power *= 3, out += bytes) {
      for (int i = 0; i < bytes; ++i)
        out[i] = scale * static_cast<float>(((block[i] * power & 255) * 3 >> 8) - 1);
    }
    block += bytes;
  }
}

void decodeTQ2(Block block, Floats out) {
  const float scale = halfAt(block + 64);
  for (int group = 0; group < 16; ++group, out += 16) {
    const PairGroup pairs(group);
#pragma omp simd
    for (int i = 0; i < 16; ++i)
      out[i] = scale * static_cast<float>((block[pairs.start + i] >> pairs.shift & 3) - 1);
  }
}

template <int64_t elements, int64_t bytes, void (*decodeOne)(Block, Floats)>
BlockCodec decoded(std::string_view name, int bits) {
  return {name, elements, bytes, bits, [](const uint8_t* blocks, int64_t count, float* values) {
            for (int64_t i = 0; i < count; ++i) decodeOne(blocks + i * bytes, values + i * elements);
          }};
}

}  // namespace

DType plainType(uint32_t id) {
  switch (id) {
    case 0: return DType::Float32;
    case 1: return DType::Float16;
    case 24: return DType::Int8;
    case 25: return DType::Int16;
    case 26: return DType::Int32;
    case 27: return DType::Int64;
    case 28: return DType::Float64;
    case 30: return DType::BFloat16;
    default: return DType::Unknown;
  }
}

const BlockCodec* blockType(uint32_t id) {
  static const std::map<uint32_t, BlockCodec> types = {
      {2, decoded<32, 18, decodeSmall<4, false>>("Q4_0", 4)},
      {3, decoded<32, 20, decodeSmall<4, true>>("Q4_1", 4)},
      {6, decoded<32, 22, decodeSmall<5, false>>("Q5_0", 5)},
      {7, decoded<32, 24, decodeSmall<5, true>>("Q5_1", 5)},
      {8, decoded<32, 34, decodeQ8>("Q8_0", 8)},
      {10, decoded<256, 84, decodeQ2K>("Q2_K", 2)},
      {11, decoded<256, 110, decodeQ3K>("Q3_K", 3)},
      {12, decoded<256, 144, decodeWithMinimums<4>>("Q4_K", 4)},
      {13, decoded<256, 176, decodeWithMinimums<5>>("Q5_K", 5)},
      {14, decoded<256, 210, decodeQ6K>("Q6_K", 6)},
      {15, {"Q8_K", 256, 292, 8}},
      {16, {"IQ2_XXS", 256, 66, 2}},
      {17, {"IQ2_XS", 256, 74, 2}},
      {18, {"IQ3_XXS", 256, 98, 3}},
      {19, {"IQ1_S", 256, 50, 1}},
      {20, decoded<32, 18, decodeIQ4NL>("IQ4_NL", 4)},
      {21, {"IQ3_S", 256, 110, 3}},
      {22, {"IQ2_S", 256, 82, 2}},
      {23, decoded<256, 136, decodeIQ4XS>("IQ4_XS", 4)},
      {29, {"IQ1_M", 256, 56, 1}},
      {34, decoded<256, 54, decodeTQ1>("TQ1_0", 2)},
      {35, decoded<256, 66, decodeTQ2>("TQ2_0", 2)},
      {39, decoded<32, 17, decodeMXFP4>("MXFP4", 4)},
      {40, decoded<64, 36, decodeNVFP4>("NVFP4", 4)},
      {41, {"Q1_0", 128, 18, 1}}};
  const auto found = types.find(id);
  return found == types.end() ? nullptr : &found->second;
}

}  // namespace opscope::gguf
