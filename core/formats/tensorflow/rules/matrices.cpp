#include "formats/lowering/arrays/diagonal_bands.h"
#include "formats/lowering/arrays/diagonals.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/tensorflow/rules/operands.h"

// Ops on the diagonals of matrices.
namespace opscope::tensorflow {
namespace {

// The later versions of these ops name a diagonal, or a band of them: positive is above the main one.
Band bandIn(const NodeView& node, int input) {
  if (!node.hasInput(input)) return {};
  Builder& b = node.input(input).builder();
  const Ints k = b.ints(b.cast(node.input(input), DType::Int32));
  if (k.empty() || k.size() > 2) malformed("k has {} elements, but must have one or two", k.size());
  if (k.front() > k.back())
    malformed("the lowest diagonal, {}, is above the highest, {}", k.front(), k.back());
  const std::string align = node.op().ends_with("V3") ? node.text("align") : "LEFT_LEFT";
  return {k.front(), k.back(), align.starts_with("RIGHT"), align.ends_with("RIGHT")};
}

Value lowerMatrixDiag(Builder& /*b*/, const NodeView& node) {
  const Band band = bandIn(node, 1);
  const Dim rows = dimOf(node.input(2));
  const Dim columns = dimOf(node.input(3));
  return band.lowest == band.highest
             ? diagonalMatrices(node.input(0), band.lowest, rows, columns, node.input(4))
             : bandMatrices(node.input(0), band, rows, columns, node.input(4));
}

Value lowerMatrixDiagPart(Builder& /*b*/, const NodeView& node) {
  node.ignoreInputs({2});  // One diagonal needs no padding.
  const Band band = bandIn(node, 1);
  return band.lowest == band.highest ? diagonalOf(node.input(0), band.lowest)
                                     : bandOf(node.input(0), band, node.input(2));
}

Value lowerMatrixSetDiag(Builder& /*b*/, const NodeView& node) {
  const Band band = bandIn(node, 2);
  return band.lowest == band.highest ? withDiagonal(node.input(0), node.input(1), band.lowest)
                                     : withBand(node.input(0), node.input(1), band);
}

Value lowerDiag(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  Dims shape = x.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  return b.reshape(diagonalMatrices(b.reshape(x, {x.size()})), shape);
}

Value lowerDiagPart(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Dims half(x.shape().begin(), x.shape().begin() + x.rank() / 2);
  return b.reshape(diagonalOf(b.reshape(x, {product(half), product(half)}), 0), half);
}

}  // namespace

void addMatrixRules(RuleTable& rules) {
  rules.add("Diag", lowerDiag);
  rules.add("DiagPart", lowerDiagPart);
  rules.add("MatrixDiag", [](Builder&, const NodeView& node) { return diagonalMatrices(node.input(0)); });
  rules.add({"MatrixDiagV2", "MatrixDiagV3"}, lowerMatrixDiag);
  rules.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}, lowerMatrixDiagPart);
  rules.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"}, lowerMatrixSetDiag);
  rules.add("MatrixBandPart", [](Builder& b, const NodeView& node) {
    return bandPart(node.input(0), b.integer(node.input(1)), b.integer(node.input(2)));
  });
}

}  // namespace opscope::tensorflow
