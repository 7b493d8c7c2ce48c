#include "formats/lowering/arrays/einsum.h"
#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// Matrix products. Under autocast their operands are first rounded to the result's type.
namespace opscope::pt2 {
namespace {

Value factorOf(const Operator& op, std::string_view argument) {
  return op.operand(argument, op.resultType());
}

Value linear(const Operator& op) {
  const Value weight = factorOf(op, "weight");
  const Value y = op.asResult(op.b.matMul(factorOf(op, "input"), weight, false, weight.rank() > 1));
  return op.has("bias") ? y + factorOf(op, "bias") : y;
}

// beta * self + alpha * product. With a beta of 0, a NaN in `self` is not seen.
Value addToProduct(const Operator& op) {
  const bool batched = op.name() == "baddbmm";
  const Value product = op.asResult(
      op.b.matMul(factorOf(op, batched ? "batch1" : "mat1"), factorOf(op, batched ? "batch2" : "mat2")));
  const auto times = [&](Value x, std::string_view factor) {
    return op.number(factor) == 1 ? widened(x) : widened(x) * op.number(factor);
  };
  const Value addend = factorOf(op, "self");
  return op.asResult(op.number("beta") == 0 ? times(product, "alpha")
                                            : times(product, "alpha") + times(addend, "beta"));
}

Value einsumOf(const Operator& op) {
  op.ignore("path");
  Values operands = op.tensors("tensors");
  for (Value& operand : operands) operand = op.asResult(operand);
  return op.asResult(einsum(op.node.text("equation"), operands));
}

// Runs of rows, which end at `offs`, each times a matrix of its own: the experts of a mixture.
Value groupedProduct(const Operator& op, Value rows, Value matrices) {
  Builder& b = op.b;
  if (rows.rank() != 2 || matrices.rank() != 3) unsupported("only groups of rows are implemented");
  Values parts;
  int64_t start = 0;
  for (const int64_t end : b.ints(op.tensor("offs"))) {
    parts.push_back(
        b.matMul(b.narrow(rows, 0, start, Dim(end) - start), b.pick(matrices, 0, std::ssize(parts))));
    start = end;
  }
  // PyTorch leaves the rows past the last group undefined.
  return op.asResult(b.pad(b.concat(parts, 0), {0, 0}, {rows.dim(0) - start, 0}));
}

}  // namespace

void addProducts(const AtenRules& rules) {
  rules.add("linear", linear);
  for (const auto& entry :
       {std::pair("matmul", "other"), {"mm", "mat2"}, {"bmm", "mat2"}, {"mv", "vec"}, {"dot", "tensor"}}) {
    rules.addClosure(entry.first, [second = entry.second](const Operator& op) {
      return op.asResult(op.b.matMul(factorOf(op, "self"), factorOf(op, second)));
    });
  }
  rules.add({"addmm", "baddbmm"}, addToProduct);
  rules.add("outer", [](const Operator& op) {
    return op.b.unsqueeze(factorOf(op, "self"), {1}) * factorOf(op, "vec2");
  });
  rules.add("einsum", einsumOf);
  rules.add("_grouped_mm",
            [](const Operator& op) { return groupedProduct(op, op.self(), op.tensor("mat2")); });
  rules.in("transformers").add("grouped_mm_fallback", [](const Operator& op) {
    return groupedProduct(op, op.tensor("input"), op.tensor("weight"));
  });
}

}  // namespace opscope::pt2
