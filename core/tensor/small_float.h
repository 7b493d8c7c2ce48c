#pragma once

#include <cstdint>

#include "tensor/dtype.h"

// The float types narrower than 32 bits, as bit patterns.
namespace opscope {

// The value of every code of the type, indexed by code.
const float* smallFloatValues(DType type);

// The code nearest to `value`, ties to even.
uint16_t encodeSmallFloat(DType type, double value);

}  // namespace opscope
