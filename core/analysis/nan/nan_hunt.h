#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/session.h"
#include "tensor/statistics.h"

namespace opscope {

// A tensor in which non-finite values appear although none came in.
struct NanOrigin {
  TensorRef tensor;
  NodeRef node;           // The node that computed it; for a stored or fed tensor, the first that reads it.
  bool computed = false;  // As opposed to a weight, a variable or an input.
  Statistics statistics;
  double unrounded = 0;  // With RunOptions::roundToHalf, the magnitude that float16 could not hold; else 0.
};

struct NanReport {
  struct Sample {
    TensorRef tensor;
    Ints index;
    double value = 0;
  };
  struct Magnitude {
    TensorRef tensor;
    double largest = 0;
  };

  std::optional<NanOrigin> culprit;
  std::optional<Sample> result;  // One of the culprit's non-finite elements,
  std::vector<Sample> causes;    // and the input elements that it was computed from.
  std::vector<TensorRef> affectedOutputs;
  std::vector<NanOrigin> otherOrigins;  // Such as a mask that Softmax absorbs.
  std::vector<Magnitude>
      nearLimit;  // With roundToHalf: at least a quarter of float16's top, the largest first.
  int64_t tensorsChecked = 0;
};

// Finds where the non-finite values that reach `outputs` begin. With RunOptions::roundToHalf the first
// overflow is the culprit even if the outputs stay finite, since they are wrong all the same.
NanReport huntNan(Session& session, const std::vector<TensorRef>& outputs, const Task& task = Task::none());

// The finding in a few lines, the verdict first.
std::vector<std::string> explain(const NanReport& report, const Model& model);

}  // namespace opscope
