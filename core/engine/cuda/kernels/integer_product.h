#pragma once

#include "engine/cuda/kernels/walk.h"

namespace opscope::cuda {

// cuBLAS has no product of 32-bit or 64-bit integers. A block computes one tile, from tiles of the operands
// that it holds in shared memory. T is unsigned, so that sums wrap.
template <class T>
struct MultiplyIntegers {
  static constexpr int side = 16;
  static_assert(side * side == threadsPerBlock);

  Gemm<T> product;
  Divisor tilesDown = partsOf(product.m, side);
  Divisor tilesAcross = partsOf(product.n, side);

  Grid grid() const {
    return {product.batches * tilesDown.value() * tilesAcross.value(), 2 * threadsPerBlock * sizeof(T)};
  }

  template <class Element>
  OPSCOPE_DEVICE static Element& at(const Matrices<Element>& matrices, int64_t batch, int64_t row,
                                    int64_t column) {
    const int64_t offset =
        matrices.transposed ? row * matrices.leading + column : column * matrices.leading + row;
    return matrices.data[batch * matrices.batchStride + offset];
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    int64_t batch = block.index;
    const int64_t top = tilesDown.peel(batch) * side;
    const int64_t left = tilesAcross.peel(batch) * side;
    auto* aTile = static_cast<T*>(block.sharedMemory);
    T* bTile = aTile + threadsPerBlock;
    PerThread<T> sums{};
    for (int64_t done = 0; done < product.k; done += side) {
      block.phase([&](int thread) {
        const int row = thread % side, column = thread / side;
        aTile[thread] = top + row < product.m && done + column < product.k
                            ? at(product.a, batch, top + row, done + column)
                            : 0;
        bTile[thread] = done + row < product.k && left + column < product.n
                            ? at(product.b, batch, done + row, left + column)
                            : 0;
      });
      block.phase([&](int thread) {
        OPSCOPE_UNROLL
        for (int i = 0; i < side; ++i)
          sums[thread] += aTile[i * side + thread % side] * bTile[thread / side * side + i];
      });
    }
    block.phase([&](int thread) {
      const int64_t row = top + thread % side, column = left + thread / side;
      if (row < product.m && column < product.n) at(product.c, batch, row, column) = sums[thread];
    });
  }
};

}  // namespace opscope::cuda
