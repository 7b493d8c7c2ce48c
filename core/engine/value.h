#pragma once

#include <memory>
#include <vector>

#include "tensor/tensor_type.h"

namespace opscope {

class Builder;

// A value that is not a tensor: a tensor list, a closure, an optional. Objects are immutable, and exist
// only while a program is built; devices never see one.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::string kind() const = 0;  // For messages: "a tensor list".
};

// A handle to something that a Builder has made. During shape inference its type may be partly unknown;
// the accessors that need more than is known throw NotKnown, which rules just let pass.
class Value {
 public:
  Value() = default;
  Value(Builder* builder, int32_t slot) : builder_(builder), slot_(slot) {}

  // False for an optional operand that was left out.
  explicit operator bool() const { return builder_ != nullptr; }
  bool operator==(const Value&) const = default;
  Builder& builder() const;
  int32_t slot() const { return slot_; }

  const TensorType& type() const;
  DType dtype() const;
  const Dims& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  int axis(int64_t axis) const;  // Counts a negative axis from the end. Throws if it is out of range.
  Dim dim(int64_t axisIndex) const { return shape()[axis(axisIndex)]; }
  Dim size() const { return type().elementCount(); }

  const Object* object() const;  // Null for a tensor.
  template <class T>
  const T* as() const {
    return dynamic_cast<const T*>(object());
  }

 private:
  Builder* builder_ = nullptr;
  int32_t slot_ = -1;
};

using Values = std::vector<Value>;

// Counts a negative axis from the end. Throws if it is out of range.
int normalizeAxis(int64_t axis, int64_t rank);

// A number takes the type of the other operand. Integer division is toward zero.
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator+(Value a, double b);
Value operator-(Value a, double b);
Value operator*(Value a, double b);
Value operator/(Value a, double b);
Value operator+(double a, Value b);
Value operator-(double a, Value b);
Value operator*(double a, Value b);
Value operator/(double a, Value b);
Value operator-(Value a);

}  // namespace opscope
