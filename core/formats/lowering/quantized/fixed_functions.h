#pragma once

#include "engine/builder.h"

// Functions of binary fractions, rounded step by step as TFLite's integer kernels round them. A Qm.n number
// has m integer bits and n fractional bits after its sign, and is held in Int64.
namespace opscope {

Value shiftedLeft(Value x, Value count);
Value shiftedRight(Value x, Value count);
// x / 2^count, with halves rounded up. The count is at least 1.
Value roundedShift(Value x, Value count);
Value roundedShift(Value x, int count);
// The position of the highest bit that is set; 0 for 0.
Value highestBit(Value x);

// Numbers of one width.
class Fractions {
 public:
  constexpr explicit Fractions(int bits) : bits_(bits), one_(static_cast<double>(int64_t{1} << bits)) {}

  double one() const { return one_; }

  // The integer bits of a product are those of both factors together. A real factor has none.
  Value times(Value x, Value y) const;
  Value times(Value x, double real) const;

  // The rest give no integer bits.

  Value exponential(Value x, int integerBits) const;  // x is not positive.
  Value reciprocal(Value x) const;  // x is in [1, 2), with as many fractional bits as the result.
  Value sigmoid(Value x, int integerBits) const;
  Value tanh(Value x, int integerBits) const;

 private:
  Value saturated(Value x) const;
  Value twiceReciprocal(Value x) const;

  int bits_;  // After the sign.
  double one_;
};

inline constexpr Fractions q15(15);
inline constexpr Fractions q31(31);

}  // namespace opscope
