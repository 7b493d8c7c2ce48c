#pragma once

#include "model/model.h"

namespace opscope::onnx {

// Throws if a Loop of this graph, with the Loops inside it, is sure to pass a limit: their counts are stored,
// and nothing can end them early. Any other loop shows its length only as it runs.
void checkCountedLoop(const Model& model, const Graph& graph, const Node& loop);

}  // namespace opscope::onnx
