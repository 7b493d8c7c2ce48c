#pragma once

#include <cstdint>

// The variants of the primitives, apart from primitives.h so that lowering rules need not parse that.
namespace opscope {

enum class UnaryKind : uint8_t {
  // For all real types.
  Abs,
  Neg,
  Sign,
  Relu,
  Not,  // Logical for Bool, bitwise for integers.
  // For floats.
  Floor,
  Ceil,
  Trunc,
  RoundEven,
  RoundAway,
  Sqrt,
  Rsqrt,
  Reciprocal,
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Lgamma,
  Sigmoid,
  Softplus,
};

// Integers wrap on overflow. An integer division by zero is an Error.
enum class BinaryKind : uint8_t {
  Add,
  Sub,
  Mul,
  Div,  // Integers: toward zero.
  FloorDiv,
  Mod,       // Has the dividend's sign.
  FloorMod,  // Has the divisor's sign.
  Pow,
  Min,
  Max,
  Atan2,
  And,  // And, Or and Xor are for Bool and integers.
  Or,
  Xor,
  ShiftLeft,   // A count past the width shifts every bit out.
  ShiftRight,  // Arithmetic for signed types.
};

enum class CompareKind : uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual };
// On Bool, Min is "all" and Max is "any". Over no elements: 0, NaN (integers 0), 1, and the type's
// top and bottom (infinities for floats).
enum class ReduceKind : uint8_t { Sum, Mean, Prod, Min, Max };
enum class ScatterKind : uint8_t { Replace, Add, Mul, Min, Max };  // Replace: the last update wins.
enum class PadMode : uint8_t { Constant, Reflect, Symmetric, Edge, Wrap };
enum class Distribution : uint8_t { Uniform, Normal, TruncatedNormal };

enum class PoolKind : uint8_t {
  Max,
  Average,             // Divides by the number of real elements in the window.
  AverageWithPadding,  // Counts padding too, but not what overhangs the padding.
  Sum,
  ArgMax,  // Int64: the first maximum's row-major position among the spatial axes.
};

enum class Rounding : uint8_t {
  // gemmlowp: shift left if the shift is positive, a saturating rounding doubling high multiply, then
  // shift right rounding halves away from zero.
  Double,
  // One 64-bit product, shifted right by 31 - shift with halves rounded up.
  Single,
};

}  // namespace opscope
