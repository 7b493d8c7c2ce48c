#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

bool isNarrowerThanByte(DType dtype) {
  return dtype == DType::Float4E2M1 || (isInteger(dtype) && highestValue(dtype) < INT8_MAX);
}

// The standard leaves a float that is out of range undefined. Its own tests expect 0.
Value toNarrowInteger(Builder& b, Value x, DType dtype) {
  const Value whole = b.unary(UnaryKind::Trunc, widened(x));
  const Value fits =
      b.compare(CompareKind::Equal, b.clamp(whole, lowestValue(dtype), highestValue(dtype)), whole);
  return b.cast(b.select(fits, whole, b.scalarLike(whole, 0)), dtype);
}

// Float8E8M0 is float32's exponent alone, so rounding is a matter of what to add before the fraction is cut.
Value toPowerOfTwo(Builder& b, const NodeView& node, Value x) {
  constexpr double fractionSteps = 1 << 23;
  const auto bias = choice<double>(node, "round_mode",
                                   {{"up", fractionSteps - 1}, {"nearest", fractionSteps / 2}, {"down", 0}});
  Value size = b.unary(UnaryKind::Abs, b.cast(x, DType::Float32));
  if (node.flag("saturate")) size = b.binary(BinaryKind::Min, size, highestValue(DType::Float8E8M0));
  const Value exponent = (b.cast(b.bitcast(size, DType::Int32), DType::Int64) + bias) / fractionSteps;
  return b.bitcast(b.cast(b.binary(BinaryKind::Min, exponent, 255), DType::UInt8), DType::Float8E8M0);
}

// For the floats of 8 bits and fewer, what is too large becomes the largest finite value.
Value castSaturating(Value x, DType dtype) {
  Builder& b = x.builder();
  if (!isFloat(dtype) || elementSize(dtype) > 1) return b.cast(x, dtype);
  const Value wide = x.dtype() == DType::Float64 ? x : b.cast(x, DType::Float32);
  return b.cast(b.clamp(wide, lowestValue(dtype), highestValue(dtype)), dtype);
}

Value castTo(Builder& b, const NodeView& node, DType dtype) {
  node.ignore({"saturate", "round_mode"});  // Each counts only for some types.
  Value x = node.input(0);
  if (x.type().dtype == dtype) return x;
  if (x.type().dtype == DType::Unknown) return b.cast(x, dtype);
  if (x.dtype() == DType::String || dtype == DType::String) {
    unsupported("converting to or from strings is not implemented");
  }
  if (dtype == DType::Float8E8M0) return toPowerOfTwo(b, node, x);
  if (isInteger(dtype) && isNarrowerThanByte(dtype) && isFloat(x.dtype()))
    return toNarrowInteger(b, x, dtype);
  if (!node.flag("saturate", true)) return b.cast(x, dtype);
  // Until set 24, saturation left infinity as NaN in the types that have no negative zero.
  if (node.version() < 24 && (dtype == DType::Float8E4M3FNUZ || dtype == DType::Float8E5M2FNUZ) &&
      isFloat(x.dtype())) {
    x = b.select(isInf(x), b.scalar(widened(x).dtype(), NAN), widened(x));
  }
  return castSaturating(x, dtype);
}

Value bitCast(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const DType dtype = elementType(node, "to");

  if (isNarrowerThanByte(dtype) || isNarrowerThanByte(x.dtype()))
    unsupported("types narrower than a byte are not implemented");
  if (elementSize(dtype) != elementSize(x.dtype())) {
    malformed("{} and {} differ in width", dtypeName(x.dtype()), dtypeName(dtype));
  }
  return b.bitcast(x, dtype);
}

}  // namespace

void addCasts(RuleTable& rules) {
  rules.add("Cast",
            [](Builder& b, const NodeView& node) { return castTo(b, node, elementType(node, "to")); });
  rules.add("CastLike",
            [](Builder& b, const NodeView& node) { return castTo(b, node, node.input(1).dtype()); });
  rules.add("BitCast", bitCast);
}

}  // namespace opscope::onnx
