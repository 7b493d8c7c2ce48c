#include "engine/cpu/gemm/microkernels.h"

#include <algorithm>
#include <cstring>

// The shape of a tile depends on the width and the number of the registers, so these loops are written in the
// compiler's vector types, once, and inlined into one entry point for each instruction set.
#define OPSCOPE_INLINE __attribute__((always_inline)) inline

namespace opscope::cpu {
namespace {

template <class T, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
  using InMemory [[gnu::vector_size(lanes * sizeof(T)), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
};

// Copies fewer than 2 * `most` elements in pieces of fixed sizes, which is quicker than calling memcpy.
template <int most, class T>
OPSCOPE_INLINE void copyFew(const T* from, T* to, int64_t count) {
  const int64_t piece = count & most;
  if (piece != 0) std::memcpy(to, from, most * sizeof(T));
  if constexpr (most > 1) copyFew<most / 2>(from + piece, to + piece, count);
}

// Rows past the end repeat the last row's work, and are not stored.
template <class T, int lanes, int height, int width>
OPSCOPE_INLINE void multiplyTile(const PanelProduct& product, int64_t row) {
  using Vector = typename VectorOf<T, lanes>::Type;
  using InMemory = typename VectorOf<T, lanes>::InMemory;
  const int64_t rows = std::min<int64_t>(height, std::ssize(product.starts) - row),
                stride = product.weightStride;
  const T* starts[height];
#pragma GCC unroll 8
  for (int i = 0; i < height; ++i)
    starts[i] = static_cast<const T*>(product.x) + product.starts[row + std::min<int64_t>(i, rows - 1)];
  Vector sums[height][width] = {};
  const T* weights = static_cast<const T*>(product.weights);
  for (const Segment segment : product.segments) {
    for (int64_t k = segment.offset; k < segment.offset + segment.length; ++k, weights += stride) {
      Vector factors[width];
#pragma GCC unroll 4
      for (int j = 0; j < width; ++j) factors[j] = *reinterpret_cast<const InMemory*>(weights + j * lanes);
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < width; ++j) sums[i][j] += starts[i][k] * factors[j];
      }
    }
  }
  const int64_t lastLanes = product.columns - (width - 1) * lanes, resultStride = product.resultStride;
  const bool accumulates = product.accumulates;
  T* result = static_cast<T*>(product.result) + row * resultStride;
#pragma GCC unroll 8
  for (int i = 0; i < height; ++i, result += resultStride) {
    if (i == rows) break;
#pragma GCC unroll 4
    for (int j = 0; j < width; ++j) {
      if (j < width - 1 || lastLanes == lanes) {
        auto* place = reinterpret_cast<InMemory*>(result + j * lanes);
        *place = accumulates ? *place + sums[i][j] : sums[i][j];
        continue;
      }
      T last[lanes];
      *reinterpret_cast<InMemory*>(last) = sums[i][j];
#pragma GCC unroll 1
      for (int64_t k = 0; accumulates && k < lastLanes; ++k) last[k] += result[j * lanes + k];
      copyFew<lanes / 2>(last, result + j * lanes, lastLanes);
    }
  }
}

// A panel is `width` vectors wide, or less at the edge of the result.
template <class T, int lanes, int widest, int width = widest>
OPSCOPE_INLINE void multiplyPanel(const PanelProduct& product) {
  if constexpr (width > 1) {
    if (product.columns <= (width - 1) * lanes) return multiplyPanel<T, lanes, widest, width - 1>(product);
  }
  constexpr int height = width == widest ? 6 : 8;
  int64_t row = 0;
  for (; row + 2 < std::ssize(product.starts); row += height)
    multiplyTile<T, lanes, height, width>(product, row);
  if (row < std::ssize(product.starts)) multiplyTile<T, lanes, 2, width>(product, row);
}

// The last rows and the last channels overlap the ones before, so that no tile is partly filled.
template <class T, int lanes, int height>
OPSCOPE_INLINE void multiplyDepthwiseTiles(const DepthwiseProduct& product) {
  using Vector = typename VectorOf<T, lanes>::Type;
  using InMemory = typename VectorOf<T, lanes>::InMemory;
  const int64_t rows = std::ssize(product.starts), channels = product.channels;
  for (int64_t nextRow = 0; nextRow < rows; nextRow += height) {
    const int64_t row = std::min(nextRow, rows - height);
    const T* starts[height];
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i) starts[i] = static_cast<const T*>(product.x) + product.starts[row + i];
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t channel = std::min(next, channels - lanes);
      Vector sums[height] = {};
      const T* weights = static_cast<const T*>(product.weights) + channel;
      for (const Segment tap : product.taps) {
        const Vector factors = *reinterpret_cast<const InMemory*>(weights);
        weights += channels;
#pragma GCC unroll 8
        for (int i = 0; i < height; ++i)
          sums[i] += *reinterpret_cast<const InMemory*>(starts[i] + tap.offset + channel) * factors;
      }
      T* result = static_cast<T*>(product.result) + row * channels + channel;
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i) *reinterpret_cast<InMemory*>(result + i * channels) = sums[i];
    }
  }
}

template <class T, int lanes>
OPSCOPE_INLINE void multiplyDepthwise(const DepthwiseProduct& product) {
  if constexpr (lanes > 1) {
    if (product.channels < lanes) return multiplyDepthwise<T, (lanes > 4 ? lanes / 2 : 1)>(product);
  }
  if (product.starts.size() >= 8) return multiplyDepthwiseTiles<T, lanes, 8>(product);
  multiplyDepthwiseTiles<T, lanes, 1>(product);
}

template <class T>
Tiles baselineTiles() {
  constexpr int lanes = 16 / sizeof(T);
  return {lanes, 2 * lanes, [](const PanelProduct& product) { multiplyPanel<T, lanes, 2>(product); },
          [](const DepthwiseProduct& product) { multiplyDepthwise<T, lanes>(product); }};
}

#ifdef __x86_64__
template <class T>
struct Avx2 {
  [[gnu::target("avx2,fma")]] static void panel(const PanelProduct& product) {
    multiplyPanel<T, 8, 2>(product);
  }
  [[gnu::target("avx2,fma")]] static void depthwise(const DepthwiseProduct& product) {
    multiplyDepthwise<T, 8>(product);
  }
};

template <class T>
struct Avx512 {
  [[gnu::target("avx512f,fma")]] static void panel(const PanelProduct& product) {
    multiplyPanel<T, 16, 4>(product);
  }
  [[gnu::target("avx512f,fma")]] static void depthwise(const DepthwiseProduct& product) {
    multiplyDepthwise<T, 16>(product);
  }
};
#endif

template <class T>
Tiles widestTiles([[maybe_unused]] int mostBytes) {
#ifdef __x86_64__
  if (mostBytes >= 64 && __builtin_cpu_supports("avx512f"))
    return {16, 64, Avx512<T>::panel, Avx512<T>::depthwise};
  if (mostBytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {8, 16, Avx2<T>::panel, Avx2<T>::depthwise};
  }
#endif
  return baselineTiles<T>();
}

}  // namespace

// Signed and unsigned integers of one width have the same wrapping sums of products.
Tiles tilesFor(DType dtype, int mostBytes) {
  if (dtype == DType::Float32) return widestTiles<float>(mostBytes);
  if (dtype == DType::Int32) return widestTiles<uint32_t>(mostBytes);
  return dtype == DType::Float64 ? baselineTiles<double>() : baselineTiles<uint64_t>();
}

}  // namespace opscope::cpu
