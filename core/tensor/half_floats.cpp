#include "tensor/half_floats.h"

#include <algorithm>
#include <bit>

#include "base/simd.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace opscope {
namespace {

constexpr uint32_t infinityBits = 0x7f800000, nanBits = 0x7fc00000;
constexpr uint32_t smallestNormalFloat16 = 0x38800000, rebias = 0x38000000;

// These four have no branches, so that they vectorise anywhere.

void widenFloat16(const uint16_t* codes, float* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t code = codes[i], size = code & 0x7fff;
    const uint32_t normal = size == 0x7c00 ? infinityBits : (size << 13) + rebias;
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
    const uint32_t bits = (code & 0x8000) << 16 | (size < 0x400 ? subnormal : normal);
    values[i] = std::bit_cast<float>(size > 0x7c00 ? nanBits : bits);
  }
}

void roundToFloat16(const float* values, uint16_t* codes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<uint32_t>(values[i]);
    const uint32_t size = bits & 0x7fffffff;
    const uint32_t normal = std::min((size - rebias + 0xfff + (size >> 13 & 1)) >> 13, 0x7c00U);
    // Beside 0.5, float32's last bit is float16's smallest step, so the addition does the rounding.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    const uint32_t code = (bits >> 16 & 0x8000) | (size < smallestNormalFloat16 ? subnormal : normal);
    codes[i] = size > infinityBits ? 0x7e00 : code;
  }
}

void widenBFloat16(const uint16_t* codes, float* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto value = std::bit_cast<float>(uint32_t{codes[i]} << 16);
    values[i] = value == value ? value : std::bit_cast<float>(nanBits);
  }
}

void roundToBFloat16(const float* values, uint16_t* codes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<uint32_t>(values[i]);
    codes[i] = (values[i] == values[i] ? bits + 0x7fff + (bits >> 16 & 1) : nanBits) >> 16;
  }
}

// One vector of float16, by the processor's own conversion, which keeps a NaN's sign and payload.
template <Simd level>
struct Float16Vector;

#ifdef __x86_64__
template <>
struct Float16Vector<Simd::Avx2> {
  [[OPSCOPE_AVX2]] static void quieten(__m256& x) {
    x = _mm256_blendv_ps(x, _mm256_set1_ps(std::bit_cast<float>(nanBits)), _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
  }
  [[OPSCOPE_AVX2]] static void widen(const uint16_t* codes, float* values) {
    __m256 x = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(codes)));
    quieten(x);
    _mm256_storeu_ps(values, x);
  }
  [[OPSCOPE_AVX2]] static void round(const float* values, uint16_t* codes) {
    __m256 x = _mm256_loadu_ps(values);
    quieten(x);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(codes), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
  }
};

template <>
struct Float16Vector<Simd::Avx512> {
  static constexpr __mmask16 all = 0xffff;

  [[OPSCOPE_AVX512]] static void quieten(__m512& x) {
    x = _mm512_mask_mov_ps(x, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q),
                           _mm512_set1_ps(std::bit_cast<float>(nanBits)));
  }
  [[OPSCOPE_AVX512]] static void widen(const uint16_t* codes, float* values) {
    __m512 x = _mm512_maskz_cvtph_ps(all, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(codes)));
    quieten(x);
    _mm512_storeu_ps(values, x);
  }
  [[OPSCOPE_AVX512]] static void round(const float* values, uint16_t* codes) {
    __m512 x = _mm512_loadu_ps(values);
    quieten(x);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(codes),
                        _mm512_maskz_cvtps_ph(all, x, _MM_FROUND_TO_NEAREST_INT));
  }
};
#endif

template <Simd level>
void widenFloat16With(const uint16_t* codes, float* values, int64_t count) {
  int64_t done = 0;
  if constexpr (constexpr int lanes = vectorBytes(level) / 4; level != Simd::Baseline) {
    for (; done + lanes <= count; done += lanes) Float16Vector<level>::widen(codes + done, values + done);
  }
  widenFloat16(codes + done, values + done, count - done);
}

template <Simd level>
void roundToFloat16With(const float* values, uint16_t* codes, int64_t count) {
  int64_t done = 0;
  if constexpr (constexpr int lanes = vectorBytes(level) / 4; level != Simd::Baseline) {
    for (; done + lanes <= count; done += lanes) Float16Vector<level>::round(values + done, codes + done);
  }
  roundToFloat16(values + done, codes + done, count - done);
}

}  // namespace

void widenHalves(DType type, const uint16_t* codes, float* values, int64_t count) {
  if (type == DType::BFloat16) return vectorized<widenBFloat16>()(codes, values, count);
  pickBySimd([]<Simd level>() { return compiledFor<level, widenFloat16With<level>>(); })(codes, values,
                                                                                         count);
}

void roundToHalves(DType type, const float* values, uint16_t* codes, int64_t count) {
  if (type == DType::BFloat16) return vectorized<roundToBFloat16>()(values, codes, count);
  pickBySimd([]<Simd level>() { return compiledFor<level, roundToFloat16With<level>>(); })(values, codes,
                                                                                           count);
}

}  // namespace opscope
