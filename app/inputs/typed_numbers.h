#pragma once

#include "tensor/tensor.h"

// Numbers typed in place of a file: "1,2,3", or with their shape as "[[1, 2], [3, 4]]".
namespace opscope {

// Whether the text is meant as such, as opposed to a path.
bool looksLikeTypedNumbers(std::string_view text);

// A flat list fills `type`. Of its open dimensions the last takes what is needed, and the others are 1.
Tensor typedTensor(std::string_view text, const TensorType& type, bool quantized);

}  // namespace opscope
