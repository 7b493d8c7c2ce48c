#include <limits>

#include "engine/cpu/image_rows.h"
#include "engine/math/totals.h"

namespace opscope::cpu {
namespace {

template <class T>
struct PoolRow {
  const math::WindowGeometry& geometry;
  ImageRow row;
  const T* image;
  int64_t channels;
};

template <class T>
void takeMaxima(const PoolRow<T>& in, T* result) {
  const int64_t channels = in.channels;
  const T bottom =
      std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : -std::numeric_limits<T>::infinity();
  for (int64_t x = 0; x < in.geometry.width.output; ++x, result += channels) {
    std::fill_n(result, channels, bottom);
    in.geometry.forEachTap(in.row.z, in.row.y, x, [&](int64_t, int64_t pixel) {
      const T* values = in.image + pixel * channels;
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) result[c] = math::maximum(values[c], result[c]);
    });
  }
}

template <class T>
void takeSums(PoolKind kind, const PoolRow<T>& in, T* result) {
  using Sum = math::Total<T>;
  constexpr int64_t stripWidth = 256;
  std::array<Sum, stripWidth> sums;
  for (int64_t x = 0; x < in.geometry.width.output; ++x) {
    const int64_t divisor = math::poolDivisor(kind, in.geometry, in.row.z, in.row.y, x);
    for (int64_t first = 0; first < in.channels; first += stripWidth) {
      const int64_t width = std::min(stripWidth, in.channels - first);
      std::fill_n(sums.begin(), width, 0);
      in.geometry.forEachTap(in.row.z, in.row.y, x, [&](int64_t, int64_t pixel) {
        const T* values = in.image + pixel * in.channels + first;
        for (int64_t c = 0; c < width; ++c) sums[c] = math::binary<Sum>(BinaryKind::Add, sums[c], values[c]);
      });
      for (int64_t c = 0; c < width; ++c) *result++ = math::poolQuotient<T>(sums[c], divisor);
    }
  }
}

template <class T>
void findMaxima(const PoolRow<T>& in, int64_t* result) {
  for (int64_t x = 0; x < in.geometry.width.output; ++x, result += in.channels) {
    std::fill_n(result, in.channels, -1);
    in.geometry.forEachTap(in.row.z, in.row.y, x, [&](int64_t, int64_t pixel) {
      for (int64_t c = 0; c < in.channels; ++c) {
        const auto at = [&](int64_t position) { return in.image[position * in.channels + c]; };
        if (result[c] < 0 || math::displaces(at(pixel), at(result[c]), true, false)) result[c] = pixel;
      }
    });
  }
}

template <class T>
void poolRow(PoolKind kind, const PoolRow<T>& in, T* result) {
  if (kind == PoolKind::Max) return takeMaxima(in, result);
  takeSums(kind, in, result);
}

// Lines [begin, end) of the result, each of `split.inner` elements.
template <class T>
void resampleLines(const T* x, const AxisSplit& split, const int64_t* positions, const T* weights,
                   int64_t outputs, int64_t taps, T* result, int64_t begin, int64_t end) {
  for (int64_t line = begin; line < end; ++line) {
    const T* lines = x + line / outputs * split.length * split.inner;
    T* sums = result + line * split.inner;
    std::fill_n(sums, split.inner, 0);
    const int64_t first = line % outputs * taps;
    for (int64_t tap = first; tap < first + taps; ++tap) {
      if (positions[tap] < 0) continue;
      const T* values = lines + positions[tap] * split.inner;
      const T weight = weights[tap];
#pragma omp simd
      for (int64_t i = 0; i < split.inner; ++i) sums[i] += weight * values[i];
    }
  }
}

}  // namespace

void runWide(const prim::Pool& pool, Operands operands, Tensor& result) {
  const Tensor& x = operands[0];
  const math::WindowGeometry geometry = windowGeometry(pool.window, x.shape(), result.shape());
  const int64_t channels = x.shape().back();
  withComputeType(x.dtype(), [&]<class T>(T) {
    forEachRow(geometry, x.shape()[0], channels * geometry.taps(), [&](const ImageRow& row) {
      const PoolRow<T> in{geometry, row, elements<T>(x) + row.image * geometry.inputPixels() * channels,
                          channels};
      const int64_t offset = row.firstPixel * channels;
      if (pool.kind == PoolKind::ArgMax) return findMaxima(in, mutableElements<int64_t>(result) + offset);
      if constexpr (sizeof(T) == 4) {
        vectorized<poolRow<T>>()(pool.kind, in, mutableElements<T>(result) + offset);
      } else {
        poolRow(pool.kind, in, mutableElements<T>(result) + offset);
      }
    });
  });
}

void runWide(const prim::Resample& resample, Operands operands, Tensor& result) {
  const AxisSplit split(operands[0].shape(), resample.axis);
  const int64_t outputs = operands[1].shape()[0], taps = operands[1].shape()[1];
  for (const int64_t position : operands[1].values<int64_t>()) {
    if (position >= split.length) {
      malformed("the position {} is out of range for an axis of size {}", position, split.length);
    }
  }
  withFloatType(result.dtype(), [&]<class T>(T) {
    parallelFor(split.outer * outputs, split.inner * taps, [&](int64_t begin, int64_t end) {
      vectorized<resampleLines<T>>()(elements<T>(operands[0]), split, elements<int64_t>(operands[1]),
                                     elements<T>(operands[2]), outputs, taps, mutableElements<T>(result),
                                     begin, end);
    });
  });
}

}  // namespace opscope::cpu
