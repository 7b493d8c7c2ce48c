#pragma once

#include <vector>

#include "model/model.h"

namespace opscope {

using LoopId = int32_t;

// A loop of the Enter, Merge, Switch, NextIteration and Exit kind.
struct Loop {
  LoopId parent = noId;
  std::vector<NodeId> nodes;   // With those of the loops inside it.
  std::vector<LoopId> nested;  // At any depth.
  // What its nodes need from outside it.
  std::vector<ValueId> outerValues;
  std::vector<NodeId> outerNodes;
};

struct Loops {
  std::vector<Loop> loops;
  std::vector<LoopId> innermost;  // By node; empty for a graph with no loops.

  LoopId of(NodeId node) const { return innermost.empty() ? noId : innermost[node]; }
  // The loop directly inside `current` that holds the node; noId if there is none.
  LoopId entered(NodeId node, LoopId current) const;
};

Loops findLoops(const Graph& graph);

}  // namespace opscope
