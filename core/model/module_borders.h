#pragma once

#include "model/call_tree.h"

namespace opscope {

// How far out of its modules a tensor is read. Depths are those of the innermost call that holds both the
// tensor's node and the reader, so the tensor leaves every call that is deeper.
struct Border {
  ValueId value = noId;
  int32_t sureDepth = INT32_MAX;    // Of the farthest reader that read it in the author's code too.
  int32_t unsureDepth = INT32_MAX;  // Of the farthest that may do so only since an optimiser was at work.
  int32_t deepestReader = -1;
  NodeId suspect = noId;        // The node that the doubt comes from.
  bool mayBeContinued = false;  // The doubt is whether that node is in another call at all.
  bool isAppendedTo = false;    // It is an input of the graph made longer, and an output: a cache.
};

// For each tensor that a module computes, in the order of execution. Sizes are left out.
std::vector<Border> bordersOf(const Graph& graph, const CallTree& tree);

}  // namespace opscope
