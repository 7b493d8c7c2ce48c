#pragma once

#include "model/scope.h"

namespace opscope {

// From the finest to the coarsest.
enum class Precision : uint8_t { Full, Float16, BFloat16, Quantized, FewBits };

// Of numbers that are stored so. Integers without quantization are exact.
Precision precisionOf(DType dtype, const Quantization& quantization = {});

// Of the stored tensors that the node reads itself.
Precision precisionOfWeights(const Model& model, const NodeRef& node);

// Whether the node only quantizes, dequantizes or casts.
bool changesEncoding(const Node& node);

// Whether it quantizes with steps that no tensor records, as a fake or dynamic quantizer does.
bool quantizesUnseen(const Model& model, const NodeRef& ref);

// The values that a quantized tensor can hold.
struct Grid {
  double step = 0;  // The largest of its channels'. 0 if it is not quantized.
  double lowest = 0;
  double highest = 0;

  static Grid of(DType dtype, const Quantization& quantization);
};

}  // namespace opscope
