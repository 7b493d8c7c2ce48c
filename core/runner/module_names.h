#pragma once

#include "model/origin.h"
#include "runner/names.h"

// Module paths as users type them: "layer1.0", "layer1.0.relu@1" for one call, "attn:add_7" for one result.
namespace opscope {

// Empty if the name is no module's. Throws if it is one whose result the file does not hold, or may not.
std::vector<NamedTensor> resolveModule(const Model& model, GraphId root, const std::string& name);

// The nodes of a module's one call, or of all layers of a list. Throws with the reason if there are none.
std::vector<NodeRef> nodesOfModule(const Model& model, GraphId root, const std::string& name);

// Empty unless `name`, which was taken for `tensor`, is also the path of a module with another result.
std::string remarkOnHiddenModule(const Model& model, GraphId root, const std::string& name,
                                 const TensorRef& tensor);

std::vector<std::string> modulePathsIn(const Graph& graph);

}  // namespace opscope
