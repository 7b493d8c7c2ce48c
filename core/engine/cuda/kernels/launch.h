#pragma once

#include <cstdint>

namespace opscope::cuda {

inline constexpr int threadsPerWarp = 32;
inline constexpr int threadsPerBlock = 256;
inline constexpr int mostSharedBytes = 48 << 10;  // What every GPU gives a block without being asked.

struct Grid {
  int64_t blocks = 0;
  int sharedBytes = 0;
};

constexpr int64_t partsOf(int64_t count, int64_t partSize) { return (count + partSize - 1) / partSize; }
constexpr Grid threadForEach(int64_t count) { return {partsOf(count, threadsPerBlock)}; }

// A batch of matrices as BLAS takes them: in column-major order.
template <class T>
struct Matrices {
  T* data;
  int64_t leading;  // From one column to the next.
  int64_t batchStride = 0;
  bool transposed = false;
};

// c[m, n] = a[m, k] * b[k, n]
template <class T>
struct Gemm {
  Matrices<const T> a;
  Matrices<const T> b;
  Matrices<T> c;
  int64_t m, n, k;
  int64_t batches;
};

}  // namespace opscope::cuda
