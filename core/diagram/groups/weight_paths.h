#pragma once

#include "model/call_tree.h"

namespace opscope::diagram {

// Guesses a graph's modules from names of weights such as "layers.3.mlp.fc1.bias". Nothing if few weights
// have such names, or if the nodes' own names hold scopes. The guess is good enough for a picture, but not
// for naming a tensor.
std::optional<CallTree> callsFromWeights(const Graph& graph);

}  // namespace opscope::diagram
