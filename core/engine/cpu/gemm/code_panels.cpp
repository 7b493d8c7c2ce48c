#include "engine/cpu/gemm/code_panels.h"

#include <cstring>

#include "engine/cpu/gemm/microkernels.h"
#include "engine/cpu/gemm/vectors.h"
#include "engine/cpu/kernels.h"
#include "tensor/packed.h"

namespace opscope::cpu {
namespace {

// The distance from one element to the next, if that is the same everywhere.
std::optional<int64_t> evenStride(const StridedLayout& layout) {
  return layout.sizes.size() == 1 ? std::optional(layout.strides[0]) : std::nullopt;
}

std::array<int64_t, widestPanel> columnOffsets(const MatrixWalk& walk, const Panel& panel) {
  std::array<int64_t, widestPanel> offsets{};
  for (int64_t i = 0; i < panel.columns; ++i) offsets[i] = walk.columns.offsetOf(panel.first + i);
  return offsets;
}

template <class T>
void packElements(const T* codes, const MatrixWalk& walk, TermRange terms, const Panel& panel, T* target) {
  const std::optional<int64_t> down = evenStride(walk.terms), across = evenStride(walk.columns);
  if (down && across) {
    return copyPlane(sizeof(T), codes + walk.terms.offsetOf(terms.first) + walk.columns.offsetOf(panel.first),
                     target, {terms.count, panel.columns, *down, *across, panel.width, 1});
  }
  const std::array<int64_t, widestPanel> offsets = columnOffsets(walk, panel);
  for (int64_t term = 0; term < terms.count; ++term, target += panel.width) {
    const T* row = codes + walk.terms.offsetOf(terms.first + term);
    for (int64_t i = 0; i < panel.columns; ++i) target[i] = row[offsets[i]];
  }
}

// Where each column's codes are consecutive, whole words only need transposing. Gives how many terms that
// did.
int64_t transposeWords(const uint8_t* codes, const MatrixWalk& walk, int bits, TermRange terms,
                       const Panel& panel, uint32_t* target) {
  const int64_t perWord = termsInRow(bits);
  const int64_t start = walk.terms.offsetOf(terms.first) + walk.columns.offsetOf(panel.first);
  const std::optional<int64_t> across = evenStride(walk.columns);
  if (evenStride(walk.terms) != 1 || !across || *across % perWord != 0 || start % perWord != 0 ||
      reinterpret_cast<uintptr_t>(codes) % sizeof(uint32_t) != 0)
    return 0;
  const int64_t rows = terms.count / perWord;
  copyPlane(sizeof(uint32_t), codes + start / perWord * sizeof(uint32_t), target,
            {rows, panel.columns, 1, *across / perWord, panel.width, 1});
  return rows * perWord;
}

template <int bits>
void gatherWords(const uint8_t* codes, const MatrixWalk& walk, TermRange terms, const Panel& panel,
                 uint32_t* target) {
  constexpr int perByte = 8 / bits, perWord = 32 / bits;
  constexpr uint32_t mask = (1U << bits) - 1;
  const std::array<int64_t, widestPanel> offsets = columnOffsets(walk, panel);
  const int64_t columns = panel.columns;
  const bool isRow = evenStride(walk.columns) == 1 && columns % perByte == 0;
  for (int64_t term = 0; term < terms.count; ++term) {
    uint32_t* __restrict words = target + term / perWord * panel.width;
    const int64_t start = walk.terms.offsetOf(terms.first + term);
    const auto shift = static_cast<int>(term % perWord * bits);
    if (shift == 0) std::fill_n(words, columns, 0);
    if (isRow && (start + offsets[0]) % perByte == 0) {
      const uint8_t* row = codes + (start + offsets[0]) / perByte;
#pragma omp simd simdlen(16)
      for (int64_t i = 0; i < columns / perByte; ++i) {
        for (int k = 0; k < perByte; ++k)
          words[i * perByte + k] |= (uint32_t{row[i]} >> (k * bits) & mask) << shift;
      }
      continue;
    }
    for (int64_t i = 0; i < columns; ++i) {
      const auto at = static_cast<uint64_t>(start + offsets[i]);
      words[i] |= (uint32_t{codes[at / perByte]} >> (at % perByte * bits) & mask) << shift;
    }
  }
}

// `Field` is int32_t for signed codes, and uint32_t for unsigned ones. It does `count` vectors of each row.
template <class Field, int lanes, int count>
OPSCOPE_INLINE void decodeColumns(const ScaledCodes& codes, int64_t column, float* target) {
  using Floats = typename VectorOf<float, lanes>::InMemory;
  using Words = typename VectorOf<uint32_t, lanes>::InMemory;
  using Fields = typename VectorOf<Field, lanes>::Type;
  using Integers = typename VectorOf<int32_t, lanes>::Type;
  const int bits = bitsOf(codes.codeType);
  const int64_t width = codes.width, end = codes.terms.first + codes.terms.count;
  const uint32_t* words = codes.words + column;
  const float *zeroRow = codes.zeroPoints.values + column, *scaleRow = codes.scales.values + column;
  int64_t term = codes.terms.first;
  int64_t zeroEnd = (term / codes.zeroPoints.block + 1) * codes.zeroPoints.block;
  int64_t scaleEnd = (term / codes.scales.block + 1) * codes.scales.block;
  auto left = static_cast<uint32_t>(32 - bits - term % termsInRow(bits) * bits);
  const Fields right = Fields{} + static_cast<Field>(32 - bits);
  for (target += column; term < end;) {
    typename VectorOf<float, lanes>::Type zeros[count], scales[count];
#pragma GCC unroll 4
    for (int j = 0; j < count; ++j) {
      zeros[j] = reinterpret_cast<const Floats*>(zeroRow)[j];
      scales[j] = reinterpret_cast<const Floats*>(scaleRow)[j];
    }
    for (const int64_t stop = std::min({end, zeroEnd, scaleEnd}); term < stop; ++term, target += width) {
#pragma GCC unroll 4
      for (int j = 0; j < count; ++j) {
        const Fields fields = Fields(reinterpret_cast<const Words*>(words)[j] << left) >> right;
        const auto values = __builtin_convertvector(Integers(fields), typename VectorOf<float, lanes>::Type);
        reinterpret_cast<Floats*>(target)[j] = (values - zeros[j]) * scales[j];
      }
      if (left == 0) words += width;
      left = (left - bits) % 32;
    }
    if (term == zeroEnd) zeroRow += width, zeroEnd += codes.zeroPoints.block;
    if (term == scaleEnd) scaleRow += width, scaleEnd += codes.scales.block;
  }
}

// Panels were cut for the level at the time, so their width need not suit this one.
template <class Field, int lanes>
void decodeWith(const ScaledCodes& codes, float* target) {
  constexpr int most = lanes == 16 ? 4 : 2;
  int64_t column = 0;
  for (; column + most * lanes <= codes.width; column += most * lanes)
    decodeColumns<Field, lanes, most>(codes, column, target);
  for (; column + lanes <= codes.width; column += lanes)
    decodeColumns<Field, lanes, 1>(codes, column, target);
  for (; column < codes.width; column += 4) decodeColumns<Field, 4, 1>(codes, column, target);
}

}  // namespace

int bitsOf(DType codeType) { return 8 * static_cast<int>(elementSize(codeType)) / elementsPerByte(codeType); }

void packCodes(const void* codes, const MatrixWalk& walk, int bits, TermRange terms, const Panel& panel,
               void* target) {
  if (panel.columns < panel.width)
    std::memset(target, 0, divideUp(terms.count, termsInRow(bits)) * panel.width * bytesInCell(bits));
  if (bits > 8) {
    return withElementSize(bits / 8, [&]<class T>(T) {
      packElements(static_cast<const T*>(codes), walk, terms, panel, static_cast<T*>(target));
    });
  }
  const auto* bytes = static_cast<const uint8_t*>(codes);
  auto* words = static_cast<uint32_t*>(target);
  const int64_t done = transposeWords(bytes, walk, bits, terms, panel, words);
  if (done == terms.count) return;
  const auto gather = bits == 8   ? vectorized<gatherWords<8>>()
                      : bits == 4 ? vectorized<gatherWords<4>>()
                                  : gatherWords<2>;
  gather(bytes, walk, {terms.first + done, terms.count - done}, panel,
         words + done / termsInRow(bits) * panel.width);
}

void decodeCodes(const ScaledCodes& codes, float* target) {
  pickBySimd([&]<Simd level>() {
    constexpr int lanes = vectorBytes(level) / 4;
    return isSignedInteger(codes.codeType) ? compiledFor<level, decodeWith<int32_t, lanes>>()
                                           : compiledFor<level, decodeWith<uint32_t, lanes>>();
  })(codes, target);
}

}  // namespace opscope::cpu
