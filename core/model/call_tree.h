#pragma once

#include <span>

#include "model/origin.h"

namespace opscope {

// The calls of modules in one graph. Only a traced graph tells a module's calls apart. In others a new call
// begins where the traceback shows one, or where data would flow out of a call and back into it.
struct CallTree {
  struct Entry {
    ModuleCall module;  // Its `call` counts the calls of that path in this graph.
    int32_t parent = noId;
    int32_t depth = 0;
    bool isGuess = false;  // What was taken for a new call might be the rest of the one before.
  };

  std::vector<Entry> calls = {{}};  // The first stands for the graph. A parent comes before its children.
  std::vector<int32_t> callOfNode;  // The innermost. Constants are in none but the first.
  std::vector<NodeId> order;        // Of execution.

  int32_t common(int32_t a, int32_t b) const;
};

// `origins` go by node, and may be null. The modules of `caller`, the origin of the node that runs this
// graph, are left out.
CallTree findCalls(const Graph& graph, std::span<const Origin* const> origins,
                   const Origin* caller = nullptr);
CallTree findCalls(const Model& model, const Scope& scope);

std::string callName(const ModuleCall& module);  // "relu" for the first call, then "relu@1".

}  // namespace opscope
