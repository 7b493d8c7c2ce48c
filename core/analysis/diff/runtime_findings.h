#pragma once

#include "analysis/diff/report.h"

// What the runs have said of nodes that a model's real runtime does not compute as its file says.
namespace opscope {

// The notes of that kind on the nodes that compute some of a source's tensors. For a dump they are those that
// opscope makes when it runs the nodes on the dump's values.
std::vector<std::string> runtimeCauses(const TensorSource& source, const std::vector<size_t>& tensors,
                                       const std::string& side, const Task& task);

// The first node of one model whose runtime may not compute what opscope did, unless the other model has the
// same node. No agreement of the numbers can clear it.
std::optional<Divergence> findDoubt(const PairedModels& models);

}  // namespace opscope
