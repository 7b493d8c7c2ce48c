#pragma once

#include "model/model.h"

namespace opscope::onnx {

// ONNX keeps scales and zero points in the inputs of the ops that use them. Where those are stored, this
// notes them on the integer tensor too, so that it can be shown as real numbers; and on weights, their bits.
void noteStoredQuantization(Graph& graph);

}  // namespace opscope::onnx
