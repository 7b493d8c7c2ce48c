#pragma once

#include "engine/executor.h"
#include "runner/session.h"

namespace opscope {

// Nodes that run together.
struct PlanGroup {
  std::vector<NodeRef> nodes;
  // The rest is known only of the engine's own plan.
  std::vector<size_t> steps;  // Of the RunPlan. A group inside a loop has those of every iteration.
  std::vector<std::string> kernels;
  std::vector<std::string> devices;
};

struct ExecutionPlan {
  std::vector<PlanGroup> groups;  // In the order in which each first runs.
  // Operations that need no kernel: constant, only another view of their input, or the same as another.
  std::vector<NodeRef> eliminated;
  int64_t peakBytes = 0;
  int64_t expandingProducts = 0;  // As in RunPlan.
};

// With Fusion::All, what the engine runs for those tensors; a node that takes several kernels may then be in
// several groups. Otherwise the operations of the root graph as they are written, each once, whether or not
// they can run; with Fusion::MatMul, a MatMul takes in the Mul and Add nodes that follow it while each result
// has one reader.
ExecutionPlan planExecution(Session& session, const std::vector<TensorRef>& tensors, Fusion fusion,
                            const Task& task = Task::none());

// The slots of the tensors that a run reaches.
std::vector<Slot> lowerAll(Session& session, const std::vector<TensorRef>& tensors, const Task& task);

// The engine's steps in terms of the model's nodes.
ExecutionPlan groupSteps(const Session& session, const RunPlan& run);

}  // namespace opscope
