#pragma once

#include "base/task.h"
#include "model/model.h"

namespace opscope {

// Which nodes, inputs and outputs of two graphs stand for each other. Each list has noId where there is no
// partner.
struct GraphMatch {
  struct Partners {
    std::vector<int32_t> ofA;
    std::vector<int32_t> ofB;
  };

  Partners nodes;
  Partners inputs;  // By position in the graph's list.
  Partners outputs;
};

// By name first. Renamed nodes are told by their neighbours, their attributes and, if `readsWeights`, their
// weights.
GraphMatch matchGraphs(const Graph& a, const Graph& b, bool byPortNames, bool readsWeights, const Task& task);

// The name that a node is known by; empty where it would only be a serial number.
std::string stableName(const Graph& graph, NodeId node);

}  // namespace opscope
