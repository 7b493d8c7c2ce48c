#include "engine/cpu/gemm/microkernels.h"

#include <algorithm>
#include <cstring>

#include "engine/cpu/gemm/vectors.h"

// The shape of a tile depends on the width and the number of the registers, so these loops are written in the
// compiler's vector types, once, and inlined into one entry point for each instruction set.
namespace opscope::cpu {
namespace {

// Moves through what will be read next, by `step` bytes for each term.
struct Prefetcher {
  const char* next;
  int64_t step;
};

// Copies fewer than 2 * `most` elements in pieces of fixed sizes, which is quicker than calling memcpy.
template <int most, class T>
OPSCOPE_INLINE void copyFew(const T* from, T* to, int64_t count) {
  const int64_t piece = count & most;
  if (piece != 0) std::memcpy(to, from, most * sizeof(T));
  if constexpr (most > 1) copyFew<most / 2>(from + piece, to + piece, count);
}

// Rows past the end repeat the last row's work, and are not stored.
template <class Terms, int lanes, int height, int width, bool prefetches>
OPSCOPE_INLINE void multiplyTile(const PanelProduct& product, int64_t row, Prefetcher& ahead) {
  using T = typename Terms::Element;
  using Vector = typename VectorOf<T, lanes>::Type;
  using InMemory = typename VectorOf<T, lanes>::InMemory;
  const int64_t rows = std::min<int64_t>(height, std::ssize(product.starts) - row),
                stride = product.weightStride;
  const T* starts[height];
#pragma GCC unroll 8
  for (int i = 0; i < height; ++i)
    starts[i] = static_cast<const T*>(product.x) + product.starts[row + std::min<int64_t>(i, rows - 1)];
  Vector sums[height][width];
#pragma GCC unroll 4
  for (int j = 0; j < width; ++j) {
    const Vector initial =
        product.initial == nullptr ? Vector{} : Vector(static_cast<const InMemory*>(product.initial)[j]);
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i) sums[i][j] = initial;
  }
  const T* weights = static_cast<const T*>(product.weights);
  for (const Segment segment : product.segments) {
    for (int64_t k = segment.offset; k < segment.offset + segment.length; ++k, weights += stride) {
      if constexpr (prefetches) __builtin_prefetch(ahead.next += ahead.step, 0, 2);
      Vector factors[width];
#pragma GCC unroll 4
      for (int j = 0; j < width; ++j) factors[j] = *reinterpret_cast<const InMemory*>(weights + j * lanes);
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < width; ++j) Terms::add(sums[i][j], starts[i][k], factors[j]);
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
template <class Terms, int lanes, int widest, int width = widest>
OPSCOPE_INLINE void multiplyPanel(const PanelProduct& product) {
  if constexpr (width > 1) {
    if (product.columns <= (width - 1) * lanes)
      return multiplyPanel<Terms, lanes, widest, width - 1>(product);
  } else if constexpr (lanes == 16) {
    if (product.columns <= 8) return multiplyPanel<Terms, 8, widest, 1>(product);
  }
  constexpr bool isWhole = width == widest;
  constexpr int height = isWhole || (Terms::rows < 6 && width > 1) ? Terms::rows : 8;
  const int64_t rows = std::ssize(product.starts);
  Prefetcher ahead{static_cast<const char*>(product.weights), 0};
  if (isWhole && product.upcomingBytes > 0) {
    int64_t terms = 0;
    for (const Segment segment : product.segments) terms += segment.length;
    const int64_t steps = (rows + height - 1) / height * terms;
    ahead = {static_cast<const char*>(product.upcoming),
             std::min<int64_t>((product.upcomingBytes + steps - 1) / steps, 64)};
  }
  int64_t row = 0;
  for (; row + (isWhole && height > 4 ? 4 : 2) < rows; row += height)
    multiplyTile<Terms, lanes, height, width, isWhole>(product, row, ahead);
  if constexpr (isWhole && height > 4) {
    if (row + 2 < rows) return multiplyTile<Terms, lanes, 4, width, isWhole>(product, row, ahead);
  }
  if (row < rows) multiplyTile<Terms, lanes, 2, width, isWhole>(product, row, ahead);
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

template <class Terms, int lanes, int widest>
void panelEntry(const PanelProduct& product) {
  multiplyPanel<Terms, lanes, widest>(product);
}

template <class T, int lanes>
void depthwiseEntry(const DepthwiseProduct& product) {
  multiplyDepthwise<T, lanes>(product);
}

template <Simd level, class Terms>
Tiles tilesOf() {
  using T = typename Terms::Element;
  constexpr int lanes = vectorBytes(level) / sizeof(T), widest = level >= Simd::Avx512 ? 4 : 2;
  Tiles tiles{lanes, int64_t{widest} * lanes, compiledFor<level, panelEntry<Terms, lanes, widest>>(),
              nullptr};
  if constexpr (std::is_same_v<Terms, PlainTerms<T>>)
    tiles.multiplyDepthwise = compiledFor<level, depthwiseEntry<T, lanes>>();
  return tiles;
}

}  // namespace

// Signed and unsigned integers of one width have the same wrapping sums of products.
Tiles tilesFor(DType dtype) {
  if (dtype == DType::Float32)
    return pickBySimd([]<Simd level>() { return tilesOf<level, PlainTerms<float>>(); });
  if (dtype == DType::Int32)
    return pickBySimd([]<Simd level>() { return tilesOf<level, PlainTerms<uint32_t>>(); });
  return dtype == DType::Float64 ? tilesOf<Simd::Baseline, PlainTerms<double>>()
                                 : tilesOf<Simd::Baseline, PlainTerms<uint64_t>>();
}

Tiles byteTiles() {
  return pickBySimd<Simd::Avx512Vnni>([]<Simd level>() { return tilesOf<level, ByteTerms<level>>(); });
}

}  // namespace opscope::cpu
