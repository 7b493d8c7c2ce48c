#pragma once

#include "runner/session.h"

namespace opscope {

struct InputSizes {
  DimSizes sizes;                   // For every name in the inputs.
  std::vector<std::string> chosen;  // Those that were open. The others were given, or follow.
};

// The author's sample of an input, or else one that the options offer; null if there is none.
const Weight* sampleOf(const Model& model, const RunOptions& options, ValueId input);

// Sizes the dimensions that `options.dims` leaves open so that the graph's demands are met: as they were when
// the model was saved, else by what they stand for. `options` must have been through bindFedSizes.
InputSizes chooseSizes(const Model& model, const RunOptions& options, const Task& task);

}  // namespace opscope
