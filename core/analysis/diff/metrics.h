#pragma once

#include "analysis/diff/comparison.h"

namespace opscope {

struct Tolerance {
  // Each element: |a - b| <= atol + rtol * max(|a|, the root mean square of a).
  double rtol = 0;
  double atol = 0;
  // If not 0, this holds in place of that: rms(a - b) <= atol + noise * rms(a).
  double noise = 0;
};

// The tensors have the same number of elements. NaN equals NaN.
Difference measure(const Tensor& a, const Tensor& b, const Tolerance& tolerance);

// The ratio of the error's root mean square to the signal's.
double relativeError(const Difference& difference);

// The share of `real` that lies more than a step beyond what the quantized type can hold.
double saturation(const Tensor& real, const Quantization& quantization, DType stored);

// Dequantized if it is quantized; otherwise as it is.
Tensor realValues(const Tensor& stored, const Quantization& quantization);

// An empty permutation leaves it as it is.
Tensor reordered(const Tensor& tensor, const Ints& permutation);
Ints reordered(const Ints& shape, const Ints& permutation);

// The ways in which B's axes may have been reordered from A's: not at all, or between channels first and
// last.
std::vector<Ints> layoutsOf(const Ints& shape);

Ints withoutOnes(Ints shape);

}  // namespace opscope
