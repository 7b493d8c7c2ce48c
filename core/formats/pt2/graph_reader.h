#pragma once

#include "base/task.h"
#include "formats/pt2/effects.h"

namespace opscope::pt2 {

// Reads the graphs of one model, with the bodies that they hold.
struct GraphReading {
  Model& model;
  const Task& task;
  SymbolSizes symbols;
  std::map<GraphId, BodyEffects> effects;
  int64_t nodeCount = 0;

  // Each input in the file is an input of the graph, weights and literals too, and each output an output.
  GraphId read(const Json& graph, const std::string& name, int depth = 0);
};

}  // namespace opscope::pt2
