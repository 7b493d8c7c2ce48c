#include <algorithm>
#include <cmath>

#include "engine/builder/program_writer.h"

// Shape rules of the elementwise primitives and of reductions.
namespace opscope {
namespace {

std::string cappedPrefix(Dim size) { return "min(" + size.toString() + ", "; }

// A size and its capped self broadcast only where they are equal, or where the cap is 1.
bool isCapOf(Dim capped, Dim size) {
  return !size.isUnknown() && capped.name().starts_with(cappedPrefix(size));
}

Dim broadcastDims(Dim a, Dim b) {
  if (a == b || b.is(1)) return a;
  if (a.is(1) || b.isInteger()) return b;
  if (a.isInteger() || isCapOf(b, a)) return a;
  return isCapOf(a, b) ? b : Dim::unknown();
}

Shape broadcastAll(const Values& operands) {
  Dims shape;
  for (const Value operand : operands) {
    if (!operand.type().shape) return std::nullopt;
    shape = broadcastShapes(shape, operand.shape());
  }
  return shape;
}

Dims withSize(Value x, int axis, Dim size) {
  Dims shape = x.shape();
  shape[axis] = size;
  return shape;
}

}  // namespace

Dim cappedName(Dim size, Dim cap) {
  if (cap.is(0)) return 0;
  if (size.isUnknown() || cap.isUnknown()) return {};
  const std::string name = cappedPrefix(size) + cap.toString() + ")";
  return name.size() <= 80 ? Dim::named(name) : Dim::unknown();
}

Dims broadcastShapes(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = result[result.size() - shorter.size() + i];
    if (dim.differsFrom(shorter[i]) && !dim.is(1) && !shorter[i].is(1)) {
      malformed("the shapes {} and {} do not broadcast", toString(a), toString(b));
    }
    dim = broadcastDims(dim, shorter[i]);
  }
  return result;
}

Value Builder::unary(UnaryKind kind, Value x) {
  requireReal(x);
  if (kind >= UnaryKind::Floor && kind <= UnaryKind::RoundAway && !isFloat(x.dtype())) return x;
  if (kind >= UnaryKind::Floor) requireFloat(x);
  if (kind == UnaryKind::Not && isFloat(x.dtype())) malformed("floats cannot be negated bit by bit");
  return writer_->add(prim::Unary{kind}, {x}, x.type());
}

Value Builder::binary(BinaryKind kind, Value a, Value b) {
  requireReal(a);
  requireSameType(a, b);
  if (kind == BinaryKind::Atan2) requireFloat(a);
  if (kind >= BinaryKind::And && isFloat(a.dtype()))
    malformed("bitwise and logical operations do not take floats");
  return writer_->add(prim::Binary{kind}, {a, b}, {a.dtype(), broadcastAll({a, b})});
}

Value Builder::compare(CompareKind kind, Value a, Value b) {
  requireReal(a);
  requireSameType(a, b);
  return writer_->add(prim::Compare{kind}, {a, b}, {DType::Bool, broadcastAll({a, b})});
}

Value Builder::select(Value condition, Value ifTrue, Value ifFalse) {
  if (condition.dtype() != DType::Bool)
    malformed("the condition is {}, not bool", dtypeName(condition.dtype()));
  requireReal(ifTrue);
  requireSameType(ifTrue, ifFalse);
  const Values operands = {condition, ifTrue, ifFalse};
  return writer_->add(prim::Select{}, operands, {ifTrue.dtype(), broadcastAll(operands)});
}

Value Builder::cast(Value x, DType dtype) {
  if (x.type().dtype == dtype) return x;
  if (x.type().dtype != DType::Unknown) requireReal(x);
  if (!isReal(dtype)) unsupported("opscope does not cast to {}", dtypeName(dtype));
  return writer_->add(prim::Cast{}, {x}, {dtype, x.type().shape});
}

Value Builder::clamp(Value x, double lowest, double highest) {
  // For integers, a bound beyond the type's range would wrap.
  const bool floats = isFloat(x.dtype());
  if (floats ? lowest != -INFINITY : lowest > lowestValue(x.dtype())) x = binary(BinaryKind::Max, x, lowest);
  if (floats ? highest != INFINITY : highest < highestValue(x.dtype()))
    x = binary(BinaryKind::Min, x, highest);
  return x;
}

Value Builder::requantize(Value x, Value multiplier, Value shift, Rounding rounding) {
  const Values operands = {x, multiplier, shift};
  for (const Value operand : operands) {
    if (operand.dtype() != DType::Int32)
      malformed("requantizing takes int32, not {}", dtypeName(operand.dtype()));
  }
  return writer_->add(prim::Requantize{rounding}, operands, {DType::Int32, broadcastAll(operands)});
}

Value Builder::reduce(ReduceKind kind, Value x, const Ints& axes, bool keepAxes) {
  if (axes.empty()) return x;
  requireReal(x);
  Ints sorted;
  for (const int64_t axis : axes) sorted.push_back(x.axis(axis));
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  Dims shape = x.shape();
  for (const int64_t axis : sorted) shape[axis] = 1;
  const Value result = writer_->add(prim::Reduce{kind, sorted}, {x}, {x.dtype(), std::move(shape)});
  return keepAxes ? result : squeeze(result, sorted);
}

Value Builder::reduceAll(ReduceKind kind, Value x) {
  return reduce(kind, reshape(x, {x.size()}), {0}, false);
}

Value Builder::argReduce(bool largest, Value x, int64_t axis, bool keepAxis, bool lastOnTies) {
  requireReal(x);
  if (x.dim(axis).is(0)) malformed("axis {} of {} is empty, so it has no extreme", axis, toString(x.shape()));
  const Value result = writer_->add(prim::ArgReduce{largest, x.axis(axis), lastOnTies}, {x},
                                    {DType::Int64, withSize(x, x.axis(axis), 1)});
  return keepAxis ? result : squeeze(result, {axis});
}

Value Builder::cumulative(ReduceKind kind, Value x, int64_t axis, bool exclusive, bool reverse) {
  requireReal(x);
  return writer_->add(prim::Cumulative{kind, x.axis(axis), exclusive, reverse}, {x}, x.type());
}

Value Builder::argSort(Value x, int64_t axis, bool descending, Dim count) {
  requireReal(x);
  const Dim spare = x.dim(axis) - count;
  if (spare.isInteger() && spare.value() < 0) {
    malformed("cannot take {} elements along axis {} of {}", count.toString(), axis, toString(x.shape()));
  }
  return writer_->add(prim::Sort{x.axis(axis), descending}, {x},
                      {DType::Int64, withSize(x, x.axis(axis), count)});
}

}  // namespace opscope
