#include "engine/builder/program_writer.h"

// Shape rules of the primitives that take or give indices.
namespace opscope {
namespace {

Value asIndices(Builder& b, Value indices) {
  if (!isInteger(indices.dtype())) malformed("indices must be integers, not {}", dtypeName(indices.dtype()));
  return b.cast(indices, DType::Int64);
}

void appendAxes(Dims& shape, Value x, int64_t first, int64_t end) {
  shape.insert(shape.end(), x.shape().begin() + first, x.shape().begin() + end);
}

void checkBatchAxes(Value x, Value indices, int64_t count, int64_t most) {
  if (count < 0 || count > most) {
    malformed("{} batch axes do not fit the shape {} and indices of shape {}", count, toString(x.shape()),
              toString(indices.shape()));
  }
  for (int i = 0; i < count; ++i)
    unify(x.dim(i), indices.dim(i), "the batch sizes of the data and the indices");
}

void checkElementIndices(Value x, Value indices, int axis) {
  requireRank(indices, x.rank(), "the indices");
  for (int i = 0; i < x.rank(); ++i) {
    const Dim spare = x.dim(i) - indices.dim(i);
    if (i != axis && spare.isInteger() && spare.value() < 0) {
      malformed("indices of shape {} do not fit the shape {}", toString(indices.shape()),
                toString(x.shape()));
    }
  }
}

// The shape of what coordinates in the last axis of `indices` pick from x.
Dims pickedShape(Value x, Value indices, int64_t batchAxes) {
  const int64_t depth = indices.dim(-1).value();
  checkBatchAxes(x, indices, batchAxes, std::min(x.rank(), indices.rank() - 1));
  if (depth > x.rank() - batchAxes)
    malformed("{} coordinates do not fit the shape {}", depth, toString(x.shape()));
  Dims shape;
  appendAxes(shape, indices, 0, indices.rank() - 1);
  appendAxes(shape, x, batchAxes + depth, x.rank());
  return shape;
}

void checkUpdates(Value x, Value updates, const Dims& shape, ScatterKind kind) {
  requireSameType(x, updates);
  if (kind != ScatterKind::Replace) requireReal(x);
  requireRank(updates, static_cast<int>(shape.size()), "the updates");
  for (int i = 0; i < updates.rank(); ++i)
    unify(updates.dim(i), shape[i], "the sizes of the updates and their places");
}

}  // namespace

Value Builder::gather(Value x, Value indices, int64_t axis, int64_t batchAxes, bool wrap) {
  const int along = x.axis(axis);
  if (batchAxes < 0) batchAxes += indices.rank();
  checkBatchAxes(x, indices, batchAxes, std::min(along, indices.rank()));
  Dims shape;
  appendAxes(shape, x, 0, along);
  appendAxes(shape, indices, batchAxes, indices.rank());
  appendAxes(shape, x, along + 1, x.rank());
  return writer_->add(prim::Gather{along, static_cast<int>(batchAxes), wrap}, {x, asIndices(*this, indices)},
                      {x.dtype(), std::move(shape)});
}

Value Builder::gatherElements(Value x, Value indices, int64_t axis) {
  checkElementIndices(x, indices, x.axis(axis));
  return writer_->add(prim::GatherElements{x.axis(axis)}, {x, asIndices(*this, indices)},
                      {x.dtype(), indices.shape()});
}

Value Builder::gatherND(Value x, Value indices, int64_t batchAxes, bool wrap) {
  Dims shape = pickedShape(x, indices, batchAxes);
  return writer_->add(prim::GatherND{static_cast<int>(batchAxes), wrap}, {x, asIndices(*this, indices)},
                      {x.dtype(), std::move(shape)});
}

Value Builder::scatterElements(Value x, Value indices, Value updates, int64_t axis, ScatterKind kind) {
  if (indices.type().shape && updates.type().shape) {
    checkElementIndices(x, indices, x.axis(axis));
    checkUpdates(x, updates, indices.shape(), kind);
  }
  return writer_->add(prim::ScatterElements{x.axis(axis), kind}, {x, asIndices(*this, indices), updates},
                      x.type());
}

Value Builder::scatterND(Value x, Value indices, Value updates, ScatterKind kind, bool wrap) {
  if (indices.type().shape && updates.type().shape && indices.dim(-1).isInteger()) {
    checkUpdates(x, updates, pickedShape(x, indices, 0), kind);
  }
  return writer_->add(prim::ScatterND{kind, wrap}, {x, asIndices(*this, indices), updates}, x.type());
}

Value Builder::nonZero(Value x) {
  const Dim rank = x.type().shape ? Dim(x.rank()) : Dim::unknown();
  return writer_->addDataDependent(prim::NonZero{}, {cast(x, DType::Bool)},
                                   {{DType::Int64, Dims{Dim::unknown(), rank}}})[0];
}

Values Builder::unique(Value rows, bool sorted) {
  requireReal(rows);
  requireRank(rows, 2, "the rows");
  const TensorType perDistinctRow{DType::Int64, Dims(1)};
  return writer_->addDataDependent(prim::Unique{sorted}, {rows},
                                   {perDistinctRow, {DType::Int64, Dims{rows.dim(0)}}, perDistinctRow});
}

Values Builder::nonMaxSuppression(Value boxes, Value scores, int64_t maxCount, float iouThreshold,
                                  float scoreThreshold, float softSigma) {
  requireRank(boxes, 2, "the boxes");
  requireRank(scores, 1, "the scores");
  unify(boxes.dim(1), 4, "the length of a box and that of two corners");
  unify(boxes.dim(0), scores.dim(0), "the counts of boxes and scores");
  return writer_->addDataDependent(
      prim::NonMaxSuppression{std::max<int64_t>(maxCount, 0), iouThreshold, scoreThreshold, softSigma},
      {cast(boxes, DType::Float32), cast(scores, DType::Float32)},
      {{DType::Int64, Dims(1)}, {DType::Float32, Dims(1)}});
}

}  // namespace opscope
