#include <algorithm>

#include "analysis/nan/influence.h"
#include "engine/chain.h"
#include "engine/cpu/compute.h"
#include "engine/strided_layout.h"

// Which elements of its operands each element of a primitive's result depends on. The real kernels run on the
// marks.
namespace opscope {
namespace {

Tensor run(const Primitive& primitive, const std::vector<Tensor>& operands, const Ints& shape) {
  const TensorType type{DType::Float32, toDims(shape)};
  return cpu::compute(primitive, operands, {&type, 1})[0];
}

Tensor largestAlong(const Tensor& marks, const Ints& axes) {
  Ints shape = marks.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return axes.empty() ? marks : run(prim::Reduce{ReduceKind::Max, axes}, {marks}, shape);
}

Ints axesFrom(int first, int rank) {
  Ints axes = identityOrder(rank);
  return {axes.begin() + first, axes.end()};
}

Tensor largestOfAll(const Tensor& marks) {
  return largestAlong(marks, identityOrder(marks.rank())).reshaped({});
}

Tensor ofProduct(const prim::MatMul& product, size_t operand, const Tensor& marks) {
  const bool innerIsLast = operand == 0 ? !product.transposeA : product.transposeB;
  const Tensor lines = largestAlong(marks, {marks.rank() - (innerIsLast ? 1 : 2)});
  Ints shape = lines.shape();
  if (operand == 0 ? product.transposeA : product.transposeB)
    std::swap(shape[shape.size() - 1], shape[shape.size() - 2]);
  return lines.reshaped(shape);
}

Tensor underWindow(const Window& window, const Tensor& marks, Ints shape) {
  shape.back() = marks.shape().back();
  return run(prim::Pool{PoolKind::Max, window}, {marks}, shape);
}

// In a shape that broadcasts to the result's.
Tensor ofOperand(const Primitive& primitive, size_t operand, const Tensor& marks, const Ints& shape) {
  using namespace prim;
  if (isElementwise(primitive)) return marks;
  if (const auto* product = std::get_if<MatMul>(&primitive)) return ofProduct(*product, operand, marks);
  if (const auto* conv = std::get_if<Conv>(&primitive)) {
    if (operand == 0) return underWindow(conv->window, largestAlong(marks, {marks.rank() - 1}), shape);
    return largestAlong(marks, identityOrder(marks.rank() - 1));
  }
  if (const auto* pool = std::get_if<Pool>(&primitive)) return underWindow(pool->window, marks, shape);
  if (const auto* reduce = std::get_if<Reduce>(&primitive)) return largestAlong(marks, reduce->axes);
  if (const auto* normalize = std::get_if<Normalize>(&primitive))
    return largestAlong(marks, axesFrom(normalize->firstAxis, marks.rank()));
  if (const auto* running = std::get_if<Cumulative>(&primitive))
    return run(Cumulative{ReduceKind::Max, running->axis, running->exclusive, running->reverse}, {marks},
               shape);
  if (const auto* softmax = std::get_if<Softmax>(&primitive)) return largestAlong(marks, {softmax->axis});
  if (const auto* extreme = std::get_if<ArgReduce>(&primitive)) return largestAlong(marks, {extreme->axis});
  if (const auto* sort = std::get_if<Sort>(&primitive)) return largestAlong(marks, {sort->axis});
  if (const auto* resample = std::get_if<Resample>(&primitive); resample != nullptr && operand == 0)
    return largestAlong(marks, {resample->axis});
  return largestOfAll(marks);
}

// For a primitive that only moves or picks elements: the position of the operand that says which, or none.
std::optional<size_t> choosingOperand(const Primitive& primitive) {
  switch (familyOf(primitive)) {
    case Family::View:
    case Family::Copy: return SIZE_MAX;
    case Family::Pick: return 1;
    case Family::Elementwise: return holds<prim::Select>(primitive) ? std::optional<size_t>(0) : std::nullopt;
    case Family::Placeholder:
    case Family::Load:
    case Family::Generator:
    case Family::Reinterpretation:
    case Family::Selection:
    case Family::Product:
    case Family::Mixing:
    case Family::Loop: break;
  }
  return std::nullopt;
}

// A scatter that combines its updates combines their marks.
Primitive forMarks(Primitive primitive) {
  const auto adapt = [](auto* scatter) {
    if (scatter != nullptr && scatter->kind != ScatterKind::Replace) scatter->kind = ScatterKind::Max;
  };
  adapt(std::get_if<prim::ScatterElements>(&primitive));
  adapt(std::get_if<prim::ScatterND>(&primitive));
  return primitive;
}

}  // namespace

Tensor spreadMarks(const Primitive& primitive, const Ints& shape, const std::vector<Tensor>& operands,
                   std::vector<Tensor> marks) {
  Tensor result = Tensor::scalar(DType::Float32, 0);
  const auto add = [&](const Tensor& more) {
    result = run(prim::Binary{BinaryKind::Max}, {result, more}, shape);
  };
  const std::optional<size_t> chooser = choosingOperand(primitive);
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i].valid() && (!chooser || i == chooser)) add(ofOperand(primitive, i, marks[i], shape));
    if (chooser && (i == chooser || !marks[i].valid()))
      marks[i] = i == chooser ? operands[i] : Tensor::zeros(DType::Float32, operands[i].shape());
  }
  if (chooser) add(run(forMarks(primitive), marks, shape));
  return result.shape() == shape ? result : Tensor::zeros(DType::Float32, shape);
}

}  // namespace opscope
