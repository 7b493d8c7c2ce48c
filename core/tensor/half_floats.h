#pragma once

#include "tensor/dtype.h"

// Between float32 and the types of 16 bits, Float16 and BFloat16, a vector at a time. They give just what
// small_float.h does: ties go to even, and every NaN becomes the one quiet NaN.
namespace opscope {

constexpr bool isHalf(DType type) { return type == DType::Float16 || type == DType::BFloat16; }

void widenHalves(DType type, const uint16_t* codes, float* values, int64_t count);
void roundToHalves(DType type, const float* values, uint16_t* codes, int64_t count);

}  // namespace opscope
