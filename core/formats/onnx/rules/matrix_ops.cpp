#include "formats/lowering/arrays/einsum.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

// Elimination takes a few primitives for each row.
constexpr int64_t largestDeterminant = 4096;

// Transposing a vector does nothing.
Value multiply(const NodeView& node, Value left, Value right) {
  return left.builder().matMul(left, right, node.flag("transA") && left.rank() > 1,
                               node.flag("transB") && right.rank() > 1);
}

Value scaledBy(const NodeView& node, std::string_view attribute, Value x) {
  const double factor = node.number(attribute);
  if (!isFloat(x.dtype()) && factor != 1) unsupported("scaling integers by {} is not implemented", attribute);
  return scaled(x, factor);
}

Value gemm(Builder& b, const NodeView& node) {
  Value left = node.input(0);
  // The first operator sets took any rank, with all axes after the first as one.
  if (node.version() < 7 && node.op() == "Gemm" && left.rank() > 2) left = b.reshape(left, {left.dim(0), -1});
  return computeWide(left, [&](Value wide) {
    const Value product = scaledBy(node, "alpha", multiply(node, wide, widened(node.input(1))));
    if (node.number("beta") == 0 || !node.hasInput(2)) {
      node.ignoreInputs({2});
      return product;
    }
    return product + scaledBy(node, "beta", widened(node.input(2)));
  });
}

Value fusedGemm(Builder& b, const NodeView& node) {
  const auto parameter = [&](std::string_view name) {
    return node.has(name) ? std::optional(node.number(name)) : std::nullopt;
  };
  if (node.text("activation") == "Selu") {
    return selu(gemm(b, node), node.number("activation_alpha"), node.number("activation_gamma"));
  }
  return namedActivation(gemm(b, node), node.text("activation"), parameter("activation_alpha"),
                         parameter("activation_beta"));
}

Value fusedMatMul(Builder& b, const NodeView& node) {
  const auto operand = [&](int index, std::string_view rowsFirst) {
    return node.flag(rowsFirst, false) ? b.moveAxis(node.input(index), 0, -2) : node.input(index);
  };
  return scaledBy(node, "alpha", multiply(node, operand(0, "transBatchA"), operand(1, "transBatchB")));
}

Value groupedMatMul(Builder& b, const NodeView& node) {
  const auto chosen = [&](int input) {
    return b.gather(widened(node.input(input)), node.input(2), 0, 0, false);
  };
  return computeWide(node.input(0), [&](Value x) {
    const Value product =
        b.squeeze(b.matMul(b.unsqueeze(x, {1, 2}), chosen(1), false, node.flag("transB")), {2});
    return node.hasInput(3) ? product + chosen(3) : product;
  });
}

// Gaussian elimination with the largest pivot, on all matrices at once.
Value determinant(Builder& b, Value x) {
  if (x.dim(-1).differsFrom(x.dim(-2))) malformed("the matrices {} are not square", toString(x.shape()));
  const Dims batch(x.shape().begin(), x.shape().end() - 2);
  if (!b.running()) return b.unknown({x.dtype(), batch});
  const int64_t size = x.dim(-1).value();
  if (size > largestDeterminant)
    overLimit("a determinant of size {} is past the limit of {}", size, largestDeterminant);
  Value rest = b.reshape(x, {product(batch), size, size});
  Value result = b.full(x.dtype(), {product(batch), 1, 1}, 1);
  for (int64_t left = size; left > 0; --left) {
    const Value best = b.argReduce(true, b.unary(UnaryKind::Abs, b.narrow(rest, 2, 0, 1)), 1, true);
    const Value row = b.gatherElements(rest, b.broadcast(best, {rest.dim(0), 1, left}), 1);
    const Value pivot = b.narrow(row, 2, 0, 1);
    result = result * b.select(b.compare(CompareKind::Equal, best, 0.0), pivot, -pivot);
    const Value swapped =
        b.select(b.compare(CompareKind::Equal, positionsAlong(rest, 1), best), b.narrow(rest, 1, 0, 1), rest);
    const Value others = b.narrow(swapped, 1, 1, left - 1);
    const Value divisor = b.select(b.compare(CompareKind::Equal, pivot, 0.0), b.scalarLike(x, 1), pivot);
    rest = b.narrow(others - b.narrow(others, 2, 0, 1) / divisor * row, 2, 1, left - 1);
  }
  return b.reshape(result, batch);
}

}  // namespace

void addMatrixOps(RuleTable& rules) {
  rules.add("MatMul",
            [](Builder& b, const NodeView& node) { return b.matMul(node.input(0), node.input(1)); });
  rules.add("Gemm", gemm);
  rules.add("GroupedMatMul", groupedMatMul);
  rules.add("Einsum",
            [](Builder&, const NodeView& node) { return einsum(node.text("equation"), node.inputs()); });
  rules.add("Det", [](Builder& b, const NodeView& node) {
    return computeWide(node.input(0), [&](Value x) { return determinant(b, x); });
  });
  rules.add(contribDomain, "FusedGemm", fusedGemm);
  rules.add(contribDomain, {"FusedMatMul", "TransposeMatMul"}, fusedMatMul);
}

}  // namespace opscope::onnx
