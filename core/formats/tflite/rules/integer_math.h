#pragma once

#include "formats/lowering/quantized/fixed_point.h"

// Quantized operators that no other format computes in integers, rounded as TFLite's reference kernels round
// them.
namespace opscope::tflite {

// Adds or subtracts int16 values whose scales are powers of two, of which one is the result's and the other
// no larger. For any others it gives a false Value.
Value sumByShifts(BinaryKind kind, const Quantized& x, const Quantized& y, const QuantizedResult& result);

struct Quotient {
  Value stored;     // A division by zero gives an end of the result's range, or 0 for 0.
  Value undefined;  // Where TFLite's kernel divides by zero, or shifts by more bits than it has.
};
Quotient fixedDiv(Builder& b, const Quantized& x, const Quantized& y, const QuantizedResult& result);
// `axes` ascend.
Value fixedProduct(Builder& b, const Quantized& x, const Ints& axes, bool keepAxes,
                   const QuantizedResult& result);
// Of 8-bit values, over the last axis. The result's scale is 1/128.
Value fixedL2Normalize(Builder& b, const Quantized& x, const QuantizedResult& result);

}  // namespace opscope::tflite
