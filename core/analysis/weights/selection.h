#pragma once

#include "model/scope.h"

namespace opscope {

// The tensors that a user asks for: by their names, by a path that they lie under, or by a glob.
struct TensorChoice {
  std::vector<std::string> patterns;  // With none, all are chosen.

  bool includes(const std::string& name) const;
};

// Throws for a pattern that matches none of `names`, with the nearest.
void requireMatches(const TensorChoice& choice, const std::vector<std::string>& names);

// Of a model without a graph, in its order. Throws as requireMatches does, and if it has no tensors.
std::vector<TensorRef> chosenTensors(const Model& model, const TensorChoice& choice);

}  // namespace opscope
