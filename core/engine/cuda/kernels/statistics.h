#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/sums.h"

namespace opscope::cuda {

// The elements of a tensor of any type with arithmetic, dealt out to a fixed number of blocks.
struct Scan {
  const void* data;
  DType dtype;
  int bytes;
  int64_t count;
  int64_t blocks;

  // Calls visit(value, index). T must hold every value of the type.
  template <class T, class Visit>
  OPSCOPE_DEVICE void forEach(const Block& block, int thread, const Visit& visit) const {
    constexpr int batch = 4;
    const int64_t step = blocks * threadsPerBlock;
    int64_t i = block.index * threadsPerBlock + thread;
    for (; dtype == DType::Float32 && i + (batch - 1) * step < count; i += batch * step) {
      float values[batch];
      OPSCOPE_UNROLL
      for (int k = 0; k < batch; ++k) values[k] = loadAt<float>(data, i + k * step);
      OPSCOPE_UNROLL
      for (int k = 0; k < batch; ++k) visit(static_cast<T>(values[k]), i + k * step);
    }
    for (; i < count; i += step) visit(decode<T>(dtype, loadBits(data, i, bytes)), i);
  }
};

// All but `nan` are about the finite elements.
template <class T>
struct Tally {
  int64_t finite, nan, zeros;
  T min, max;
  double sum, squares;  // Of x * factor - origin.

  OPSCOPE_HOST_DEVICE static Tally empty() { return {0, 0, 0, INFINITY, -INFINITY, 0, 0}; }

  OPSCOPE_HOST_DEVICE Tally operator+(const Tally& other) const {
    return {
        finite + other.finite,         nan + other.nan, zeros + other.zeros,    math::minimum(min, other.min),
        math::maximum(max, other.max), sum + other.sum, squares + other.squares};
  }
};

template <class T>
struct TallyElements {
  Scan scan;
  T factor;
  T origin;
  Tally<T>* ofBlocks;

  Grid grid() const { return {scan.blocks, teamSharedBytes<Tally<T>>}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Tally<T>> tallies;
    block.phase([&](int thread) {
      int32_t finite = 0, nan = 0, zeros = 0;
      T lowest = INFINITY, highest = -INFINITY;
      Compensated<T> sum, squares;
      scan.forEach<T>(block, thread, [&](T x, int64_t) {
        nan += math::isNan(x);
        if (!(std::fabs(x) < INFINITY)) return;
        ++finite;
        zeros += x == 0;
        lowest = x < lowest ? x : lowest;
        highest = x > highest ? x : highest;
        const T deviation = x * factor - origin;
        sum.add(deviation);
        squares.add(deviation * deviation);
      });
      tallies[thread] = {finite, nan, zeros, lowest, highest, sum.total(), squares.total()};
    });
    combineInTeams(block, threadsPerBlock, tallies,
                   [](const Tally<T>& a, const Tally<T>& b) { return a + b; });
    block.phase([&](int thread) {
      if (thread == 0) ofBlocks[block.index] = tallies[thread];
    });
  }
};

inline constexpr int mostBins = mostSharedBytes / sizeof(uint32_t);

// Each block counts in shared memory, and adds its counts to the whole at the end.
template <class T>
struct CountBins {
  Scan scan;
  const T* edges;  // The least value of each bin, and of what lies beyond the last.
  int bins;
  Counter* counts;

  Grid grid() const { return {scan.blocks, bins * static_cast<int>(sizeof(uint32_t))}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    auto* own = static_cast<uint32_t*>(block.sharedMemory);
    block.phase([&](int thread) {
      for (int bin = thread; bin < bins; bin += threadsPerBlock) own[bin] = 0;
    });
    block.phase([&](int thread) {
      scan.forEach<T>(block, thread, [&](T x, int64_t) {
        if (!(x >= edges[0] && x < edges[bins])) return;
        int bin = 0;
        for (int past = bins; bin + 1 < past;) {
          const int middle = (bin + past) / 2;
          (x >= edges[middle] ? bin : past) = middle;
        }
        addAtomically(own + bin, 1U);
      });
    });
    block.phase([&](int thread) {
      for (int bin = thread; bin < bins; bin += threadsPerBlock)
        addAtomically(counts + bin, Counter{own[bin]});
    });
  }
};

}  // namespace opscope::cuda
