#pragma once

#include "engine/device.h"
#include "engine/plan/dataflow.h"

namespace opscope::plan {

// Nodes that are computed together. Only the last one's elements reach memory.
struct Launch {
  std::vector<OperationId> members;  // A node that is not elementwise comes first.
  std::vector<OperationId> inputs;   // In the order of the group's inputs.
  std::vector<OperationId> expired;  // Nothing reads these after this step.

  OperationId result() const { return members.back(); }
};

struct Schedule {
  Dataflow flow;
  // Data is loaded, and a constant computed, just before the first step that needs it.
  std::vector<Launch> steps;

  const Operation& node(OperationId id) const { return flow.nodes[id]; }
  bool isFixed(const Launch& step) const { return node(step.result()).isFixed(); }
  // Not for a step whose result is read.
  KernelGroup group(const Launch& step) const;
};

// Fusion changes neither the arithmetic nor its order, so NaN and Inf come out as they do without it. That is
// why a batch norm's scale is applied to a convolution's sums, and not multiplied into its weights.
Schedule makeSchedule(Dataflow flow, Fusion fusion);

}  // namespace opscope::plan
