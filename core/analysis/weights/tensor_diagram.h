#pragma once

#include "diagram/diagram.h"

namespace opscope {

struct TensorDiagramOptions {
  // So many levels are open. Without it, as many as keep the picture small. Unless all are, layers that
  // repeat are drawn once.
  std::optional<int> expand;
  std::string focus;            // The path of the one branch to draw.
  bool withStatistics = false;  // Then each layer is drawn, and its tensors are read.
};

// A model without a graph, as a box for each tensor inside frames for their names' parts.
diagram::Diagram buildTensorDiagram(const ModelPtr& model, const TensorDiagramOptions& options,
                                    const Task& task = Task::none());

}  // namespace opscope
