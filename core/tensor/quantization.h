#pragma once

#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace opscope {

// How stored integers stand for real numbers: (q - zeroPoint) * scale + offset, or
// codebook[q - lowest value of the type]. Each list has one entry, or one for each index along `axis`.
struct Quantization {
  std::vector<double> scales;
  Ints zeroPoints;              // Empty means 0.
  std::vector<double> offsets;  // Empty means 0.
  int axis = 0;
  std::vector<float> codebook;

  bool operator==(const Quantization&) const = default;
  bool empty() const { return scales.empty() && codebook.empty(); }
  bool perChannel() const { return scales.size() > 1; }
  std::string toString() const;
};

// The real values, as float32.
Tensor dequantize(const Tensor& stored, const Quantization& quantization);

// The nearest stored values, clamped to the range of `dtype`. Not for codebooks.
Tensor quantize(const Tensor& real, const Quantization& quantization, DType dtype);

}  // namespace opscope
