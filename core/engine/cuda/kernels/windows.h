#pragma once

#include <limits>

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/walk.h"
#include "engine/math/totals.h"

// Kernels that slide a window over channels-last images. Neighbouring threads take neighbouring channels.
namespace opscope::cuda {

struct Point {
  int64_t outer, z, y, x;
};

struct Volume {
  Divisor depth, height, width;

  OPSCOPE_DEVICE Point pointAt(int64_t flat) const {
    const int64_t x = width.peel(flat);
    const int64_t y = height.peel(flat);
    const int64_t z = depth.peel(flat);
    return {flat, z, y, x};
  }
};

// A thread for each element of a result.
struct Windows {
  math::WindowGeometry geometry;
  Volume pixels;  // Of the result.
  Divisor channels;
  int64_t count;

  // Calls work(index of the element, its image and pixel, its channel).
  template <class Work>
  OPSCOPE_DEVICE void forEach(const Block& block, const Work& work) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t pixel = i;
      const int64_t channel = channels.peel(pixel);
      work(i, pixels.pointAt(pixel), channel);
    });
  }
};

template <class T>
struct PoolWindows {
  const T* x;
  void* result;
  Windows windows;
  PoolKind kind;

  Grid grid() const { return threadForEach(windows.count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    windows.forEach(block, [&](int64_t i, const Point& at, int64_t channel) {
      const int64_t channels = windows.channels.value();
      const T* image = x + at.outer * windows.geometry.inputPixels() * channels + channel;
      const bool sums = kind != PoolKind::Max && kind != PoolKind::ArgMax;
      math::Total<T> total = 0;
      T best = std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : -std::numeric_limits<T>::infinity();
      int64_t bestPixel = -1;
      windows.geometry.forEachTap(at.z, at.y, at.x, [&](int64_t, int64_t pixel) {
        const T value = image[pixel * channels];
        if (sums) {
          total = math::binary<math::Total<T>>(BinaryKind::Add, total, value);
        } else if (bestPixel < 0 || math::displaces(value, best, true, false)) {
          best = value;
          bestPixel = pixel;
        }
      });
      if (kind == PoolKind::ArgMax) return storeAt(result, i, bestPixel);
      storeAt(result, i,
              sums ? math::poolQuotient<T>(total, math::poolDivisor(kind, windows.geometry, at.z, at.y, at.x))
                   : best);
    });
  }
};

// Each input channel gives `multiplier` channels of the result. Integers are unsigned, so that they wrap.
template <class T>
struct ConvolveDepthwise {
  const T* x;
  const T* weights;
  T* result;
  Windows windows;
  Divisor multiplier;
  int64_t inputs;

  Grid grid() const { return threadForEach(windows.count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    windows.forEach(block, [&](int64_t i, const Point& at, int64_t channel) {
      const T* image = x + at.outer * windows.geometry.inputPixels() * inputs + multiplier.quotient(channel);
      T sum = 0;
      windows.geometry.forEachTap(at.z, at.y, at.x, [&](int64_t tap, int64_t pixel) {
        sum += image[pixel * inputs] * weights[tap * windows.channels.value() + channel];
      });
      result[i] = sum;
    });
  }
};

// Lays out the windows from `firstPixel` on as [pixel, group, tap, channel], for a matrix product.
struct UnfoldWindows {
  const void* x;
  void* patches;
  math::WindowGeometry geometry;
  Volume pixels;
  Volume taps;
  Divisor groups;
  Divisor groupUnits;
  int unit;
  int64_t firstPixel;
  int64_t count;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t rest = i;
      const int64_t within = groupUnits.peel(rest);
      Point tap = taps.pointAt(rest);
      const int64_t group = groups.peel(tap.outer);
      const Point at = pixels.pointAt(firstPixel + tap.outer);
      int64_t pixel = at.outer;
      bool inside = true;
      const auto descend = [&](const math::WindowAxis& axis, int64_t position, int64_t which) {
        const int64_t source = axis.source(position, which);
        inside = inside && source >= 0 && source < axis.input;
        pixel = pixel * axis.input + source;
      };
      descend(geometry.depth, at.z, tap.z);
      descend(geometry.height, at.y, tap.y);
      descend(geometry.width, at.x, tap.x);
      moveUnit(unit, inside ? x : nullptr, (pixel * groups.value() + group) * groupUnits.value() + within,
               patches, i);
    });
  }
};

// The reverse, for ConvTranspose: sums the terms [pixel, group, tap, channel] that land on each element. The
// geometry's input is the result.
template <class T>
struct FoldWindows {
  const T* terms;
  T* result;
  Windows windows;
  Divisor groupChannels;
  int64_t groups;

  Grid grid() const { return threadForEach(windows.count); }

  // Calls visit(tap, position) for each window that covers `target`.
  template <class Visit>
  OPSCOPE_DEVICE static void forEachCover(const math::WindowAxis& axis, int64_t target, const Visit& visit) {
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const int64_t distance = target - axis.source(0, tap), position = distance / axis.stride;
      if (distance >= 0 && position * axis.stride == distance && position < axis.output) visit(tap, position);
    }
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    const math::WindowGeometry& shape = windows.geometry;
    windows.forEach(block, [&](int64_t index, const Point& at, int64_t group) {
      const int64_t channel = groupChannels.peel(group);
      T sum = 0;
      forEachCover(shape.depth, at.z, [&](int64_t i, int64_t z) {
        forEachCover(shape.height, at.y, [&](int64_t j, int64_t y) {
          const int64_t row = (at.outer * shape.depth.output + z) * shape.height.output + y;
          forEachCover(shape.width, at.x, [&](int64_t k, int64_t x) {
            const int64_t tap = (i * shape.height.taps + j) * shape.width.taps + k;
            const int64_t patch = (row * shape.width.output + x) * groups + group;
            sum += terms[(patch * shape.taps() + tap) * groupChannels.value() + channel];
          });
        });
      });
      result[index] = sum;
    });
  }
};

}  // namespace opscope::cuda
