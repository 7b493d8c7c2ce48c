#pragma once

#include <string>

#include "tensor/tensor.h"

// Alterations of a computed tensor, for asking what would follow.
namespace opscope {

// `part` is as in numpy, but without steps or brackets: ":, 3" or "0, 2:5". Empty for all of it.
Tensor zeroed(const Tensor& tensor, const std::string& part);

// `bounds` is "LOW, HIGH". NaN stays.
Tensor clamped(const Tensor& tensor, const std::string& bounds);

}  // namespace opscope
