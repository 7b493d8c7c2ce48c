#pragma once

#include "formats/pt2/stored_tensors.h"
#include "model/model.h"

namespace opscope::pt2 {

// The file lists weights among the inputs, and new states of buffers among the outputs. This gives the
// weights their values, leaves the inputs and outputs that a caller sees, and gives those inputs their
// samples.
void applySignature(const Json& module, const ProgramEntries& entries, Model& model, Graph& graph);

}  // namespace opscope::pt2
