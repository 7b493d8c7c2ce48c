#pragma once

#include <type_traits>

#include "engine/math/float_math.h"
#include "engine/modes.h"

// The elementwise primitives, on one element of a compute type: float, double, int32_t, int64_t or
// uint64_t. Where the kind is a constant, the switches fold away.
namespace opscope::math {

// Signed overflow is undefined, so integers are added and multiplied as unsigned.
template <class T>
using Wrapping =
    typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::remove_cv<T>>::type;

template <class T>
OPSCOPE_HOST_DEVICE inline bool isNegative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
OPSCOPE_HOST_DEVICE inline bool isNan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

// A NaN on either side wins. std::max and fmax can both lose it.
template <class T>
OPSCOPE_HOST_DEVICE inline T maximum(T a, T b) {
  const T larger = a > b ? a : b;
  return isNan(a) ? a : larger;
}

template <class T>
OPSCOPE_HOST_DEVICE inline T minimum(T a, T b) {
  const T smaller = a < b ? a : b;
  return isNan(a) ? a : smaller;
}

template <class T>
OPSCOPE_HOST_DEVICE inline T negate(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <class T>
OPSCOPE_HOST_DEVICE inline T sigmoid(T x) {
  const T e = exp(-std::fabs(x));
  return (x < 0 ? e : T{1}) / (1 + e);
}

template <class T>
OPSCOPE_HOST_DEVICE inline T roundAway(T x) {
  const T whole = std::trunc(x);
  return std::fabs(x - whole) >= T{0.5} ? whole + std::copysign(T{1}, x) : whole;
}

template <class T>
OPSCOPE_HOST_DEVICE inline T floatUnary(UnaryKind kind, T x) {
  switch (kind) {
    case UnaryKind::Abs: return std::fabs(x);
    case UnaryKind::Floor: return std::floor(x);
    case UnaryKind::Ceil: return std::ceil(x);
    case UnaryKind::Trunc: return std::trunc(x);
    case UnaryKind::RoundEven: return std::nearbyint(x);
    case UnaryKind::RoundAway: return roundAway(x);
    case UnaryKind::Sqrt: return std::sqrt(x);
    case UnaryKind::Rsqrt: return 1 / std::sqrt(x);
    case UnaryKind::Reciprocal: return 1 / x;
    case UnaryKind::Exp: return exp(x);
    case UnaryKind::Expm1: return std::expm1(x);
    case UnaryKind::Log: return log(x);
    case UnaryKind::Log1p: return std::log1p(x);
    case UnaryKind::Sin: return std::sin(x);
    case UnaryKind::Cos: return std::cos(x);
    case UnaryKind::Tan: return std::tan(x);
    case UnaryKind::Asin: return std::asin(x);
    case UnaryKind::Acos: return std::acos(x);
    case UnaryKind::Atan: return std::atan(x);
    case UnaryKind::Sinh: return std::sinh(x);
    case UnaryKind::Cosh: return std::cosh(x);
    case UnaryKind::Tanh: return tanh(x);
    case UnaryKind::Asinh: return std::asinh(x);
    case UnaryKind::Acosh: return std::acosh(x);
    case UnaryKind::Atanh: return std::atanh(x);
    case UnaryKind::Erf: return erf(x);
    case UnaryKind::Erfc: return std::erfc(x);
    case UnaryKind::Lgamma: return std::lgamma(x);
    case UnaryKind::Sigmoid: return sigmoid(x);
    case UnaryKind::Softplus: return maximum(x, T{0}) + std::log1p(exp(-std::fabs(x)));
    default: return x;
  }
}

// Not is bitwise here; a device computes it for Bool as x == 0.
template <class T>
OPSCOPE_HOST_DEVICE inline T unary(UnaryKind kind, T x) {
  switch (kind) {
    case UnaryKind::Neg: return negate(x);
    case UnaryKind::Sign: return x > 0 ? T{1} : (isNegative(x) ? static_cast<T>(-1) : x);
    case UnaryKind::Relu: return isNegative(x) ? T{0} : x;
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    if (kind == UnaryKind::Not) return ~x;
    return kind == UnaryKind::Abs && isNegative(x) ? negate(x) : x;
  } else {
    return floatUnary(kind, x);
  }
}

constexpr OPSCOPE_HOST_DEVICE bool isDivision(BinaryKind kind) {
  return kind >= BinaryKind::Div && kind <= BinaryKind::FloorMod;
}

// A device must refuse a divisor of zero; here it gives 0.
template <class T>
OPSCOPE_HOST_DEVICE inline T integerDivision(BinaryKind kind, T a, T b) {
  if (b == 0) return 0;
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);  // The lowest value / -1 traps.
  const T quotient = negates ? negate(a) : a / b;
  const T remainder = negates ? 0 : a % b;
  const bool roundedUp = remainder != 0 && isNegative(remainder) != isNegative(b);
  if (kind == BinaryKind::Div) return quotient;
  if (kind == BinaryKind::FloorDiv) return roundedUp ? quotient - 1 : quotient;
  return kind == BinaryKind::FloorMod && roundedUp ? remainder + b : remainder;
}

// A negative exponent gives the true power, cut toward zero.
template <class T>
OPSCOPE_HOST_DEVICE inline T integerPower(T base, T exponent) {
  if (isNegative(exponent) && base != 1 && base != static_cast<T>(-1)) return 0;
  Wrapping<T> result = 1;
  auto factor = static_cast<Wrapping<T>>(base);
  for (auto rest = static_cast<Wrapping<T>>(exponent); rest != 0; rest >>= 1, factor *= factor) {
    if ((rest & 1) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <class T>
OPSCOPE_HOST_DEVICE inline T integerBinary(BinaryKind kind, T a, T b) {
  const bool shiftsAllOut = static_cast<Wrapping<T>>(b) >= sizeof(T) * 8;
  switch (kind) {
    case BinaryKind::Pow: return integerPower(a, b);
    case BinaryKind::And: return a & b;
    case BinaryKind::Or: return a | b;
    case BinaryKind::Xor: return a ^ b;
    case BinaryKind::ShiftLeft: return shiftsAllOut ? 0 : static_cast<T>(static_cast<Wrapping<T>>(a) << b);
    case BinaryKind::ShiftRight: return shiftsAllOut ? static_cast<T>(isNegative(a) ? -1 : 0) : a >> b;
    default: return integerDivision(kind, a, b);
  }
}

template <class T>
OPSCOPE_HOST_DEVICE inline T floatBinary(BinaryKind kind, T a, T b) {
  switch (kind) {
    case BinaryKind::Div: return a / b;
    case BinaryKind::FloorDiv: return std::floor(a / b);
    case BinaryKind::Mod: return std::fmod(a, b);
    case BinaryKind::FloorMod: {
      const T remainder = std::fmod(a, b);
      if (remainder == 0) return std::copysign(T{0}, b);
      return (remainder < 0) != (b < 0) ? remainder + b : remainder;
    }
    case BinaryKind::Pow: return std::pow(a, b);
    default: return std::atan2(a, b);
  }
}

template <class T>
OPSCOPE_HOST_DEVICE inline T binary(BinaryKind kind, T a, T b) {
  using W = Wrapping<T>;
  switch (kind) {
    case BinaryKind::Add: return static_cast<T>(static_cast<W>(a) + static_cast<W>(b));
    case BinaryKind::Sub: return static_cast<T>(static_cast<W>(a) - static_cast<W>(b));
    case BinaryKind::Mul: return static_cast<T>(static_cast<W>(a) * static_cast<W>(b));
    case BinaryKind::Min: return minimum(a, b);
    case BinaryKind::Max: return maximum(a, b);
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    return integerBinary(kind, a, b);
  } else {
    return floatBinary(kind, a, b);
  }
}

template <class T>
OPSCOPE_HOST_DEVICE inline bool compare(CompareKind kind, T a, T b) {
  switch (kind) {
    case CompareKind::Equal: return a == b;
    case CompareKind::NotEqual: return a != b;
    case CompareKind::Less: return a < b;
    case CompareKind::LessEqual: return a <= b;
    case CompareKind::Greater: return a > b;
    default: return a >= b;
  }
}

// What combines two elements of a reduction or a scatter.
constexpr OPSCOPE_HOST_DEVICE BinaryKind combinerOf(ReduceKind kind) {
  if (kind == ReduceKind::Min) return BinaryKind::Min;
  if (kind == ReduceKind::Max) return BinaryKind::Max;
  return kind == ReduceKind::Prod ? BinaryKind::Mul : BinaryKind::Add;
}

constexpr OPSCOPE_HOST_DEVICE BinaryKind combinerOf(ScatterKind kind) {
  if (kind == ScatterKind::Min) return BinaryKind::Min;
  if (kind == ScatterKind::Max) return BinaryKind::Max;
  return kind == ScatterKind::Mul ? BinaryKind::Mul : BinaryKind::Add;
}

// Whether `candidate`, which comes later, takes the place of `best` in an ArgReduce.
template <class T>
OPSCOPE_HOST_DEVICE inline bool displaces(T candidate, T best, bool largest, bool lastOnTies) {
  if (isNan(candidate) || isNan(best)) return isNan(candidate) && (lastOnTies || !isNan(best));
  if (candidate == best) return lastOnTies;
  return (candidate > best) == largest;
}

OPSCOPE_HOST_DEVICE inline int32_t requantize(Rounding rounding, int32_t x, int32_t multiplier,
                                              int32_t shift) {
  if (rounding == Rounding::Single) {
    const int64_t right = minimum<int64_t>(maximum<int64_t>(31 - int64_t{shift}, 0), 63);
    const int64_t product = int64_t{x} * multiplier;
    // Halving in two steps adds the rounding half without overflow.
    const int64_t rounded = ((product >> maximum<int64_t>(right - 1, 0)) + 1) >> 1;
    return static_cast<int32_t>(right == 0 ? product : rounded);
  }
  const auto shifted = static_cast<int32_t>(static_cast<uint32_t>(x) << minimum(maximum(shift, 0), 31));
  // All but the product fits in 32 bits, of which a vector holds twice as many.
  const auto wrapped = static_cast<int32_t>((int64_t{shifted} * multiplier + (1 << 30)) >> 31);
  const int32_t high = wrapped == INT32_MIN ? INT32_MAX : wrapped;  // Only an overflow gives that.
  const uint32_t right = 0U - static_cast<uint32_t>(minimum(shift, 0));
  const uint32_t twice = static_cast<uint32_t>(high < 0 ? -high : high) * 2;
  const auto magnitude = static_cast<int32_t>(((right > 31 ? 0 : twice >> right) + 1) >> 1);
  return high < 0 ? -magnitude : magnitude;
}

}  // namespace opscope::math
