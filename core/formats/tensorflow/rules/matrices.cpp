#include <algorithm>
#include <cstdlib>

#include "formats/lowering/indexing.h"
#include "formats/tensorflow/rules/families.h"

// Ops on the diagonals of matrices.
namespace opscope::tensorflow {
namespace {

// The later versions of these ops name a diagonal, or a band of them: positive is above the main one.
int64_t diagonalOffset(Value k) {
  if (!k) return 0;
  const Ints band = k.builder().ints(k.builder().cast(k, DType::Int32));
  if (band.empty() || band.size() > 2) malformed("k has {} elements, but must have one or two", band.size());
  if (band.front() != band.back()) unsupported("a band of several diagonals is not supported");
  return band.front();
}

Dim diagonalLength(Value matrices, int64_t offset) {
  const Dim rows = matrices.dim(-2) + std::min<int64_t>(offset, 0);
  const Dim columns = matrices.dim(-1) - std::max<int64_t>(offset, 0);
  if (rows.sameAs(columns)) return checkedCount(rows, "the diagonal's length");
  if (!rows.isInteger() || !columns.isInteger()) return Dim::unknown();
  return checkedCount(std::min(rows.value(), columns.value()), "the diagonal's length");
}

Dims batchOf(Value x, int innerAxes) { return {x.shape().begin(), x.shape().begin() + x.axis(-innerAxes)}; }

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
  if (diagonal.dim(-1).differsFrom(diagonalLength(matrices, offset))) {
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

Value lowerDiag(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  Dims shape = x.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  return b.reshape(diagonalMatrices(b.reshape(x, {x.size()}), 0, -1, -1, {}), shape);
}

Value lowerDiagPart(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Dims half(x.shape().begin(), x.shape().begin() + x.rank() / 2);
  return b.reshape(diagonalOf(b.reshape(x, {product(half), product(half)}), 0), half);
}

}  // namespace

void addMatrixRules(RuleTable& rules) {
  addRule(rules, {"Diag"}, lowerDiag);
  addRule(rules, {"DiagPart"}, lowerDiagPart);
  addRule(rules, {"MatrixDiag"},
          [](Builder&, const NodeView& node) { return diagonalMatrices(node.input(0), 0, -1, -1, {}); });
  addRule(rules, {"MatrixDiagV2", "MatrixDiagV3"}, [](Builder&, const NodeView& node) {
    return diagonalMatrices(node.input(0), diagonalOffset(node.input(1)), dimOf(node.input(2)),
                            dimOf(node.input(3)), node.input(4));
  });
  addRule(rules, {"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"},
          [](Builder&, const NodeView& node) {
            return diagonalOf(node.input(0), diagonalOffset(node.optionalInput(1)));
          });
  addRule(rules, {"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"}, [](Builder&, const NodeView& node) {
    return withDiagonal(node.input(0), node.input(1), diagonalOffset(node.optionalInput(2)));
  });
  addRule(rules, {"MatrixBandPart"}, [](Builder& b, const NodeView& node) {
    return bandPart(node.input(0), b.integer(node.input(1)), b.integer(node.input(2)));
  });
}

}  // namespace opscope::tensorflow
