#pragma once

#include "formats/lowering/node_view.h"

namespace opscope::tflite {

// RESIZE_BILINEAR of integers [batch, height, width, channels], rounded as the reference kernels round it.
// For a run only, as all sizes must be known.
Value resizeIntegers(const NodeView& node, Value x, int64_t height, int64_t width);

}  // namespace opscope::tflite
