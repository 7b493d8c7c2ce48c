#include <cstring>
#include <utility>

#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

// Transposes as many vectors as each has lanes: every round interleaves the first half with the second.
template <class Vector, size_t... lane>
void transposeVectors(Vector* vectors, std::index_sequence<lane...> /*lanes*/) {
  constexpr size_t count = sizeof...(lane), half = count / 2;
#pragma GCC unroll 4
  for (size_t round = 1; round < count; round *= 2) {
    Vector mixed[count];
#pragma GCC unroll 4
    for (size_t i = 0; i < half; ++i) {
      const Vector a = vectors[i], b = vectors[i + half];
      mixed[2 * i] = __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * count)...);
      mixed[2 * i + 1] = __builtin_shufflevector(a, b, (half + lane / 2 + lane % 2 * count)...);
    }
    ((vectors[lane] = mixed[lane]), ...);
  }
}

// The source has consecutive rows and the target consecutive columns, at least 16 bytes of each. The last
// blocks overlap the ones before.
template <class T>
void transposePlane(const T* source, T* target, const Plane& plane) {
  using Vector [[gnu::vector_size(16)]] = T;
  constexpr int64_t side = 16 / sizeof(T), strip = 16;
  const auto [rows, columns, sourceRow, sourceColumn, targetRow, targetColumn] = plane;
  for (int64_t first = 0; first < columns; first += strip) {
    for (int64_t nextRow = 0; nextRow < rows; nextRow += side) {
      for (int64_t next = first; next < std::min(first + strip, columns); next += side) {
        const int64_t row = std::min(nextRow, rows - side), column = std::min(next, columns - side);
        Vector block[side];
#pragma GCC unroll 8
        for (int i = 0; i < side; ++i) std::memcpy(&block[i], source + (column + i) * sourceColumn + row, 16);
        transposeVectors(block, std::make_index_sequence<side>());
#pragma GCC unroll 8
        for (int i = 0; i < side; ++i) std::memcpy(target + (row + i) * targetRow + column, &block[i], 16);
      }
    }
  }
}

template <class T>
void copyStrided(const T* from, int64_t stride, T* to, int64_t count) {
  if (stride == 0) return std::fill(to, to + count, T{*from});
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
}

template <class T>
void copyTypedPlane(const T* source, T* target, Plane plane) {
  if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
    const bool transposes = plane.sourceRow == 1 && plane.targetColumn == 1;
    if (transposes && std::min(plane.rows, plane.columns) * sizeof(T) >= 16)
      return transposePlane(source, target, plane);
  }
  if (plane.sourceColumn == 1 && plane.targetColumn == 1 && plane.columns * sizeof(T) >= 32) {
    for (int64_t row = 0; row < plane.rows; ++row) {
      std::memcpy(target + row * plane.targetRow, source + row * plane.sourceRow, plane.columns * sizeof(T));
    }
    return;
  }
  if (plane.columns < 8 && plane.rows > plane.columns) {
    plane = {plane.columns,   plane.rows,         plane.sourceColumn,
             plane.sourceRow, plane.targetColumn, plane.targetRow};
  }
  // In strips, so that the cache lines which one row reads are still there for the next.
  constexpr int64_t strip = 64;
  for (int64_t first = 0; first < plane.columns; first += strip) {
    const int64_t count = std::min(strip, plane.columns - first);
    for (int64_t row = 0; row < plane.rows; ++row) {
      const T* from = source + row * plane.sourceRow + first * plane.sourceColumn;
      T* to = target + row * plane.targetRow + first * plane.targetColumn;
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i * plane.targetColumn] = from[i * plane.sourceColumn];
    }
  }
}

struct Axis {
  int64_t size = 1;
  int64_t sourceStride = 0;
  int64_t targetStride = 0;
};

Axis takeAxis(StridedLayout& from, StridedLayout& to, int64_t axis) {
  if (axis < 0) return {};
  const Axis taken{from.sizes[axis], from.strides[axis], to.strides[axis]};
  for (Ints* list : {&from.sizes, &from.strides, &to.sizes, &to.strides}) list->erase(list->begin() + axis);
  return taken;
}

void copyInto(const Tensor& x, const StridedLayout& from, Tensor& result) {
  copyElements(elementSize(x.dtype()), x.data(), from, result.mutableData(),
               StridedLayout::dense(result.shape()));
}

// Fills what lies outside `inside` on one axis, and widens `inside` by it.
void padAxis(const prim::Pad& pad, const Tensor& element, size_t axis, StridedLayout& inside,
             Tensor& result) {
  const int64_t size = inside.sizes[axis], before = pad.before[axis], stride = inside.strides[axis];
  const auto fillPositions = [&](int64_t first, int64_t count) {
    StridedLayout to = inside;
    to.sizes[axis] = count;
    to.offset += first * stride;
    if (pad.mode == PadMode::Constant) {
      const StridedLayout from = StridedLayout{}.broadcastTo(to.sizes);
      return copyElements(element.byteSize(), element.data(), from, result.mutableData(), to);
    }
    to.sizes[axis] = 1;
    for (int64_t position = first; position < first + count; ++position, to.offset += stride) {
      StridedLayout from = to;
      from.offset = inside.offset + math::padSource(pad.mode, position, size) * stride;
      copyElements(element.byteSize(), result.data(), from, result.mutableData(), to);
    }
  };
  fillPositions(-before, before);
  fillPositions(size, result.shape()[axis] - size - before);
  inside.sizes[axis] = result.shape()[axis];
  inside.offset -= before * stride;
}

}  // namespace

