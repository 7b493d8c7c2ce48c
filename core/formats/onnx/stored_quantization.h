#pragma once

#include "model/model.h"

namespace opscope::onnx {

// ONNX keeps scales and zero points in the inputs of QuantizeLinear and DequantizeLinear. Where those are
// stored, this notes them on the integer tensor too, so that it can be shown as real numbers.
void noteStoredQuantization(Graph& graph);

}  // namespace opscope::onnx
