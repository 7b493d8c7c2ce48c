#pragma once

#include "analysis/nan/nan_hunt.h"

// `nan` for weights without a graph.
namespace opscope {

struct NonFiniteWeights {
  // Its culprit is the first of `tensors`. Its other origins are the rest of them, then the masks.
  NanReport report;
  std::vector<NanOrigin> tensors;  // Those that hold NaN or Inf, or that would once they are rounded.
  std::vector<NanOrigin> masks;
  std::vector<std::pair<TensorRef, std::string>> unread;  // With the cause.
};

// With a `roundTo` of float32, nothing is rounded. Throws if it finds none, but could not read them all.
NonFiniteWeights findNonFiniteWeights(const Model& model, const std::vector<TensorRef>& tensors,
                                      DType roundTo, const Task& task = Task::none());

std::vector<Finding> findingsOf(const NonFiniteWeights& found, const Model& model);

}  // namespace opscope
