#pragma once

#include "engine/builder.h"

// Weights of a few bits, packed into bytes, with a scale for each block.
namespace opscope {

// Widens the last axis to one code for each element. A byte's lowest bits come first, unless `highFirst`.
Value unpackCodes(Value bytes, int bits, bool highFirst = false);

// (code - zero point) * scale, in the scales' type. The codes are [rows, blocks, block size], and the result
// is [rows, blocks * block size]. There is a scale for each block, and a zero point for each or one scalar.
Value dequantizeBlocks(Value codes, Value scales, Value zeroPoints);

// The 16 levels of a 4-bit float, and of the quantiles of the normal distribution, as bitsandbytes has them.
Tensor float4Levels();
Tensor normalFloat4Levels();

}  // namespace opscope
