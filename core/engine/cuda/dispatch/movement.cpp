#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {
namespace {

constexpr int64_t leastTileSide = 8;  // Thinner planes would leave most of a tile's threads idle.

// As a walk over bytes, with one more axis.
StridedLayout inBytes(StridedLayout layout, int bytes) {
  for (int64_t& stride : layout.strides) stride *= bytes;
  layout.sizes.push_back(bytes);
  layout.strides.push_back(1);
  return layout;
}

StridedLayout without(StridedLayout layout, size_t axis) {
  layout.sizes.erase(layout.sizes.begin() + static_cast<int64_t>(axis));
  layout.strides.erase(layout.strides.begin() + static_cast<int64_t>(axis));
  return layout;
}

// False if the copy is not a transpose of planes that are worth it.
bool copyInTiles(const Queue& queue, int bytes, const void* source, const StridedLayout& from, void* target,
                 const StridedLayout& to) {
  const size_t across = from.sizes.size() - 1;
  const auto down =
      static_cast<size_t>(std::find(from.strides.begin(), from.strides.end(), 1) - from.strides.begin());
  if (down >= across || to.strides[across] != 1 || from.strides[across] == 0 || bytes == packBytes ||
      std::min(from.sizes[down], from.sizes[across]) < leastTileSide) {
    return false;
  }
  const StridedLayout fromPlanes = without(without(from, across), down),
                      toPlanes = without(without(to, across), down);
  const auto launch = [&]<class T>(T) {
    if (sizeof(T) != static_cast<size_t>(bytes)) return;
    queue.launch(TransposeTiles<T>{static_cast<const T*>(source), static_cast<T*>(target), walkOf(fromPlanes),
                                   walkOf(toPlanes), product(fromPlanes.sizes), from.sizes[down],
                                   from.sizes[across], from.strides[across], to.strides[down]});
  };
  launch(uint8_t{});
  launch(uint16_t{});
  launch(uint32_t{});
  launch(uint64_t{});
  return true;
}

// Moves as many bytes at a time as the addresses, the strides and the length of the runs allow.
void copyInUnits(const Queue& queue, int bytes, const void* source, StridedLayout from, void* target,
                 StridedLayout to) {
  from = inBytes(std::move(from), bytes);
  to = inBytes(std::move(to), bytes);
  mergeAxes(from, to);
  const bool inRuns = from.strides.back() == 1 && to.strides.back() == 1;
  if (inRuns && from.sizes.size() == 1) return queue.gpu().copy(target, source, from.sizes[0]);
  int unit = 1;
  if (inRuns) {
    Ints steps{from.sizes.back()};
    for (const StridedLayout* layout : {&from, &to})
      steps.insert(steps.end(), layout->strides.begin(), layout->strides.end() - 1);
    unit = widestUnit({source, target}, steps);
    for (StridedLayout* layout : {&from, &to}) {
      for (int64_t& stride : layout->strides) stride /= unit;
      layout->sizes.back() /= unit;
      layout->strides.back() = 1;
    }
    mergeAxes(from, to);
  }
  queue.launch(CopyUnits{source, target, walkOf(from), walkOf(to), product(from.sizes), unit});
}

// Gives the positions of the slices that the rows of `indices` name. Throws for an index that is out of
// range.
Tensor resolve(const Queue& queue, const Tensor& indices, const StridedLayout& origins,
               const StridedLayout& indexed, bool wrap) {
  const int64_t rows = product(origins.sizes);
  const auto depth = static_cast<int>(indexed.sizes.size());
  Tensor positions = queue.allocate(DType::Int64, {rows});
  ResolveIndices kernel{addressOf<int64_t>(indices),
                        addressOf<int64_t>(positions),
                        rows,
                        walkOf(origins.merged()),
                        wrap,
                        depth};
  for (int i = 0; i < depth; ++i) kernel.axes.at(i) = {indexed.sizes[i], indexed.strides[i]};
  const std::optional<int64_t> fault = queue.findFault([&](Counter* counter) {
    kernel.firstFault = counter;
    queue.launch(kernel);
  });
  if (fault) {
    malformed("the index {} is out of range for an axis of size {}", queue.integerAt(indices, *fault),
              indexed.sizes[*fault % depth]);
  }
  return positions;
}

Tensor elementPositions(const Queue& queue, const Ints& shape, const Tensor& indices, int axis) {
  StridedLayout origins = StridedLayout::dense(shape);
  const int64_t stride = std::exchange(origins.strides[axis], 0);
  origins.sizes = indices.shape();
  return resolve(queue, indices, origins, {{shape[axis]}, {stride}}, true);
}

Tensor slicePositions(const Queue& queue, const Ints& shape, const Tensor& indices, int batchAxes,
                      bool wrap) {
  const AxisSplit rows(indices.shape(), batchAxes, indices.rank() - 1);
  const Ints indexed(shape.begin() + batchAxes, shape.begin() + batchAxes + rows.inner);
  return resolve(queue, indices, {{rows.outer, rows.length}, {product(indexed), 0}},
                 StridedLayout::dense(indexed), wrap);
}

// x is [rows, slices, ...], and each of `batches` groups of rows has its own share of the positions.
void gatherSlices(const Queue& queue, const Tensor& x, const Tensor& positions, const Tensor& result,
                  int64_t rows = 1, int64_t batches = 1) {
  const int64_t taken = positions.size() / batches;
  const auto sliceBytes = static_cast<int64_t>(result.byteSize()) / rows / taken;
  const int unit = widestUnit({x.data(), result.data()}, {sliceBytes});
  queue.launch(GatherSlices{x.data(), addressOf<int64_t>(positions), addressOf(result),
                            static_cast<int64_t>(result.byteSize()) / unit, unit, sliceBytes / unit, taken,
                            rows / batches, static_cast<int64_t>(x.byteSize()) / rows / sliceBytes});
}

void replaceSlices(const Queue& queue, const Tensor& x, const Tensor& positions, const Tensor& updates,
                   const Tensor& result) {
  const auto bytes = static_cast<int64_t>(x.byteSize()),
             sliceBytes = static_cast<int64_t>(updates.byteSize()) / positions.size();
  const int unit = widestUnit({x.data(), updates.data(), result.data()}, {sliceBytes});
  const Tensor lastUpdates = queue.filled(DType::UInt64, {bytes / sliceBytes}, 0);
  queue.launch(
      FindLastUpdates{addressOf<int64_t>(positions), positions.size(), addressOf<Counter>(lastUpdates)});
  queue.launch(ApplyUpdates{x.data(), updates.data(), addressOf<Counter>(lastUpdates), addressOf(result),
                            bytes / unit, unit, sliceBytes / unit});
}

}  // namespace

