#pragma once

#include "model/model.h"

namespace opscope {

// The nodes that give a node's inputs, with repeats.
std::vector<NodeId> producersOf(const Graph& graph, NodeId node);

// Every node after those that it reads, and otherwise in the file's order. Nodes on or after a cycle come
// last.
std::vector<NodeId> executionOrder(const Graph& graph);

}  // namespace opscope
