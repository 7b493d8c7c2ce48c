#pragma once

#include "analysis/diff/pairing.h"
#include "analysis/sources/engine_source.h"

namespace opscope {

// Both models, fed alike, with their tensors paired.
struct PairedModels {
  // Where an input fits in several layouts, it keeps the one in which the models agree best. What is known of
  // the inputs goes to `notes`, also if it throws.
  PairedModels(const ComparisonRequest& request, std::vector<std::string>& notes, const Task& task);

  std::shared_ptr<EngineSource> a;
  std::shared_ptr<TensorSource> b;
  Pairing pairing;
};

}  // namespace opscope
