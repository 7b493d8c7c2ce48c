#pragma once

#include "base/task.h"
#include "formats/keras/layer.h"

namespace opscope::keras {

// Each call of a layer becomes a node, and a model inside another a graph that its node calls.
void buildGraphs(const Layer& root, Model& model, const Task& task);

}  // namespace opscope::keras
