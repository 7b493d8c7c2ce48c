#pragma once

#include "base/task.h"
#include "model/inference.h"

namespace opscope {

// Types and shapes of the graph `root` and of all that it calls, by lowering without running. A fault in
// a node is recorded, not thrown.
Inference inferShapes(const Model& model, GraphId root, const DimSizes& dims = {},
                      const Task& task = Task::none());

}  // namespace opscope
