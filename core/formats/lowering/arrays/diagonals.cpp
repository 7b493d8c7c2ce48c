#include "formats/lowering/arrays/diagonals.h"

#include <algorithm>
#include <cstdlib>

#include "formats/lowering/arrays/indexing.h"

namespace opscope {
namespace {

Dim diagonalLength(Value matrices, int64_t offset) {
  const Dim rows = matrices.dim(-2) + std::min<int64_t>(offset, 0);
  const Dim columns = matrices.dim(-1) - std::max<int64_t>(offset, 0);
  if (!rows.isInteger() || !columns.isInteger()) return rows.sameAs(columns) ? rows : Dim::unknown();
  const int64_t length = std::min(rows.value(), columns.value());
  if (length < 0) malformed("the diagonal's length is {}, but must not be negative", length);
  return length;
}

Dims batchOf(Value x, int innerAxes) { return {x.shape().begin(), x.shape().begin() + x.axis(-innerAxes)}; }

}  // namespace

Value diagonalOf(Value matrices, int64_t offset) {
  Builder& b = matrices.builder();
  const Value columns = b.fromDim(matrices.dim(-1));
  const Value first = offset >= 0 ? b.fromDim(offset) : columns * static_cast<double>(-offset);
  Dims flat = batchOf(matrices, 2);
  flat.push_back(matrices.dim(-2) * matrices.dim(-1));
  const Value places = first + b.iota(DType::Int64, diagonalLength(matrices, offset)) * (columns + 1.0);
  return b.gather(b.reshape(matrices, flat), places, -1);
}

Value withDiagonal(Value matrices, Value diagonal, int64_t offset) {
  Builder& b = matrices.builder();
  Dims wanted = batchOf(matrices, 2);
  wanted.push_back(diagonalLength(matrices, offset));
  const auto fits = [](Dim size, Dim other) { return !size.differsFrom(other); };
  if (!std::equal(wanted.begin(), wanted.end(), diagonal.shape().begin(), diagonal.shape().end(), fits)) {
    malformed("a diagonal of shape {} does not fit shape {}", toString(diagonal.shape()),
              toString(matrices.shape()));
  }
  // Each element is spread along its row, or below the main diagonal along its column.
  const int64_t along = offset >= 0 ? -2 : -1;
  Dims after(diagonal.rank(), 0);
  after.back() = matrices.dim(along) - diagonal.dim(-1);
  const Value spread = b.unsqueeze(b.pad(diagonal, Dims(diagonal.rank(), 0), after), {offset >= 0 ? -1 : -2});
  const Value offsets = positionsAlong(matrices, -1) - positionsAlong(matrices, -2);
  return b.select(b.compare(CompareKind::Equal, offsets, b.fromDim(offset)), spread, matrices);
}

Value diagonalMatrices(Value diagonal, int64_t offset, Dim rows, Dim columns, Value padding) {
  Builder& b = diagonal.builder();
  const Dim length = diagonal.dim(-1);
  if (rows.is(-1) && columns.is(-1)) rows = columns = length + std::abs(offset);
  Dims shape = batchOf(diagonal, 1);
  shape.push_back(rows.is(-1) ? length - std::min<int64_t>(offset, 0) : rows);
  shape.push_back(columns.is(-1) ? length + std::max<int64_t>(offset, 0) : columns);
  return withDiagonal(b.broadcast(padding ? padding : b.scalarLike(diagonal, 0), shape), diagonal, offset);
}

}  // namespace opscope
