#pragma once

#include <string>
#include <vector>

#include "model/scope.h"

namespace opscope {

struct NamedTensor {
  std::string name;
  TensorRef ref;
  std::string remark;  // What the user should know of how the name was taken.
};

// What a user's name stands for. It is tried as a key of `signature` (which may be null), a graph input or
// output, a tensor, a node, a module's path, then a decimal tensor index; "call/inner" reaches into called
// graphs. A node with several outputs gives "NAME:k" for each. A module with several calls gives "PATH@k" for
// each, and a call with several results "PATH:TENSOR". A wrong name throws, with the nearest matches. Where
// an input and an output share a key, `preferInputs` decides.
std::vector<NamedTensor> resolveName(const Model& model, GraphId root, const Signature* signature,
                                     const std::string& name, bool preferInputs = false);

// The signature's outputs; with none, those of the graph.
std::vector<NamedTensor> modelOutputs(const Model& model, GraphId root, const Signature* signature);

std::vector<TensorRef> refsOf(const std::vector<NamedTensor>& tensors);

}  // namespace opscope
