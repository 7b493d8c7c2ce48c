#include <cstring>
#include <utility>

#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"

// Gathers and scatters all come down to moving slices to or from a list of checked positions.
namespace opscope::cpu {
namespace {

int64_t checkedIndex(int64_t index, int64_t size, bool wrap) {
  const int64_t position = math::resolveIndex(index, size, wrap);
  if (position < 0) malformed("the index {} is out of range for an axis of size {}", index, size);
  return position;
}

void gatherSlices(const std::byte* source, std::span<const int64_t> positions, size_t sliceBytes,
                  std::byte* target) {
  const auto copyAll = [&](auto bytes) {
    for (size_t i = 0; i < positions.size(); ++i) {
      std::memcpy(target + i * bytes, source + positions[i] * bytes, bytes);
    }
  };
  if (sliceBytes == sizeof(float)) return copyAll(std::integral_constant<size_t, sizeof(float)>{});
  copyAll(sliceBytes);
}

void gatherSlices(const Tensor& x, const Ints& positions, Tensor& result) {
  const size_t sliceBytes = result.byteSize() / positions.size();
  parallelFor(std::ssize(positions), result.size() / std::ssize(positions), [&](int64_t begin, int64_t end) {
    gatherSlices(elements<std::byte>(x), std::span(positions).subspan(begin, end - begin), sliceBytes,
                 mutableElements<std::byte>(result) + begin * sliceBytes);
  });
}

// The element of x that each index names.
Ints elementPositions(const Ints& shape, const Tensor& indices, int axis) {
  StridedLayout walk = StridedLayout::dense(shape);
  const int64_t stride = std::exchange(walk.strides[axis], 0);
  for (int i = 0; i < indices.rank(); ++i) {
    if (i != axis && indices.shape()[i] > shape[i]) {
      malformed("indices of shape {} reach outside the shape {}", toString(indices.shape()), toString(shape));
    }
  }
  walk.sizes = indices.shape();
  walk = walk.merged();
  Ints positions(indices.size());
  parallelFor(indices.size(), 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      positions[i] =
          walk.offsetOf(i) + checkedIndex(elements<int64_t>(indices)[i], shape[axis], true) * stride;
    }
  });
  return positions;
}

// The slice of x that each row of coordinates names.
Ints slicePositions(const Ints& shape, const Tensor& indices, int batchAxes, bool wrap) {
  const AxisSplit rows(indices.shape(), batchAxes, indices.rank() - 1);
  const auto* coordinates = elements<int64_t>(indices);
  Ints positions(rows.outer * rows.length);
  for (int64_t row = 0; row < std::ssize(positions); ++row) {
    int64_t position = row / rows.length;
    for (int64_t i = 0; i < rows.inner; ++i) {
      const int64_t size = shape[batchAxes + i];
      position = position * size + checkedIndex(*coordinates++, size, wrap);
    }
    positions[row] = position;
  }
  return positions;
}

void scatterSlices(ScatterKind kind, const Tensor& x, const Ints& positions, const Tensor& updates,
                   Tensor& result) {
  const int64_t length = positions.empty() ? 0 : updates.size() / std::ssize(positions);
  if (kind == ScatterKind::Replace) {
    std::memcpy(result.mutableData(), x.data(), x.byteSize());
    const size_t bytes = length * elementSize(x.dtype());
    for (size_t i = 0; i < positions.size(); ++i) {
      std::memcpy(mutableElements<std::byte>(result) + positions[i] * bytes,
                  elements<std::byte>(updates) + i * bytes, bytes);
    }
    return;
  }
  withWideResult(result, [&](Tensor& wide) {
    castInto(x, wide);
    const Tensor wideUpdates = widened(updates);
    withComputeType(wide.dtype(), [&]<class T>(T) {
      const T* update = elements<T>(wideUpdates);
      for (const int64_t position : positions) {
        T* slice = mutableElements<T>(wide) + position * length;
        for (int64_t i = 0; i < length; ++i)
          slice[i] = math::binary(math::combinerOf(kind), slice[i], *update++);
      }
    });
  });
}

}  // namespace

void run(const prim::Gather& gather, Operands operands, Tensor& result) {
  const Tensor& x = operands[0];
  const AxisSplit split(x.shape(), gather.axis);
  Ints positions = operands[1].toInts();
  for (int64_t& position : positions) position = checkedIndex(position, split.length, gather.wrap);
  const int64_t batches = AxisSplit(x.shape(), 0, gather.batchAxes).length;
  const int64_t count = std::ssize(positions) / batches, rowsPerBatch = split.outer / batches;
  const size_t sliceBytes = split.inner * elementSize(x.dtype());
  parallelFor(split.outer * count, split.inner, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t row = begin / count, first = begin % count, length = std::min(count - first, end - begin);
      gatherSlices(elements<std::byte>(x) + row * split.length * sliceBytes,
                   std::span(positions).subspan(row / rowsPerBatch * count + first, length), sliceBytes,
                   mutableElements<std::byte>(result) + begin * sliceBytes);
      begin += length;
    }
  });
}

void run(const prim::GatherElements& gather, Operands operands, Tensor& result) {
  gatherSlices(operands[0], elementPositions(operands[0].shape(), operands[1], gather.axis), result);
}

void run(const prim::GatherND& gather, Operands operands, Tensor& result) {
  gatherSlices(operands[0], slicePositions(operands[0].shape(), operands[1], gather.batchAxes, gather.wrap),
               result);
}

void run(const prim::ScatterElements& scatter, Operands operands, Tensor& result) {
  const Ints positions = elementPositions(result.shape(), operands[1], scatter.axis);
  scatterSlices(scatter.kind, operands[0], positions, operands[2], result);
}

void run(const prim::ScatterND& scatter, Operands operands, Tensor& result) {
  const Ints positions = slicePositions(result.shape(), operands[1], 0, scatter.wrap);
  scatterSlices(scatter.kind, operands[0], positions, operands[2], result);
}

}  // namespace opscope::cpu
