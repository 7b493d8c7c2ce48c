#pragma once

#include <functional>
#include <vector>

#include "engine/device_tensor.h"
#include "runner/session.h"

namespace opscope {

// One value that a node gave. A node in a loop gives one for each iteration, so these need a session
// with Unrolling::Graphs.
struct NodeResult {
  TensorRef tensor;
  int32_t step = -1;  // As Session numbers them.
  int32_t slot = -1;
};

// Of the numeric results of all that the session has lowered so far, the last for each tensor.
std::vector<NodeResult> lastResults(const Session& session);

// Of all those results, one for each slot: that of the node which computed it, not of those that pass it on.
std::vector<NodeResult> distinctResults(const Session& session);

// By slot: whether it is one of `slots` or is needed for them. Negative entries are skipped.
std::vector<bool> ancestorsOf(const Program& program, const std::vector<int32_t>& slots);

// The slots at which the ways back from `slot` first meet `isBoundary`. The others on those ways, `slot`
// included, go to `passed`.
std::vector<int32_t> nearestAncestors(const Program& program, int32_t slot,
                                      const std::function<bool(int32_t)>& isBoundary,
                                      std::vector<int32_t>* passed = nullptr);

// Computes the last value of each wanted tensor that has been lowered so far. It takes a batch at a time, in
// the program's order, so that they need not fit in memory together.
void streamResults(Session& session, const std::function<bool(const TensorRef&, const NodeRef&)>& isWanted,
                   const Task& task, const std::function<void(const TensorRef&, const DeviceTensor&)>& visit);

}  // namespace opscope
