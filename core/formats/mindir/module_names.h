#pragma once

#include "model/model.h"

namespace opscope::mindir {

// Reads each node's cells from its name, such as "Default/layer1-SequentialCell/0-Conv2d/Conv2D-op3".
void nameModules(Graph& graph);

}  // namespace opscope::mindir
