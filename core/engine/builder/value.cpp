#include "engine/value.h"

#include "engine/builder/program_writer.h"

namespace opscope {

Builder& Value::builder() const {
  if (builder_ == nullptr) malformed("a required tensor is missing");
  return *builder_;
}

const TensorType& Value::type() const { return builder().writer().program().type(slot_); }
const Object* Value::object() const { return builder().writer().object(slot_); }
int Value::axis(int64_t axis) const { return normalizeAxis(axis, rank()); }

DType Value::dtype() const {
  const DType dtype = type().dtype;
  // A variant or resource that holds no object is one that shape inference has lost track of.
  const bool lost = (dtype == DType::Variant || dtype == DType::Resource) && object() == nullptr;
  if (dtype == DType::Unknown || (lost && !builder().running())) throw NotKnown();
  return dtype;
}

const Dims& Value::shape() const {
  const Shape& shape = type().shape;
  if (shape) return *shape;
  if (const Object* held = object()) malformed("expected a tensor, but got {}", held->kind());
  throw NotKnown();
}

int normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    malformed("axis {} is out of range for a tensor with {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Value operator+(Value a, Value b) { return a.builder().binary(BinaryKind::Add, a, b); }
Value operator-(Value a, Value b) { return a.builder().binary(BinaryKind::Sub, a, b); }
Value operator*(Value a, Value b) { return a.builder().binary(BinaryKind::Mul, a, b); }
Value operator/(Value a, Value b) { return a.builder().binary(BinaryKind::Div, a, b); }
Value operator+(Value a, double b) { return a + a.builder().scalarLike(a, b); }
Value operator-(Value a, double b) { return a - a.builder().scalarLike(a, b); }
Value operator*(Value a, double b) { return a * a.builder().scalarLike(a, b); }
Value operator/(Value a, double b) { return a / a.builder().scalarLike(a, b); }
Value operator+(double a, Value b) { return b.builder().scalarLike(b, a) + b; }
Value operator-(double a, Value b) { return b.builder().scalarLike(b, a) - b; }
Value operator*(double a, Value b) { return b.builder().scalarLike(b, a) * b; }
Value operator/(double a, Value b) { return b.builder().scalarLike(b, a) / b; }
Value operator-(Value a) { return a.builder().unary(UnaryKind::Neg, a); }

}  // namespace opscope
