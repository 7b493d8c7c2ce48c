#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/scope.h"

namespace opscope {

// What is known of one instance of a graph without running it. Plain data: the runner fills it in, and
// the diagram and the window show it.
struct Inference {
  GraphId graph = noId;
  std::vector<TensorType> types;           // By value. For a variable, the type of what it holds.
  std::vector<double> flops;               // By node, with each named dimension taken as 1.
  std::map<NodeId, std::string> refusals;  // Why a node cannot run, for reasons of its own.
  std::map<Call, Inference> calls;

  // Null for a scope that was not reached.
  const Inference* find(const Scope& scope) const {
    const Inference* current = scope.root == graph ? this : nullptr;
    for (auto call = scope.calls.begin(); current != nullptr && call != scope.calls.end(); ++call) {
      const auto inner = current->calls.find(*call);
      current = inner == current->calls.end() ? nullptr : &inner->second;
    }
    return current;
  }
};

}  // namespace opscope
