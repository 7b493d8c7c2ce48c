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
#define OPSCOPE_UNROLL_BY_FOUR _Pragma("unroll 4")
#define OPSCOPE_NOINLINE __noinline__
#else
#include <stdexcept>
#define OPSCOPE_DEVICE
#define OPSCOPE_UNROLL
#define OPSCOPE_UNROLL_BY_FOUR
#define OPSCOPE_NOINLINE __attribute__((noinline))
#endif

namespace opscope::cuda {

using Counter = unsigned long long;  // The type that CUDA's 64-bit atomics take.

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
