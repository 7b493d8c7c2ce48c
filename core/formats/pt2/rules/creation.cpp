#include <cmath>

#include "formats/lowering/arrays/indexing.h"
#include "formats/pt2/rules/rules.h"

// Ops that make tensors: constants, ranges and random numbers.
namespace opscope::pt2 {
namespace {

Dims createdShape(const Operator& op) {
  if (!op.has("size")) return op.self().shape();
  op.ignore("self");  // It only lends its type.
  return op.sizes("size");
}

Value filled(const Operator& op, double value) { return op.b.full(op.resultType(), createdShape(op), value); }

Value uninitialized(const Operator& op) {
  op.ignore("stride");
  op.ignore("physical_layout");
  const Value zeros = filled(op, 0);
  if (!zeros.size().is(0)) op.node.note("PyTorch leaves its elements undefined, and opscope makes them 0");
  return zeros;
}

// Floats are counted and stepped in float64.
Value arange(const Operator& op) {
  const DType dtype = isFloat(op.commonType({"start", "end", "step"})) ? DType::Float64 : DType::Int64;
  const auto bound = [&](std::string_view name, double usual) {
    return op.has(name) ? op.operand(name, dtype) : op.b.scalar(dtype, usual);
  };
  return op.asResult(op.b.range(bound("start", 0), bound("end", 0), bound("step", 1)));
}

// The second half is counted back from the end, so that both ends are exact.
Value linspace(const Operator& op) {
  Builder& b = op.b;
  const Dim count = op.size("steps");
  const DType dtype = op.resultType() == DType::Float32 ? DType::Float32 : DType::Float64;
  const Value start = op.operand("start", isFloat(op.resultType()) ? dtype : op.resultType());
  const Value end = b.cast(op.operand("end", start.dtype()), dtype);
  const Value index = b.iota(dtype, count);
  const Value last = b.fromDim(count - 1, dtype);
  const Value step = (end - b.cast(start, dtype)) / b.binary(BinaryKind::Max, last, 1.0);
  const Value isEarly =
      b.compare(CompareKind::Less, index, b.binary(BinaryKind::Max, b.fromDim(count / 2, dtype), 1.0));
  return op.asResult(b.select(isEarly, b.cast(start, dtype) + step * index, end - step * (last - index)));
}

Value identityMatrix(const Operator& op) {
  return keepDiagonals(op.b.full(op.resultType(), {op.size("n"), op.size(op.has("m") ? "m" : "n")}, 1), 0, 0);
}

Value bernoulli(const Operator& op) {
  const Value chance = op.operand(op.has("p") ? "p" : "self", DType::Float32);
  if (!op.has("p") && op.node.op().ends_with('_')) unsupported("it needs its probability");
  return op.asResult(
      op.b.compare(CompareKind::Less, op.random(Distribution::Uniform, op.self().shape()), chance));
}

}  // namespace

void addCreation(const AtenRules& rules) {
  rules.add({"zeros", "zeros_like", "new_zeros", "zero"}, [](const Operator& op) { return filled(op, 0); });
  rules.add({"ones", "ones_like", "new_ones"}, [](const Operator& op) { return filled(op, 1); });
  rules.add({"empty", "empty_like", "new_empty", "empty_strided", "empty_permuted"}, uninitialized);
  rules.add({"full", "full_like", "new_full", "fill"}, [](const Operator& op) {
    return op.b.broadcast(op.operand(op.name() == "fill" ? "value" : "fill_value", op.resultType()),
                          createdShape(op));
  });
  rules.add("scalar_tensor", [](const Operator& op) { return op.operand("s", op.resultType()); });
  rules.add("arange", arange);
  rules.add("linspace", linspace);
  rules.add("eye", identityMatrix);
  rules.add({"rand", "rand_like", "randn", "randn_like"}, [](const Operator& op) {
    const Distribution distribution =
        op.name().starts_with("randn") ? Distribution::Normal : Distribution::Uniform;
    return op.asResult(op.random(distribution, createdShape(op)));
  });
  rules.add("randperm", [](const Operator& op) {
    return op.asResult(
        op.b.argSort(op.random(Distribution::Uniform, {op.size("n")}), 0, false, op.size("n")));
  });
  rules.add("bernoulli", bernoulli);
}

}  // namespace opscope::pt2
