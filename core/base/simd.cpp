#include "base/simd.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace opscope {
namespace {

Simd levelOfProcessor() {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with these three also has F16C, which older compilers cannot ask for.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return Simd::Baseline;
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl"))
    return Simd::Avx2;
  return __builtin_cpu_supports("avx512vnni") ? Simd::Avx512Vnni : Simd::Avx512;
#else
  return Simd::Baseline;
#endif
}

Simd limitInEnvironment() {
  const char* text = std::getenv("OPSCOPE_SIMD");
  const std::string_view name = text != nullptr ? text : "";
  if (name == "baseline") return Simd::Baseline;
  if (name == "avx2") return Simd::Avx2;
  return name == "avx512" ? Simd::Avx512 : Simd::Avx512Vnni;
}

}  // namespace

std::atomic<Simd> SimdLimit::level_ = std::min(levelOfProcessor(), limitInEnvironment());

SimdLimit::SimdLimit(Simd most) : previous_(level_.exchange(std::min(most, current()))) {}

SimdLimit::~SimdLimit() { level_ = previous_; }

}  // namespace opscope
