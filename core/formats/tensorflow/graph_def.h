#pragma once

#include "base/task.h"
#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::tensorflow {

// Reads a GraphDef inside model.file: the main graph, then one graph for each function of its library.
// Nodes get the roles that follow from their ops, and values their producers. The main graph's inputs and
// outputs are left to roles.h.
void readGraphDef(Model& model, wire::Message graphDef, const Task& task);

}  // namespace opscope::tensorflow