void copyElements(size_t elementBytes, const void* source, StridedLayout from, void* target,
                  StridedLayout to) {
  if (product(from.sizes) == 0) return;
  mergeAxes(from, to);
  const Axis columns = takeAxis(from, to, std::ssize(from.sizes) - 1);
  // A transpose pairs the target's last axis with the source's.
  const auto densest = std::find(from.strides.begin(), from.strides.end(), 1);
  const Axis rows = takeAxis(
      from, to, densest != from.strides.end() ? densest - from.strides.begin() : std::ssize(from.sizes) - 1);
  const int64_t bandRows = std::max<int64_t>(16, 4096 / columns.size);
  const int64_t strips = (rows.size + bandRows - 1) / bandRows;
  const int64_t cost = std::min(bandRows, rows.size) * columns.size;
  parallelFor(product(from.sizes) * strips, cost, [&](int64_t begin, int64_t end) {
    withElementSize(elementBytes, [&]<class T>(T) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t plane = item / strips, row = item % strips * bandRows;
        copyTypedPlane(static_cast<const T*>(source) + from.offsetOf(plane) + row * rows.sourceStride,
                       static_cast<T*>(target) + to.offsetOf(plane) + row * rows.targetStride,
                       {std::min(bandRows, rows.size - row), columns.size, rows.sourceStride,
                        columns.sourceStride, rows.targetStride, columns.targetStride});
      }
    });
  });
}

void copyPlane(size_t elementBytes, const void* source, void* target, const Plane& plane) {
  withElementSize(elementBytes, [&]<class T>(T) {
    copyTypedPlane(static_cast<const T*>(source), static_cast<T*>(target), plane);
  });
}

void copyRun(size_t elementBytes, const void* source, int64_t stride, void* target, int64_t count) {
  if (stride == 1) {
    std::memcpy(target, source, count * elementBytes);
    return;
  }
  withElementSize(elementBytes, [&]<class T>(T) {
    vectorized<copyStrided<T>>()(static_cast<const T*>(source), stride, static_cast<T*>(target), count);
  });
}

Tensor transposed(const Tensor& x, const Ints& permutation) {
  Tensor result = Tensor::uninitialized(x.dtype(), permuted(x.shape(), permutation));
  copyInto(x, StridedLayout::dense(x.shape()).transposed(permutation), result);
  return result;
}

void fill(Tensor& tensor, const Tensor& element) {
  copyRun(element.byteSize(), element.data(), 0, tensor.mutableData(), tensor.size());
}

void run(const prim::Transpose& transpose, Operands operands, Tensor& result) {
  copyInto(operands[0], StridedLayout::dense(operands[0].shape()).transposed(transpose.permutation), result);
}

void run(const prim::Broadcast&, Operands operands, Tensor& result) {
  copyInto(operands[0], StridedLayout::dense(operands[0].shape()).broadcastTo(result.shape()), result);
}

void run(const prim::Slice& slice, Operands operands, Tensor& result) {
  copyInto(operands[0], StridedLayout::dense(operands[0].shape()).sliced(slice, result.shape()), result);
}

// A copy, since a wider type may need more alignment than the operand has.
void run(const prim::Bitcast&, Operands operands, Tensor& result) {
  std::memcpy(result.mutableData(), operands[0].data(), result.byteSize());
}

void run(const prim::Concat& concat, Operands operands, Tensor& result) {
  StridedLayout to = StridedLayout::dense(result.shape());
  for (const Tensor& part : operands) {
    to.sizes = part.shape();
    copyElements(elementSize(result.dtype()), part.data(), StridedLayout::dense(part.shape()),
                 result.mutableData(), to);
    to.offset += part.shape()[concat.axis] * to.strides[concat.axis];
  }
}

void run(const prim::Pad& pad, Operands operands, Tensor& result) {
  const Tensor& x = operands[0];
  if (x.size() == 0) {
    if (pad.mode != PadMode::Constant) malformed("an empty tensor can only be padded with a constant");
    return fill(result, operands[1]);
  }
  StridedLayout inside =
      StridedLayout::dense(result.shape()).sliced({pad.before, Ints(x.rank(), 1)}, x.shape());
  copyElements(elementSize(x.dtype()), x.data(), StridedLayout::dense(x.shape()), result.mutableData(),
               inside);
  for (size_t axis = x.rank(); axis-- > 0;) {
    if (x.shape()[axis] != result.shape()[axis]) padAxis(pad, operands[1], axis, inside, result);
  }
}

}  // namespace opscope::cpu
