#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/walk.h"
#include "engine/math/indices.h"

// Kernels that move elements and do not look at them. Sizes and strides count units (see moveUnit).
namespace opscope::cuda {

struct CopyUnits {
  const void* source;
  void* target;
  Walk from;
  Walk to;
  int64_t count;
  int unit;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count,
                [&](int64_t i) { moveUnit(unit, source, from.offsetOf(i), target, to.offsetOf(i)); });
  }
};

// Planes whose source is dense down the columns, and whose target is dense along the rows. A tile goes
// through shared memory, so that both the reads and the writes of a warp are neighbours.
template <class T>
struct TransposeTiles {
  static constexpr int side = threadsPerWarp;
  static constexpr int pitch = side + 1;  // Puts the elements of a column in different banks.
  static constexpr int warps = threadsPerBlock / side;

  const T* source;
  T* target;
  Walk fromPlanes;
  Walk toPlanes;
  int64_t planes, rows, columns;
  int64_t sourceColumnStride, targetRowStride;
  Divisor tilesDown = partsOf(rows, side);
  Divisor tilesAcross = partsOf(columns, side);

  Grid grid() const { return {planes * tilesDown.value() * tilesAcross.value(), side * pitch * sizeof(T)}; }

  OPSCOPE_DEVICE void run(const Block& block) const {
    int64_t plane = block.index;
    const int64_t left = tilesAcross.peel(plane) * side;
    const int64_t top = tilesDown.peel(plane) * side;
    const T* from = source + fromPlanes.offsetOf(plane) + left * sourceColumnStride + top;
    T* to = target + toPlanes.offsetOf(plane) + top * targetRowStride + left;
    auto* tile = static_cast<T*>(block.sharedMemory);
    block.phase([&](int thread) {
      OPSCOPE_UNROLL
      for (int i = 0; i < side; i += warps) {
        const int row = thread % side, column = thread / side + i;
        if (top + row < rows && left + column < columns)
          tile[column * pitch + row] = from[column * sourceColumnStride + row];
      }
    });
    block.phase([&](int thread) {
      OPSCOPE_UNROLL
      for (int i = 0; i < side; i += warps) {
        const int column = thread % side, row = thread / side + i;
        if (top + row < rows && left + column < columns)
          to[row * targetRowStride + column] = tile[column * pitch + row];
      }
    });
  }
};

struct PadUnits {
  struct Axis {
    Divisor padded;
    int64_t size, before, stride;
  };

  const void* source;
  const void* fill;
  void* target;
  int64_t count;
  int unit;
  PadMode mode;
  int rank;
  std::array<Axis, mostAxes> axes;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t rest = i, offset = 0;
      for (int axis = rank - 1; axis >= 0; --axis) {
        const Axis& along = axes[axis];
        const int64_t position = math::padSource(mode, along.padded.peel(rest) - along.before, along.size);
        if (position < 0) return moveUnit(unit, fill, 0, target, i);
        offset += position * along.stride;
      }
      moveUnit(unit, source, offset, target, i);
    });
  }
};

// Turns each row of `depth` coordinates into the position of a slice, and finds the first that is out of
// range.
struct ResolveIndices {
  struct Axis {
    int64_t size, stride;
  };

  const int64_t* indices;
  int64_t* positions;
  int64_t rows;
  Walk origins;  // Of the rows.
  bool wrap;
  int depth;
  std::array<Axis, mostAxes> axes;
  Counter* firstFault;

  Grid grid() const { return threadForEach(rows); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, rows, [&](int64_t row) {
      int64_t position = origins.offsetOf(row);
      for (int i = 0; i < depth; ++i) {
        const int64_t along = math::resolveIndex(indices[row * depth + i], axes[i].size, wrap);
        if (along < 0) lowerAtomically(firstFault, row * depth + i);
        position += along * axes[i].stride;
      }
      positions[row] = position;
    });
  }
};

// target[row, i] = source[row, positions[row / rowsPerBatch, i]], for slices of `sliceUnits`.
struct GatherSlices {
  const void* source;
  const int64_t* positions;
  void* target;
  int64_t count;
  int unit;
  Divisor sliceUnits, taken, rowsPerBatch;
  int64_t slicesPerRow;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t row = i;
      const int64_t within = sliceUnits.peel(row);
      const int64_t which = taken.peel(row);
      const int64_t slice =
          row * slicesPerRow + positions[rowsPerBatch.quotient(row) * taken.value() + which];
      moveUnit(unit, source, slice * sliceUnits.value() + within, target, i);
    });
  }
};

// A scatter in which the last update wins takes two steps. First each slice learns its last update, from 1.
struct FindLastUpdates {
  const int64_t* positions;
  int64_t count;
  Counter* lastUpdates;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) { raiseAtomically(lastUpdates + positions[i], i + 1); });
  }
};

struct ApplyUpdates {
  const void* source;
  const void* updates;
  const Counter* lastUpdates;
  void* target;
  int64_t count;
  int unit;
  Divisor sliceUnits;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t slice = i;
      const int64_t within = sliceUnits.peel(slice);
      const auto update = static_cast<int64_t>(lastUpdates[slice]) - 1;
      if (update < 0) return moveUnit(unit, source, i, target, i);
      moveUnit(unit, updates, update * sliceUnits.value() + within, target, i);
    });
  }
};

}  // namespace opscope::cuda
