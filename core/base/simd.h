#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

// The one way to use vector instructions that not every processor has: a function is compiled once for each
// level, with all that it calls, and the best copy is picked at run time.

// A helper that uses a level's intrinsics needs that level's attribute, and takes its vectors by reference.
#ifdef __x86_64__
#define OPSCOPE_AVX2 gnu::target("avx2,fma,f16c,bmi2")
#define OPSCOPE_AVX512 gnu::target("avx2,fma,f16c,bmi2,avx512f,avx512bw,avx512dq,avx512vl")
#define OPSCOPE_AVX512_VNNI gnu::target("avx2,fma,f16c,bmi2,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")
#else
#define OPSCOPE_AVX2
#define OPSCOPE_AVX512
#define OPSCOPE_AVX512_VNNI
#endif

namespace opscope {

// Each has all of the one before. The baseline is SSE2 on x86, and Neon on Arm.
enum class Simd : uint8_t { Baseline, Avx2, Avx512, Avx512Vnni };

constexpr int vectorBytes(Simd level) { return level == Simd::Baseline ? 16 : level == Simd::Avx2 ? 32 : 64; }

// Keeps the whole process at or below a level, for as long as it lives. So does the environment variable
// OPSCOPE_SIMD, set to baseline, avx2 or avx512.
class SimdLimit {
 public:
  explicit SimdLimit(Simd most);
  SimdLimit(const SimdLimit&) = delete;
  SimdLimit& operator=(const SimdLimit&) = delete;
  ~SimdLimit();

  static Simd current() { return level_.load(std::memory_order_relaxed); }

 private:
  static std::atomic<Simd> level_;
  Simd previous_;
};

template <auto function, class = decltype(function)>
struct SimdCopies;

template <auto function, class Result, class... Arguments>
struct SimdCopies<function, Result (*)(Arguments...)> {
  [[gnu::flatten]] static Result baseline(Arguments... all) { return function(all...); }
  [[gnu::flatten, OPSCOPE_AVX2]] static Result avx2(Arguments... all) { return function(all...); }
  [[gnu::flatten, OPSCOPE_AVX512]] static Result avx512(Arguments... all) { return function(all...); }
  [[gnu::flatten, OPSCOPE_AVX512_VNNI]] static Result vnni(Arguments... all) { return function(all...); }
};

template <Simd level, auto function>
constexpr auto compiledFor() {
  if constexpr (level == Simd::Baseline) return &SimdCopies<function>::baseline;
  if constexpr (level == Simd::Avx2) return &SimdCopies<function>::avx2;
  if constexpr (level == Simd::Avx512) return &SimdCopies<function>::avx512;
  if constexpr (level == Simd::Avx512Vnni) return &SimdCopies<function>::vnni;
}

// Gives pick.operator()<level>() for the current level, or for `most` if that is lower.
template <Simd most = Simd::Avx512, class Pick>
auto pickBySimd(const Pick& pick) {
#ifdef __x86_64__
  const Simd level = SimdLimit::current();
  if (level >= most) return pick.template operator()<most>();
  if (level == Simd::Avx512) return pick.template operator()<Simd::Avx512>();
  if (level == Simd::Avx2) return pick.template operator()<Simd::Avx2>();
#endif
  return pick.template operator()<Simd::Baseline>();
}

// The best copy of a function whose loops the compiler vectorises by itself.
template <auto function>
auto vectorized() {
  return pickBySimd([]<Simd level>() { return compiledFor<level, function>(); });
}

}  // namespace opscope
