#pragma once

#include <map>
#include <string>

#include "base/task.h"
#include "model/inference.h"

namespace opscope {

// Sizes for named dimensions. A dynamic input dimension that the file does not name is d0, d1 and so on.
using DimSizes = std::map<std::string, int64_t>;

// Types and shapes of the graph `root` and of all that it calls, by lowering without running. A fault in
// a node is recorded, not thrown.
Inference inferShapes(const Model& model, GraphId root, const DimSizes& dims = {},
                      const Task& task = Task::none());

}  // namespace opscope
