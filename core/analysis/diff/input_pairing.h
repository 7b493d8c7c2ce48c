#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/sources/engine_source.h"

namespace opscope {

// One way to give a model the data that the other gets, reordered and quantized as it needs.
struct Feeding {
  RunOptions options;
  bool movesAxes = false;
  std::vector<std::string> notes;
};

// For B. Where an input fits in more than one layout, the way that moves least comes first.
std::vector<Feeding> feedLikeA(const ComparisonRequest& request, EngineSource& a, const Task& task);

// For A, with the inputs that the user did not give taken from B's dump.
std::vector<Feeding> feedFromDump(const ComparisonRequest& request);

}  // namespace opscope
