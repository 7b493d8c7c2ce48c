#pragma once

#include <cstdint>

#include "base/simd.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// The compiler's vector types, and the steps of a sum of products on them.
#define OPSCOPE_INLINE __attribute__((always_inline)) inline

namespace opscope::cpu {

template <class T, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
  using InMemory [[gnu::vector_size(lanes * sizeof(T)), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
};

// sums += x * weights, for a compute type.
template <class T>
struct PlainTerms {
  using Element = T;
  static constexpr int rows = 6;  // As many as leave registers for the operands.

  template <class Vector>
  static OPSCOPE_INLINE void add(Vector& sums, T x, const Vector& weights) {
    sums += x * weights;
  }
};

// Each element is four terms: unsigned bytes in x, signed ones in the weights. The sums are exact, which
// they are not with the saturating instruction that x86 has for this before VNNI.
template <Simd level>
struct ByteTerms {
  using Element = uint32_t;
  static constexpr int rows = level == Simd::Avx512Vnni ? 6 : 4;
  template <int lanes>
  using Words = typename VectorOf<uint32_t, lanes>::Type;

  template <class Vector>
  static OPSCOPE_INLINE void add(Vector& sums, uint32_t x, const Vector& weights) {
    Vector spread;
    broadcast(spread, x);
    if constexpr (level == Simd::Avx512Vnni) {
      addQuads(sums, spread, weights);
    } else {
      using Signed = typename VectorOf<int16_t, sizeof(Vector) / 2>::Type;
      using Unsigned = typename VectorOf<uint16_t, sizeof(Vector) / 2>::Type;
      addPairs(sums, Vector(Unsigned(spread) & 255), Vector(Signed(Unsigned(weights) << 8) >> 8));
      addPairs(sums, Vector(Unsigned(spread) >> 8), Vector(Signed(weights) >> 8));
    }
  }

  static OPSCOPE_INLINE void broadcast(Words<4>& words, uint32_t x) { words = Words<4>{} + x; }

  // Each word holds two terms of 16 bits. The product of two bytes fits in as many.
  static OPSCOPE_INLINE void addPairs(Words<4>& sums, const Words<4>& x, const Words<4>& weights) {
    using Halves = VectorOf<uint16_t, 8>::Type;
    using Signed = VectorOf<int32_t, 4>::Type;
    const auto products = Words<4>(Halves(x) * Halves(weights));
    sums += Words<4>((Signed(products << 16) >> 16) + (Signed(products) >> 16));
  }

#ifdef __x86_64__
  // Written as above, GCC 12 would fill these lane by lane.
  [[OPSCOPE_AVX2]] static void broadcast(Words<8>& words, uint32_t x) {
    words = Words<8>(_mm256_set1_epi32(static_cast<int>(x)));
  }
  [[OPSCOPE_AVX512]] static void broadcast(Words<16>& words, uint32_t x) {
    words = Words<16>(_mm512_set1_epi32(static_cast<int>(x)));
  }
  [[OPSCOPE_AVX2]] static void addPairs(Words<8>& sums, const Words<8>& x, const Words<8>& weights) {
    sums += Words<8>(_mm256_madd_epi16(__m256i(x), __m256i(weights)));
  }
  [[OPSCOPE_AVX512]] static void addPairs(Words<16>& sums, const Words<16>& x, const Words<16>& weights) {
    sums += Words<16>(_mm512_madd_epi16(__m512i(x), __m512i(weights)));
  }
  [[OPSCOPE_AVX512_VNNI]] static void addQuads(Words<8>& sums, const Words<8>& x, const Words<8>& weights) {
    sums = Words<8>(_mm256_dpbusd_epi32(__m256i(sums), __m256i(x), __m256i(weights)));
  }
  [[OPSCOPE_AVX512_VNNI]] static void addQuads(Words<16>& sums, const Words<16>& x,
                                               const Words<16>& weights) {
    sums = Words<16>(_mm512_dpbusd_epi32(__m512i(sums), __m512i(x), __m512i(weights)));
  }
#endif
};

}  // namespace opscope::cpu
