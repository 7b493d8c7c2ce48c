#include "engine/cpu/element_loops.h"

#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"
#include "tensor/convert.h"
#include "tensor/half_floats.h"

// Only the loops that networks spend time in are compiled for each kind and each vector width.
namespace opscope::cpu {
namespace {

using Function = ElementLoop::Function;
using Pointers = const void* const*;

template <class Result, class... Operand, class Apply>
void mapPointers(Apply apply, Result* result, int64_t count, const Operand*... operands) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) result[i] = static_cast<Result>(apply(operands[i]...));
}

template <class T, class Result = T, class Apply>
void mapOne(Pointers operands, void* result, int64_t count, Apply apply) {
  mapPointers(apply, static_cast<Result*>(result), count, static_cast<const T*>(operands[0]));
}

template <class T, class Result = T, class Apply>
void mapTwo(Pointers operands, void* result, int64_t count, Apply apply) {
  mapPointers(apply, static_cast<Result*>(result), count, static_cast<const T*>(operands[0]),
              static_cast<const T*>(operands[1]));
}

template <class T, UnaryKind kind>
void fastUnary(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapOne<T>(operands, result, count, [](T x) { return math::unary(kind, x); });
}

template <class T>
void anyUnary(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  const auto* x = static_cast<const T*>(operands[0]);
  for (int64_t i = 0; i < count; ++i) static_cast<T*>(result)[i] = math::unary(loop.unary, x[i]);
}

template <class T, BinaryKind kind>
void fastBinary(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapTwo<T>(operands, result, count, [](T a, T b) { return math::binary(kind, a, b); });
}

template <BinaryKind kind>
void shortBinary(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapTwo<int16_t>(operands, result, count, [](int32_t a, int32_t b) { return math::binary(kind, a, b); });
}

template <class T>
void anyBinary(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  const auto* a = static_cast<const T*>(operands[0]);
  const auto* b = static_cast<const T*>(operands[1]);
  if (std::is_integral_v<T> && math::isDivision(loop.binary) && std::find(b, b + count, 0) != b + count) {
    malformed("an integer is divided by zero");
  }
  for (int64_t i = 0; i < count; ++i) static_cast<T*>(result)[i] = math::binary(loop.binary, a[i], b[i]);
}

// Variances square and GELU cubes, far more often than anything takes another power.
void floatPower(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  const auto* exponents = static_cast<const float*>(operands[1]);
  int others = 0;
  for (int64_t i = 0; i < count; ++i) others += exponents[i] != 2 && exponents[i] != 3;
  const auto multiply = [](float a, float b) { return a * a * (b == 3 ? a : 1); };
  if (others == 0) return mapTwo<float>(operands, result, count, multiply);
  mapTwo<float>(operands, result, count,
                [=](float a, float b) { return b == 2 || b == 3 ? multiply(a, b) : std::pow(a, b); });
}

template <class T, CompareKind kind>
void fastCompare(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapTwo<T, uint8_t>(operands, result, count, [](T a, T b) { return math::compare(kind, a, b); });
}

template <class T, CompareKind kind>
void swappedCompare(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  const std::array swapped{operands[1], operands[0]};
  vectorized<fastCompare<T, kind>>()(loop, swapped.data(), result, count);
}

template <class T>
void choose(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapPointers([](uint8_t condition, T a, T b) { return condition != 0 ? a : b; }, static_cast<T*>(result),
              count, static_cast<const uint8_t*>(operands[0]), static_cast<const T*>(operands[1]),
              static_cast<const T*>(operands[2]));
}

template <Rounding rounding>
void requantize(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  const auto operand = [&](int index) { return static_cast<const int32_t*>(operands[index]); };
  mapPointers([](auto... values) { return math::requantize(rounding, values...); },
              static_cast<int32_t*>(result), count, operand(0), operand(1), operand(2));
}

template <class From, class To>
void fastCast(const ElementLoop&, Pointers operands, void* result, int64_t count) {
  mapOne<From, To>(operands, result, count, [](From x) {
    if constexpr (std::is_floating_point_v<From>) {
      return truncatedWithoutBranches(x);
    } else {
      return x + 0;  // Promotes int8_t as a number, not as a character.
    }
  });
}

void fromHalves(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  widenHalves(loop.from, static_cast<const uint16_t*>(operands[0]), static_cast<float*>(result), count);
}

void toHalves(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  roundToHalves(loop.to, static_cast<const float*>(operands[0]), static_cast<uint16_t*>(result), count);
}

void anyCast(const ElementLoop& loop, Pointers operands, void* result, int64_t count) {
  if (operands[0] != result || loop.from != loop.to) {
    convertElements(loop.from, operands[0], loop.to, result, count);
  }
}

template <class T, UnaryKind... fast>
Function unaryAmong(UnaryKind kind) {
  Function function = anyUnary<T>;
  ((function = kind == fast ? vectorized<fastUnary<T, fast>>() : function), ...);
  return function;
}

template <class T, BinaryKind... fast>
Function binaryAmong(BinaryKind kind) {
  Function function = anyBinary<T>;
  ((function = kind == fast ? vectorized<fastBinary<T, fast>>() : function), ...);
  return function;
}

