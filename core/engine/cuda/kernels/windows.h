#pragma once

#include <limits>

#include "engine/cuda/kernels/lines.h"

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

// A few large windows are pooled in parts, which MergePools then puts together.
template <class T>
struct PoolWindows {
  struct Partial {
    math::Total<T> total;
    Candidate<T> best;
  };

  const T* x;
  void* result;
  Windows windows;
  PoolKind kind;
  Divisor elements;  // Of the result.
  int64_t parts;
  Partial* partials;  // [element, part]; null for one part.

  Grid grid() const { return threadForEach(windows.count * parts); }

  // Calls visit(pixel) for that part of the window's real elements, in order.
  template <class Visit>
  OPSCOPE_DEVICE void forEachPixel(const Point& at, int64_t part, const Visit& visit) const {
    const math::WindowGeometry& shape = windows.geometry;
    if (parts == 1) return shape.forEachTap(at.z, at.y, at.x, [&](int64_t, int64_t pixel) { visit(pixel); });
    const math::TapRange layers = shape.depth.realTaps(at.z), rows = shape.height.realTaps(at.y),
                         columns = shape.width.realTaps(at.x);
    const int64_t taps = layers.count() * rows.count() * columns.count(), share = partsOf(taps, parts);
    for (int64_t tap = part * share, end = math::minimum(tap + share, taps); tap < end;) {
      const int64_t row = tap / columns.count(),
                    layer = shape.depth.source(at.z, layers.first + row / rows.count());
      const int64_t start =
          (layer * shape.height.input + shape.height.source(at.y, rows.first + row % rows.count())) *
          shape.width.input;
      for (int64_t k = tap - row * columns.count(); k < columns.count() && tap < end; ++k, ++tap)
        visit(start + shape.width.source(at.x, columns.first + k));
    }
  }

  OPSCOPE_DEVICE bool sums() const { return kind != PoolKind::Max && kind != PoolKind::ArgMax; }

  OPSCOPE_DEVICE static Partial empty() {
    return {
        0,
        {std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : -std::numeric_limits<T>::infinity(), -1}};
  }

  OPSCOPE_DEVICE void finish(int64_t element, const Point& at, const Partial& whole) const {
    if (kind == PoolKind::ArgMax) return storeAt(result, element, whole.best.position);
    storeAt(result, element,
            sums() ? math::poolQuotient<T>(whole.total,
                                           math::poolDivisor(kind, windows.geometry, at.z, at.y, at.x))
                   : whole.best.value);
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, windows.count * parts, [&](int64_t part) {
      const int64_t element = elements.peel(part), channels = windows.channels.value();
      int64_t place = element;
      const int64_t channel = windows.channels.peel(place);
      const Point at = windows.pixels.pointAt(place);
      const T* image = x + at.outer * windows.geometry.inputPixels() * channels + channel;
      Partial own = empty();
      if (sums()) {
        own.total = totalOf<T>([&](const auto& add, auto) {
          forEachPixel(at, part, [&](int64_t pixel) { add(image[pixel * channels]); });
        });
      } else {
        forEachPixel(at, part, [&](int64_t pixel) {
          const T value = image[pixel * channels];
          if (own.best.position < 0 || math::displaces(value, own.best.value, true, false))
            own.best = {value, pixel};
        });
      }
      if (parts == 1) return finish(element, at, own);
      partials[element * parts + part] = own;
    });
  }
};

// A block for each element.
template <class T>
struct MergePools {
  using Partial = typename PoolWindows<T>::Partial;

  PoolWindows<T> pool;

  Grid grid() const { return {pool.windows.count, teamSharedBytes<Partial>}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    const auto merge = [](const Partial& a, const Partial& b) {
      return Partial{math::binary(BinaryKind::Add, a.total, b.total), better(a.best, b.best, true, false)};
    };
    PerThread<Partial> own;
    block.phase([&](int thread) {
      own[thread] = PoolWindows<T>::empty();
      for (int64_t part = thread; part < pool.parts; part += threadsPerBlock)
        own[thread] = merge(own[thread], pool.partials[block.index * pool.parts + part]);
    });
    combineInTeams(block, threadsPerBlock, own, merge);
    block.phase([&](int thread) {
      if (thread == 0)
        pool.finish(block.index, pool.windows.pixels.pointAt(pool.windows.channels.quotient(block.index)),
                    own[thread]);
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
      const auto weightOf = [&](int64_t tap) { return weights[tap * windows.channels.value() + channel]; };
      // Padding is zeros that are multiplied too, so a weight of Inf there gives NaN.
      T sum = 0;
      int64_t next = 0;
      windows.geometry.forEachTap(at.z, at.y, at.x, [&](int64_t tap, int64_t pixel) {
        for (; next < tap; ++next) sum += 0 * weightOf(next);
        sum += image[pixel * inputs] * weightOf(next++);
      });
      for (; next < windows.geometry.taps(); ++next) sum += 0 * weightOf(next);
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
