#pragma once

#include "analysis/diff/comparison.h"

namespace opscope {

// `compareModels` for a request that has a runtime for B.
Comparison compareWithRuntime(const ComparisonRequest& request, std::vector<std::string>& notes,
                              const Task& task, std::shared_ptr<const PairedModels>* kept);

}  // namespace opscope