Function unaryFunction(UnaryKind kind, DType dtype) {
  using enum UnaryKind;
  if (dtype != DType::Float32)
    return withComputeType(dtype, []<class T>(T) -> Function { return anyUnary<T>; });
  return unaryAmong<float, Abs, Neg, Relu, Floor, RoundEven, RoundAway, Sqrt, Rsqrt, Reciprocal, Exp, Log,
                    Tanh, Erf, Sigmoid>(kind);
}

Function binaryFunction(BinaryKind kind, DType dtype) {
  using enum BinaryKind;
  switch (dtype) {
    case DType::Float32:
      return kind == Pow ? vectorized<floatPower>() : binaryAmong<float, Add, Sub, Mul, Div, Min, Max>(kind);
    case DType::Float64: return binaryAmong<double, Add, Sub, Mul, Div>(kind);
    case DType::Int32: return binaryAmong<int32_t, Add, Sub, Mul, Min, Max, And, Or, ShiftRight>(kind);
    case DType::Int16: return kind == Add ? vectorized<shortBinary<Add>>() : vectorized<shortBinary<Sub>>();
    case DType::Int64: return anyBinary<int64_t>;
    default: return anyBinary<uint64_t>;
  }
}

template <class T>
Function compareFunction(CompareKind kind) {
  using enum CompareKind;
  switch (kind) {
    case Equal: return vectorized<fastCompare<T, Equal>>();
    case NotEqual: return vectorized<fastCompare<T, NotEqual>>();
    case Less: return vectorized<fastCompare<T, Less>>();
    case LessEqual: return vectorized<fastCompare<T, LessEqual>>();
    case Greater: return swappedCompare<T, Less>;
    default: return swappedCompare<T, LessEqual>;
  }
}

}  // namespace

ElementLoop elementLoop(const Primitive& primitive, DType operands) {
  if (const auto* unary = std::get_if<prim::Unary>(&primitive)) {
    return {.function = unaryFunction(unary->kind, operands), .unary = unary->kind};
  }
  if (const auto* binary = std::get_if<prim::Binary>(&primitive)) {
    return {.function = binaryFunction(binary->kind, operands), .binary = binary->kind};
  }
  if (const auto* compare = std::get_if<prim::Compare>(&primitive)) {
    return {withComputeType(operands, [&]<class T>(T) { return compareFunction<T>(compare->kind); })};
  }
  if (const auto* scaling = std::get_if<prim::Requantize>(&primitive)) {
    return {scaling->rounding == Rounding::Single ? vectorized<requantize<Rounding::Single>>()
                                                  : vectorized<requantize<Rounding::Double>>()};
  }
  return {
      withElementSize(elementSize(operands), []<class T>(T) -> Function { return vectorized<choose<T>>(); })};
}

ElementLoop castLoop(DType from, DType to) {
  using enum DType;
  struct Row {
    DType from;
    DType to;
    Function (*best)();
  };
  static const std::array<Row, 16> rows{{{Int8, Int32, vectorized<fastCast<int8_t, int32_t>>},
                                         {UInt8, Int32, vectorized<fastCast<uint8_t, int32_t>>},
                                         {Bool, Int32, vectorized<fastCast<uint8_t, int32_t>>},
                                         {Int16, Int32, vectorized<fastCast<int16_t, int32_t>>},
                                         {Int32, Int8, vectorized<fastCast<int32_t, uint8_t>>},
                                         {Int32, UInt8, vectorized<fastCast<int32_t, uint8_t>>},
                                         {Int32, Int16, vectorized<fastCast<int32_t, int16_t>>},
                                         {Int8, Int16, vectorized<fastCast<int8_t, int16_t>>},
                                         {UInt8, Int16, vectorized<fastCast<uint8_t, int16_t>>},
                                         {Int32, Float32, vectorized<fastCast<int32_t, float>>},
                                         {Int8, Float32, vectorized<fastCast<int8_t, float>>},
                                         {UInt8, Float32, vectorized<fastCast<uint8_t, float>>},
                                         {Bool, Float32, vectorized<fastCast<uint8_t, float>>},
                                         {Float32, Int32, vectorized<fastCast<float, int32_t>>},
                                         {Float32, Int8, vectorized<fastCast<float, uint8_t>>},
                                         {Float32, UInt8, vectorized<fastCast<float, uint8_t>>}}};
  for (const Row& row : rows) {
    if (row.from == from && row.to == to) return {row.best()};
  }
  if (isHalf(from) && to == Float32) return {.function = fromHalves, .from = from};
  if (from == Float32 && isHalf(to)) return {.function = toHalves, .to = to};
  return {.function = anyCast, .from = from, .to = to};
}

void castInto(const Tensor& source, Tensor& target) {
  const ElementLoop loop = castLoop(source.dtype(), target.dtype());
  parallelFor(source.size(), 1, [&](int64_t begin, int64_t end) {
    const void* from = elements<std::byte>(source) + begin * elementSize(source.dtype());
    loop.function(loop, &from, mutableElements<std::byte>(target) + begin * elementSize(target.dtype()),
                  end - begin);
  });
}

Tensor widened(const Tensor& x) {
  if (computeType(x.dtype()) == x.dtype()) return x;
  Tensor wide = Tensor::uninitialized(computeType(x.dtype()), x.shape());
  castInto(x, wide);
  return wide;
}

}  // namespace opscope::cpu
