#pragma once

#include <array>
#include <cstddef>

#include "engine/cuda/kernels/launch.h"
#include "engine/math/functors.h"

// A kernel is a struct of arguments with grid() and run(Block&). `run` describes a whole block, as a series
// of phases that each end in a barrier. Outside the phases every thread must take the same path. So the GPU
// can run a thread for each, and the host can run one phase after another, with the same results. This is the
// only file that the two compile differently.
#ifdef __CUDACC__
#define OPSCOPE_DEVICE __device__
#define OPSCOPE_UNROLL _Pragma("unroll")
#define OPSCOPE_NO_UNROLL _Pragma("unroll 1")
#define OPSCOPE_NOINLINE __noinline__
#else
#include <stdexcept>
#define OPSCOPE_DEVICE
#define OPSCOPE_UNROLL
#define OPSCOPE_NO_UNROLL
#define OPSCOPE_NOINLINE __attribute__((noinline))
#endif

namespace opscope::cuda {

using Counter = unsigned long long;  // The type that CUDA's 64-bit atomics take.

// The nearest float16 or bfloat16, ties to even.
OPSCOPE_DEVICE inline uint32_t encodeShortFloat(double value, int mantissaBits) {
  const auto bits = math::fromBits<uint64_t>(value);
  const auto sign = static_cast<uint32_t>(bits >> 48) & 0x8000U;
  const uint32_t infinity = 0x8000U - (1U << mantissaBits);
  if (math::isNan(value)) return infinity | 1U << (mantissaBits - 1);
  const int bias = (1 << (14 - mantissaBits)) - 1;
  const int exponent = math::maximum(static_cast<int>(bits >> 52 & 0x7ff) - 1023, 1 - bias);
  if (exponent > bias) return sign | infinity;
  const auto scale = math::fromBits<double>(static_cast<uint64_t>(1023 + mantissaBits - exponent) << 52);
  const auto significand = static_cast<uint32_t>(std::nearbyint(std::fabs(value) * scale));
  return sign | ((static_cast<uint32_t>(exponent + bias - 1) << mantissaBits) + significand);
}

#ifdef __CUDACC__

template <class T>
struct PerThread {
  T own;
  __device__ T& operator[](int) { return own; }
};

struct Block {
  int64_t index;
  void* sharedMemory;

  template <class Work>
  __device__ void phase(const Work& work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  template <class T, class Combine>
  __device__ void exchange(PerThread<T>& values, int mask, const Combine& combine) const {
    auto words = math::fromBits<std::array<uint32_t, sizeof(T) / 4>>(values.own);
#pragma unroll
    for (size_t i = 0; i < sizeof(T) / 4; ++i) words[i] = __shfl_xor_sync(~0U, words[i], mask);
    values.own = combine(values.own, math::fromBits<T>(words));
  }
};

template <class T>
__device__ T* aligned(T* pointer) {
  return pointer;
}

template <class T>
__device__ void addAtomically(T* target, T value) {
  atomicAdd(target, value);
}

__device__ inline float decodeHalf(uint32_t code) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<uint16_t>(code)));
  return value;
}

__device__ inline uint32_t encodeHalf(float value) {
  uint16_t code;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(code) : "f"(value));
  return code;
}

__device__ inline void raiseAtomically(Counter* target, Counter value) { atomicMax(target, value); }
__device__ inline void lowerAtomically(Counter* target, Counter value) { atomicMin(target, value); }

#else

// What a thread keeps from one phase to the next. A thread may index it only with its own number.
template <class T>
using PerThread = std::array<T, threadsPerBlock>;

struct Block {
  int64_t index;
  void* sharedMemory;
  bool backwards;  // A result that depends on the order of the threads shows a race.

  template <class Work>
  void phase(const Work& work) const {
    for (int i = 0; i < threadsPerBlock; ++i) work(backwards ? threadsPerBlock - 1 - i : i);
  }

  // Each thread combines its value with that of the lane of its warp whose number differs by `mask`.
  template <class T, class Combine>
  void exchange(PerThread<T>& values, int mask, const Combine& combine) const {
    const PerThread<T> before = values;
    phase([&](int thread) {
      values[thread] = combine(before[thread], before[thread ^ (mask % threadsPerWarp)]);
    });
  }
};

// A GPU faults where the host would not.
template <class T>
T* aligned(T* pointer) {
  if (reinterpret_cast<uintptr_t>(pointer) % sizeof(T) != 0) throw std::logic_error("a misaligned access");
  return pointer;
}

template <class T>
void addAtomically(T* target, T value) {
  *target += value;
}

inline float decodeHalf(uint32_t code) {
  const uint32_t sign = (code & 0x8000U) << 16, magnitude = (code & 0x7fffU) << 13;
  if ((code & 0x7c00U) == 0x7c00U) return math::fromBits<float>(sign | 0x7f800000U | magnitude);
  return math::fromBits<float>(sign | magnitude) * 0x1p112F;
}

inline uint32_t encodeHalf(float value) { return encodeShortFloat(value, 10); }

inline void raiseAtomically(Counter* target, Counter value) { *target = math::maximum(*target, value); }
inline void lowerAtomically(Counter* target, Counter value) { *target = math::minimum(*target, value); }

#endif

// For a grid of threadForEach(count).
template <class Work>
OPSCOPE_DEVICE void forEachItem(const Block& block, int64_t count, const Work& work) {
  block.phase([&](int thread) {
    const int64_t item = block.index * threadsPerBlock + thread;
    if (item < count) work(item);
  });
}

template <class T>
constexpr int teamSharedBytes = threadsPerBlock / threadsPerWarp * sizeof(T);

// Gives each thread the combined value of its team: `team` neighbours, a power of two. Within a warp values
// move by shuffles, and between warps through teamSharedBytes<T> of shared memory.
template <class T, class Combine>
OPSCOPE_DEVICE void combineInTeams(const Block& block, int team, PerThread<T>& values,
                                   const Combine& combine) {
  for (int mask = 1; mask < team && mask < threadsPerWarp; mask *= 2) block.exchange(values, mask, combine);
  if (team <= threadsPerWarp) return;
  auto* ofWarps = static_cast<T*>(block.sharedMemory);
  block.phase([&](int thread) {
    if (thread % threadsPerWarp == 0) ofWarps[thread / threadsPerWarp] = values[thread];
  });
  block.phase([&](int thread) {
    const T* own = ofWarps + (thread & -team) / threadsPerWarp;
    values[thread] = own[0];
    for (int warp = 1; warp < team / threadsPerWarp; ++warp)
      values[thread] = combine(values[thread], own[warp]);
  });
}

}  // namespace opscope::cuda
