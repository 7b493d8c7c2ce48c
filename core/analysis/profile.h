#pragma once

#include "analysis/execution_plan.h"

namespace opscope {

// Times are medians in seconds, of opscope's own engine. Within a loop they, and the FLOPs, are summed over
// the iterations.
struct Cost {
  double seconds = 0;
  double flops = 0;
  int64_t bytes = 0;  // Of the results; for a loop, of one iteration.
};

struct Profile {
  int repeats = 0;
  double totalSeconds = 0;  // Of a whole warm run, without the timers of the steps.
  RunPlan run;
  std::vector<double> stepSeconds;
  ExecutionPlan plan;
  std::vector<Cost> groups;  // For each group of the plan.
  // The nodes that take a kernel. A fused kernel is timed as a whole, and its nodes share its time by FLOPs.
  std::map<NodeRef, Cost> nodes;
};

// With `repeats` 0, as many runs as fit in about a second, from 3 to 100.
Profile profileRun(Session& session, const std::vector<TensorRef>& tensors, int repeats,
                   const Task& task = Task::none());

}  // namespace opscope
