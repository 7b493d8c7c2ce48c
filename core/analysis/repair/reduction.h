#pragma once

#include <functional>

#include "analysis/extract/extract.h"

// Shrinks a model while a check still fails on it.
namespace opscope {

struct Reduction {
  Extraction part;
  std::vector<NodeRef> nodes;  // Without the weights and what follows from them alone.
  size_t nodesBefore = 0;
  int calls = 0;
};

// Takes a part's path and a line on the progress, and gives 0 if the part passes. Only a failure with the
// same number as the whole model's counts as the same.
using PartCheck = std::function<int(const std::string& path, const std::string& progress)>;

// `request` has the model, how it runs, its outputs in `to`, and the path of the result.
Reduction reduceModel(const ExtractRequest& request, const PartCheck& check, const Task& task = Task::none());

}  // namespace opscope
