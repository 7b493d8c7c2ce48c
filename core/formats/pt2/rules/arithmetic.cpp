#include <cmath>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// Elementwise ops of several operands, any of which may be a number.
namespace opscope::pt2 {
namespace {

// Narrow floats are computed in float32 and rounded once. A true division of integers is in the result's
// type.
DType arithmeticType(const Operator& op, std::initializer_list<std::string_view> arguments) {
  const DType common = op.commonType(arguments);
  return isFloat(op.resultType()) && !isFloat(common) ? op.resultType() : common;
}

Value wideOperand(const Operator& op, std::string_view argument, DType dtype) {
  return widened(op.operand(argument, dtype));
}

// A factor or a divisor of one element is not rounded to a narrow float first.
Value factor(const Operator& op, std::string_view argument, DType dtype) {
  const bool isNumber = !op.isTensor(argument) || op.tensor(argument).rank() == 0;
  const bool isNarrow = isFloat(dtype) && elementSize(dtype) < sizeof(float);
  return isNumber && isNarrow ? op.operand(argument, DType::Float32) : wideOperand(op, argument, dtype);
}

Value addScaled(const Operator& op) {
  const DType dtype = arithmeticType(op, {"self", "other"});
  const bool reversed = op.name() == "rsub";
  const Value first = wideOperand(op, reversed ? "other" : "self", dtype);
  Value second = wideOperand(op, reversed ? "self" : "other", dtype);
  if (dtype == DType::Bool && !op.has("alpha")) return op.b.binary(BinaryKind::Or, first, second);
  if (op.has("alpha")) second = second * wideOperand(op, "alpha", dtype);
  return op.asResult(op.name() == "add" ? first + second : first - second);
}

Value multiply(const Operator& op) {
  if (isComplex(op.resultType())) return multiplyComplex(op);
  const DType dtype = arithmeticType(op, {"self", "other"});
  const BinaryKind kind = dtype == DType::Bool ? BinaryKind::And : BinaryKind::Mul;
  return op.asResult(op.b.binary(kind, wideOperand(op, "self", dtype), factor(op, "other", dtype)));
}

// As Python does it: rounding the quotient first would make 1 // 0.1 come out as 10.
Value floorQuotient(Value x, Value divisor) {
  Builder& b = x.builder();
  if (!isFloat(x.dtype())) return b.binary(BinaryKind::FloorDiv, x, divisor);
  const Value rest = b.binary(BinaryKind::Mod, x, divisor);
  const Value towardZero = b.unary(UnaryKind::RoundEven, (x - rest) / divisor);
  const Value signs = b.unary(UnaryKind::Sign, rest) * b.unary(UnaryKind::Sign, divisor);
  const Value whole = towardZero - b.cast(b.compare(CompareKind::Less, signs, 0.0), x.dtype());
  return b.select(b.compare(CompareKind::Equal, divisor, 0.0), x / divisor, whole);
}

Value divide(const Operator& op) {
  const DType dtype = arithmeticType(op, {"self", "other"});
  const Value x = wideOperand(op, "self", dtype);
  const Value divisor = factor(op, "other", dtype);
  const std::string mode = op.name() == "floor_divide" ? "floor" : op.node.text("rounding_mode", "");
  if (mode == "floor") return op.asResult(floorQuotient(x, divisor));
  if (!mode.empty() && mode != "trunc") malformed("it has an unknown rounding mode");
  return op.asResult(mode.empty() ? x / divisor : op.b.unary(UnaryKind::Trunc, x / divisor));
}

Value power(const Operator& op) {
  const DType dtype = arithmeticType(op, {"self", "exponent"});
  const Value x = wideOperand(op, "self", dtype);
  // PyTorch takes these short cuts too, and they differ from pow at infinity and in the last bit.
  const double exponent = op.isTensor("exponent") || !isFloat(dtype) ? NAN : op.number("exponent");
  if (exponent == 2) return op.asResult(x * x);
  if (exponent == 3) return op.asResult(x * x * x);
  if (std::abs(exponent) == 0.5)
    return op.asResult(op.b.unary(exponent > 0 ? UnaryKind::Sqrt : UnaryKind::Rsqrt, x));
  return op.asResult(op.b.binary(BinaryKind::Pow, x, wideOperand(op, "exponent", dtype)));
}

Value clampBetween(const Operator& op) {
  const DType dtype = op.commonType({"self", "min", "max"});
  Value x = op.operand("self", dtype);
  if (op.has("min")) x = op.b.binary(BinaryKind::Max, x, op.operand("min", dtype));
  if (op.has("max")) x = op.b.binary(BinaryKind::Min, x, op.operand("max", dtype));
  return op.asResult(x);
}

Value interpolate(const Operator& op) {
  const DType dtype = op.resultType();
  const Value start = wideOperand(op, "self", dtype);
  const Value end = wideOperand(op, "end", dtype);
  const Value weight = factor(op, "weight", dtype);
  const Value isNearStart = op.b.compare(CompareKind::Less, op.b.unary(UnaryKind::Abs, weight), 0.5);
  return op.asResult(
      op.b.select(isNearStart, start + weight * (end - start), end - (end - start) * (1 - weight)));
}

Value addProduct(const Operator& op) {
  const DType dtype = arithmeticType(op, {"self", "tensor1", "tensor2"});
  const Value scaled = wideOperand(op, "tensor1", dtype) * factor(op, "value", dtype);
  const Value other = wideOperand(op, "tensor2", dtype);
  return op.asResult(wideOperand(op, "self", dtype) +
                     (op.name() == "addcmul" ? scaled * other : scaled / other));
}

Values where(const Operator& op) {
  const Value condition = op.operand("condition", DType::Bool);
  if (op.has("self"))
    return {
        op.b.select(condition, op.operand("self", op.resultType()), op.operand("other", op.resultType()))};
  return unstack(op.b.nonZero(atLeastVector(condition)), 1, atLeastVector(condition).rank());
}

using BinaryOps = std::initializer_list<std::pair<OpNames, BinaryKind>>;

}  // namespace

void addArithmetic(const AtenRules& rules) {
  rules.add({"add", "sub", "rsub", "subtract"}, addScaled);
  rules.add({"mul", "multiply"}, multiply);
  rules.add({"div", "divide", "true_divide", "floor_divide"}, divide);
  rules.add("pow", power);
  rules.add({"clamp", "clip", "clamp_min", "clamp_max"}, clampBetween);
  rules.add("lerp", interpolate);
  rules.add({"addcmul", "addcdiv"}, addProduct);
  rules.add("where", where);
  rules.add("masked_fill", [](const Operator& op) {
    return op.b.select(op.tensor("mask"), op.operand("value", op.resultType()), op.self());
  });

  using enum BinaryKind;
  for (const auto& entry : BinaryOps{{"remainder", FloorMod},
                                     {"fmod", Mod},
                                     {"atan2", Atan2},
                                     {"maximum", Max},
                                     {"minimum", Min},
                                     {{"bitwise_and", "__and__", "__iand__"}, And},
                                     {{"bitwise_or", "__or__", "__ior__"}, Or},
                                     {{"bitwise_xor", "__xor__", "__ixor__"}, Xor},
                                     {{"bitwise_left_shift", "__lshift__", "__ilshift__"}, ShiftLeft},
                                     {{"bitwise_right_shift", "__rshift__", "__irshift__"}, ShiftRight}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      const DType dtype = arithmeticType(op, {"self", "other"});
      return op.asResult(op.b.binary(kind, op.operand("self", dtype), op.operand("other", dtype)));
    });
  }
  for (const auto& entry : BinaryOps{{"logical_and", And}, {"logical_or", Or}, {"logical_xor", Xor}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      return op.asResult(
          op.b.binary(kind, op.operand("self", DType::Bool), op.operand("other", DType::Bool)));
    });
  }
  using enum CompareKind;
  for (const auto& entry :
       std::initializer_list<std::pair<OpNames, CompareKind>>{{"eq", Equal},
                                                              {{"ne", "not_equal"}, NotEqual},
                                                              {{"lt", "less"}, Less},
                                                              {{"le", "less_equal"}, LessEqual},
                                                              {{"gt", "greater"}, Greater},
                                                              {{"ge", "greater_equal"}, GreaterEqual}}) {
    rules.addClosure(entry.first, [kind = entry.second](const Operator& op) {
      const DType dtype = op.commonType({"self", "other"});
      return op.asResult(op.b.compare(kind, op.operand("self", dtype), op.operand("other", dtype)));
    });
  }
}

}  // namespace opscope::pt2
