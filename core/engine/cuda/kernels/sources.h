#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/math/philox.h"

namespace opscope::cuda {

// Integers are unsigned, so that they wrap.
template <class T>
struct FillRange {
  const T* start;
  const T* step;
  T* result;
  int64_t count;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) { result[i] = *start + static_cast<T>(i) * *step; });
  }
};

// A thread for each group of the Philox stream. Integers take the raw bits.
template <class T>
struct FillRandom {
  static constexpr int width = math::groupSize<T>;

  math::PhiloxStream stream;
  Distribution distribution;
  int mantissaBits;
  T* result;
  int64_t count;

  Grid grid() const { return threadForEach(partsOf(count, width)); }

  OPSCOPE_DEVICE Pack<T> draw(int64_t group) const {
    if constexpr (std::is_integral_v<T>) {
      return math::fromBits<Pack<T>>(math::philoxBlock(stream, group));
    } else {
      Pack<T> values;
      if constexpr (std::is_same_v<T, float>) {
        if (distribution == Distribution::Uniform) {
          math::uniforms(math::philoxBlock(stream, group), values.lanes, mantissaBits);
          return values;
        }
      }
      math::randomGroup(distribution, stream, group, values.lanes);
      return values;
    }
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, partsOf(count, width), [&](int64_t group) {
      const Pack<T> values = draw(group);
      OPSCOPE_UNROLL
      for (int i = 0; i < width; ++i) {
        if (group * width + i < count) result[group * width + i] = values.lanes[i];
      }
    });
  }
};

}  // namespace opscope::cuda
