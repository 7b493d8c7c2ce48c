#pragma once

#include "tensor/tensor.h"

namespace opscope {

// Reorders elements that were stored with the first axis running fastest.
Tensor fromColumnMajor(const Tensor& stored);

}  // namespace opscope
