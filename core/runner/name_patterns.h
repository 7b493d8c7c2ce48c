#pragma once

#include "runner/names.h"

namespace opscope {

// The inputs that have no default and all that the nodes compute, in the file's order, called graphs
// included. Weights, and nodes that only load, save or pass them on, are left out.
std::vector<NamedTensor> everyTensor(const Model& model, GraphId root, const Signature* signature);

bool isPattern(std::string_view name);  // It holds *, ? or [.

// What `name` stands for; or, if it is a pattern that is nobody's own name, each of `everyTensor` that it
// matches as a shell does: by the name of the tensor, of its node, or of the module whose result it is.
// Throws if that is nothing.
std::vector<NamedTensor> resolvePattern(const Model& model, GraphId root, const Signature* signature,
                                        const std::string& name);

}  // namespace opscope