void copyElements(const Queue& queue, const Tensor& source, StridedLayout from, const Tensor& target,
                  StridedLayout to) {
  const int bytes = bytesOf(target.dtype());
  const std::byte* first = addressOf(source) + from.offset * bytes;
  std::byte* place = addressOf(target) + to.offset * bytes;
  mergeAxes(from, to);
  if (!copyInTiles(queue, bytes, first, from, place, to))
    copyInUnits(queue, bytes, first, std::move(from), place, std::move(to));
}

void run(const Queue& queue, const prim::Concat& concat, Operands operands, const Tensor& result) {
  const AxisSplit whole(result.shape(), concat.axis, result.rank());
  int64_t done = 0;
  for (const Tensor& part : operands) {
    const Ints sizes{whole.outer, part.size() / whole.outer};
    if (part.size() > 0)
      copyElements(queue, part, StridedLayout::dense(sizes), result, {sizes, {whole.length, 1}, done});
    done += sizes[1];
  }
}

void run(const Queue& queue, const prim::Pad& pad, Operands operands, const Tensor& result) {
  const Tensor& x = operands[0];
  PadUnits kernel{x.data(),           operands[1].data(), addressOf(result), result.size(),
                  bytesOf(x.dtype()), pad.mode,           x.rank()};
  const Ints strides = StridedLayout::dense(x.shape()).strides;
  for (int i = 0; i < x.rank(); ++i)
    kernel.axes.at(i) = {result.shape()[i], x.shape()[i], pad.before[i], strides[i]};
  queue.launch(kernel);
}

void run(const Queue& queue, const prim::Bitcast&, Operands operands, const Tensor& result) {
  queue.gpu().copy(addressOf(result), operands[0].data(), result.byteSize());
}

void run(const Queue& queue, const prim::Gather& gather, Operands operands, const Tensor& result) {
  const Tensor &x = operands[0], &indices = operands[1];
  const AxisSplit split(x.shape(), gather.axis);
  const Tensor positions =
      resolve(queue, indices, {{indices.size()}, {0}}, StridedLayout::dense({split.length}), gather.wrap);
  gatherSlices(queue, x, positions, result, split.outer, AxisSplit(x.shape(), 0, gather.batchAxes).length);
}

void run(const Queue& queue, const prim::GatherElements& gather, Operands operands, const Tensor& result) {
  gatherSlices(queue, operands[0], elementPositions(queue, operands[0].shape(), operands[1], gather.axis),
               result);
}

void run(const Queue& queue, const prim::GatherND& gather, Operands operands, const Tensor& result) {
  gatherSlices(queue, operands[0],
               slicePositions(queue, operands[0].shape(), operands[1], gather.batchAxes, gather.wrap),
               result);
}

void run(const Queue& queue, const prim::ScatterElements& scatter, Operands operands, const Tensor& result) {
  replaceSlices(queue, operands[0], elementPositions(queue, result.shape(), operands[1], scatter.axis),
                operands[2], result);
}

void run(const Queue& queue, const prim::ScatterND& scatter, Operands operands, const Tensor& result) {
  replaceSlices(queue, operands[0], slicePositions(queue, result.shape(), operands[1], 0, scatter.wrap),
                operands[2], result);
}

}  // namespace opscope::cuda
