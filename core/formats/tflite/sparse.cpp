#include "formats/tflite/sparse.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "engine/builder.h"
#include "formats/tflite/schema.h"

namespace opscope::tflite {

SparseLayout::SparseLayout(const FlatTable& sparsity)
    : file_(sparsity.file()),
      order_(sparsity.ints(SparsityField::TraversalOrder)),
      blockAxes_(sparsity.ints(SparsityField::BlockMap)) {
  for (const FlatTable& level : sparsity.tables(SparsityField::Levels)) {
    levels_.push_back({.dense = level.scalar<int8_t>(SparseLevelField::Format) == 0,
                       .denseSize = level.scalar<int32_t>(SparseLevelField::DenseSize),
                       .segments = indicesIn(level, SparseLevelField::SegmentsType),
                       .indices = indicesIn(level, SparseLevelField::IndicesType)});
  }
}

SparseLayout::Indices SparseLayout::indicesIn(const FlatTable& level, int typeSlot) {
  constexpr std::array types = {DType::Int32, DType::UInt16, DType::UInt8};
  const auto type = level.scalar<uint8_t>(typeSlot);
  if (type == 0 || type > types.size()) return {};
  const DType dtype = types[type - 1];
  return {dtype, level.table(typeSlot + 1).bytes(0, elementSize(dtype))};
}

Ints SparseLayout::load(const Indices& indices) const {
  if (indices.bytes.empty()) return {};
  const auto count = static_cast<int64_t>(indices.bytes.size() / elementSize(indices.dtype));
  return Weight::inFile(indices.dtype, {count}, file_, indices.bytes).load().toInts();
}

std::vector<SparseLayout::Extent> SparseLayout::extents(const Ints& shape) const {
  const int64_t rank = std::ssize(shape);
  const Ints allLevels = axisRange(0, rank + std::ssize(blockAxes_));
  if (levels_.size() != allLevels.size() || std::ssize(blockAxes_) > limits::tensorRank ||
      !std::is_permutation(order_.begin(), order_.end(), allLevels.begin(), allLevels.end())) {
    malformed("the sparse layout does not fit the shape {}", toString(shape));
  }
  std::vector<Extent> byAxis(allLevels.size());
  for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    byAxis[axis] = {stride, shape[axis]};
  }
  for (size_t level = 0; level < order_.size(); ++level) {
    if (order_[level] < rank) continue;
    const int64_t axis = blockAxes_[order_[level] - rank];
    const int64_t block = levels_[level].denseSize;
    if (axis < 0 || axis >= rank || block <= 0 || byAxis[axis].size % block != 0) {
      malformed("sparse blocks of {} do not fit axis {} of the shape {}", block, axis, toString(shape));
    }
    byAxis[order_[level]] = {byAxis[axis].stride, block};
    byAxis[axis] = {byAxis[axis].stride * block, byAxis[axis].size / block};
  }
  std::vector<Extent> byLevel;
  for (const int64_t axis : order_) byLevel.push_back(byAxis[axis]);
  return byLevel;
}

// From the dense offsets of one level's entries to those of their children.
Ints SparseLayout::descend(const Ints& parents, const Level& level, Extent extent) const {
  Ints children;
  if (level.dense) {
    for (const int64_t parent : parents) {
      for (int64_t i = 0; i < extent.size; ++i) children.push_back(parent + i * extent.stride);
    }
    return children;
  }
  const Ints segments = load(level.segments);
  const Ints indices = load(level.indices);
  if (segments.size() != parents.size() + 1 || segments.front() != 0 ||
      segments.back() > std::ssize(indices) || !std::is_sorted(segments.begin(), segments.end())) {
    malformed("the segments of the sparse tensor do not fit its indices");
  }
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    if (segments[parent + 1] - segments[parent] > extent.size) malformed("a sparse row has too many entries");
    for (int64_t i = segments[parent]; i < segments[parent + 1]; ++i) {
      if (indices[i] < 0 || indices[i] >= extent.size) {
        malformed("the sparse index {} is not below {}", indices[i], extent.size);
      }
      children.push_back(parents[parent] + indices[i] * extent.stride);
    }
  }
  return children;
}

Tensor SparseLayout::expand(const Tensor& stored, const Ints& shape) const {
  checkedByteSize(stored.dtype(), shape);
  if (product(shape) == 0) return Tensor::zeros(stored.dtype(), shape);
  const std::vector<Extent> steps = extents(shape);
  Ints offsets = {0};
  for (size_t i = 0; i < levels_.size(); ++i) {
    // Entries are never more than the file has indices and elements for, however large the shape.
    if (levels_[i].dense && std::ssize(offsets) * steps[i].size > 2 * static_cast<int64_t>(file_->size())) {
      malformed("the sparse tensor holds too little for the shape {}", toString(shape));
    }
    offsets = descend(offsets, levels_[i], steps[i]);
  }
  // The last byte of 4-bit elements may be half empty.
  if (std::ssize(offsets) > stored.size()) {
    malformed("the sparse tensor has {} places but {} elements", offsets.size(), stored.size());
  }
  Tensor dense = Tensor::zeros(stored.dtype(), shape);
  const size_t size = elementSize(stored.dtype());
  for (size_t i = 0; i < offsets.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(dense.mutableData()) + offsets[i] * size, &stored.bytes()[i * size],
                size);
  }
  return dense;
}

}  // namespace opscope::tflite
