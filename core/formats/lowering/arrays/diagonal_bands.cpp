#include "formats/lowering/arrays/diagonal_bands.h"

#include <algorithm>

namespace opscope {
namespace {

Dims withInner(Value x, Dim first, Dim second) {
  Dims shape(x.shape().begin(), x.shape().begin() + x.axis(-2));
  shape.insert(shape.end(), {first, second});
  return shape;
}

// The elements of each matrix at row-major `places` where `inside`, and `outside` elsewhere.
Value picked(Value matrices, Value places, Value inside, Value outside) {
  Builder& b = matrices.builder();
  Dims flat = withInner(matrices, matrices.dim(-2) * matrices.dim(-1), 1);
  flat.pop_back();
  const Value safe = b.select(inside, places, b.scalarLike(places, 0));
  return b.select(inside, b.gather(b.reshape(matrices, flat), safe, -1), outside);
}

// How a band of matrices of one size is packed. Offsets are Int64.
class Packing {
 public:
  Packing(Value matrices, const Band& band)
      : band_(band), rows_(matrices.dim(-2)), columns_(matrices.dim(-1)) {
    const Dim rows = rows_ + std::min<int64_t>(band.highest, 0);
    const Dim columns = columns_ - std::max<int64_t>(band.lowest, 0);
    if (!rows.isInteger() || !columns.isInteger()) {
      longest_ = rows.sameAs(columns) ? rows : Dim::unknown();
      return;
    }
    if (-band.lowest >= rows_.value() || band.highest >= columns_.value()) {
      malformed("the diagonals {} to {} do not all lie in a matrix of {}", band.lowest, band.highest,
                toString(Dims{rows_, columns_}));
    }
    longest_ = std::min(rows.value(), columns.value());
  }

  Dim count() const { return band_.highest - band_.lowest + 1; }
  Dim longest() const { return longest_; }

  Value length(Value offsets) const {
    Builder& b = offsets.builder();
    return b.binary(BinaryKind::Min, b.fromDim(rows_) + b.binary(BinaryKind::Min, offsets, 0.0),
                    b.fromDim(columns_) - b.binary(BinaryKind::Max, offsets, 0.0));
  }

  // Where in its row each diagonal starts. The main diagonal, if it is in the band, is the longest.
  Value start(Value offsets) const {
    Builder& b = offsets.builder();
    const Value atRight =
        b.select(b.compare(CompareKind::Greater, offsets, 0.0), b.fromDim(band_.upperAtRight ? 1 : 0),
                 b.fromDim(band_.lowerAtRight ? 1 : 0));
    return (b.fromDim(longest_) - length(offsets)) * atRight;
  }

 private:
  Band band_;
  Dim rows_;
  Dim columns_;
  Dim longest_;
};

Value within(Value x, Value end) {
  Builder& b = x.builder();
  return b.binary(BinaryKind::And, b.compare(CompareKind::GreaterEqual, x, 0.0),
                  b.compare(CompareKind::Less, x, end));
}

}  // namespace

Value bandOf(Value matrices, const Band& band, Value padding) {
  Builder& b = matrices.builder();
  const Packing packing(matrices, band);
  if (!b.running())
    return b.unknown({matrices.dtype(), withInner(matrices, packing.count(), packing.longest())});
  const Value offsets = b.unsqueeze(b.fromDim(band.highest) - b.iota(DType::Int64, packing.count()), {1});
  const Value along = b.iota(DType::Int64, packing.longest()) - packing.start(offsets);
  const Value row = along + b.binary(BinaryKind::Max, -offsets, 0.0);
  return picked(matrices, row * b.fromDim(matrices.dim(-1)) + row + offsets,
                within(along, packing.length(offsets)), padding);
}

Value withBand(Value matrices, Value diagonals, const Band& band) {
  Builder& b = matrices.builder();
  const Packing packing(matrices, band);
  const Dims wanted = withInner(matrices, packing.count(), packing.longest());
  if (!std::ranges::equal(wanted, diagonals.shape(),
                          [](Dim size, Dim other) { return !size.differsFrom(other); })) {
    malformed("diagonals of shape {} do not fit shape {}", toString(diagonals.shape()),
              toString(matrices.shape()));
  }
  if (!b.running()) return b.unknown(matrices.type());
  const Value rows = b.unsqueeze(b.iota(DType::Int64, matrices.dim(-2)), {1});
  const Value columns = b.iota(DType::Int64, matrices.dim(-1));
  const Value index = b.fromDim(band.highest) - (columns - rows);
  const Value along = b.binary(BinaryKind::Min, rows, columns) + packing.start(columns - rows);
  return picked(diagonals, index * b.fromDim(packing.longest()) + along,
                within(index, b.fromDim(packing.count())), matrices);
}

Value bandMatrices(Value diagonals, const Band& band, Dim rows, Dim columns, Value padding) {
  const Dim leastRows = diagonals.dim(-1) - std::min<int64_t>(band.highest, 0);
  const Dim leastColumns = diagonals.dim(-1) + std::max<int64_t>(band.lowest, 0);
  if (rows.is(-1) && columns.is(-1)) rows = columns = band.highest < 0 ? leastRows : leastColumns;
  const Dims shape =
      withInner(diagonals, rows.is(-1) ? leastRows : rows, columns.is(-1) ? leastColumns : columns);
  return withBand(diagonals.builder().broadcast(padding, shape), diagonals, band);
}

}  // namespace opscope
