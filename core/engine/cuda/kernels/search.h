#pragma once

#include "engine/cuda/kernels/statistics.h"

namespace opscope::cuda {

// An element in the order of the largest first, and of equal ones the earliest. NaN has no place in it.
template <class T>
struct Ranked {
  T value;
  int64_t index;

  OPSCOPE_HOST_DEVICE static Ranked beforeAll() { return {INFINITY, -1}; }
  OPSCOPE_HOST_DEVICE static Ranked afterAll() { return {-INFINITY, INT64_MAX}; }

  OPSCOPE_HOST_DEVICE bool operator<(const Ranked& other) const {
    return value > other.value || (value == other.value && index < other.index);
  }
};

// Each block lists the first `count` of its own elements. All threads read theirs once; after that, only the
// one whose element was taken looks for its next.
template <class T>
struct RankElements {
  Scan scan;
  int64_t count;
  Ranked<T>* ofBlocks;

  Grid grid() const { return {scan.blocks, teamSharedBytes<Ranked<T>>}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Ranked<T>> own, taken;
    block.phase([&](int thread) { own[thread] = taken[thread] = Ranked<T>::beforeAll(); });
    for (int64_t rank = 0; rank < count; ++rank) {
      block.phase([&](int thread) {
        if (own[thread].index == taken[thread].index) {
          own[thread] = Ranked<T>::afterAll();
          scan.forEach<T>(block, thread, [&](T x, int64_t index) {
            const Ranked<T> element{x, index};
            if (taken[thread] < element && element < own[thread]) own[thread] = element;
          });
        }
        taken[thread] = own[thread];
      });
      combineInTeams(block, threadsPerBlock, taken,
                     [](const Ranked<T>& a, const Ranked<T>& b) { return b < a ? b : a; });
      block.phase([&](int thread) {
        if (thread == 0) ofBlocks[block.index * count + rank] = taken[thread];
      });
    }
  }
};

// Lowers the counter to the distance from `start` to the next NaN or infinity, going round at the end.
template <class T>
struct FindNonFinite {
  Scan scan;
  int64_t start;
  Counter* distance;

  Grid grid() const { return {scan.blocks}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    block.phase([&](int thread) {
      int64_t nearest = scan.count;
      scan.forEach<T>(block, thread, [&](T x, int64_t index) {
        if (std::fabs(x) < INFINITY) return;
        nearest = math::minimum(nearest, index - start + (index < start ? scan.count : 0));
      });
      if (nearest < scan.count) lowerAtomically(distance, nearest);
    });
  }
};

}  // namespace opscope::cuda
