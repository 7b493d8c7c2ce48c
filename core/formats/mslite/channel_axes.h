#pragma once

#include "formats/mslite/numbering.h"
#include "model/model.h"

namespace opscope::mslite {

// A file does not say along which axis a weight is quantized: that follows from the node that reads it.
// Sets the axes. A weight whose parameters fit no axis becomes a problem, and cannot be used.
void settleChannelAxes(Model& model, Release release);

}  // namespace opscope::mslite
