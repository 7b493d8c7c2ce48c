#pragma once

#include "engine/builder.h"

// The padding of a sliding window, one spatial axis at a time. A transposed convolution crops its result by
// what the forward one would pad.
namespace opscope {

// By how much so many positions of a window of `taps` reach past `size`. Negative if they fall short.
Dim windowOverhang(const WindowSpec& window, size_t axis, Dim taps, Dim positions, Dim size);

// Shares `total` between the two ends. An odd one goes after the input for SameUpper, else before it.
void sharePadding(WindowSpec& window, size_t axis, int64_t total, Padding kind = Padding::SameUpper);

// Spells out the SAME padding of a forward convolution over `sizes`.
void padSameOver(WindowSpec& window, const Dims& taps, const Dims& sizes);

}  // namespace opscope
