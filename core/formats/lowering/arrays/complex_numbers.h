#pragma once

#include "engine/builder.h"

// The primitives only move complex numbers. Arithmetic is done on their parts.
namespace opscope {

// A complex tensor as its two real parts. A real tensor has zeros for the second.
struct ComplexParts {
  Value real;
  Value imaginary;
};
ComplexParts partsOf(Value x);
DType partType(DType complex);
Value complexOf(Value real, Value imaginary);
Value magnitude(Value x);

// Of a real or complex x. The inverse divides by the length.
Value fourierTransform(Value x, int64_t axis, bool inverse);

}  // namespace opscope
