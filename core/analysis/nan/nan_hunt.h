#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/finding.h"
#include "runner/session.h"
#include "tensor/statistics.h"

namespace opscope {

// A tensor in which non-finite values appear although none came in.
struct NanOrigin {
  TensorRef tensor;
  NodeRef node;           // The node that computed it; for a stored or fed tensor, the first that reads it.
  bool computed = false;  // As opposed to a weight, a variable or an input.
  Statistics statistics;
  // If it overflowed in a cast to a narrower type: the magnitude that this type could not hold. Else 0.
  double unrounded = 0;
  DType narrowType = DType::Unknown;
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
  std::optional<Sample> result;     // One of the culprit's non-finite elements,
  std::vector<Sample> causes;       // and the input elements that it was computed from.
  std::optional<NodeRef> hiddenAt;  // The first node that makes finite, wrong values of them.
  std::vector<TensorRef> affectedOutputs;
  std::map<NodeRef, bool> path;  // The nodes that they influence, and whether each one's result is finite.
  bool outputsAreFinite = true;  // But for masks.
  bool decidesControlFlow = false;
  std::vector<NanOrigin> otherOrigins;  // Such as a mask that Softmax absorbs.
  DType roundedTo = DType::Float32;
  // With RunOptions::roundTo: those that reach a quarter of that type's top, the largest first.
  std::vector<Magnitude> nearLimit;
  int64_t tensorsChecked = 0;
  bool generatedInputs = false;
};

// Finds where the NaN and Inf begin that influence `outputs`, also where these stay finite.
NanReport huntNan(Session& session, const std::vector<TensorRef>& outputs, const Task& task = Task::none());

// The verdict comes first, with the culprit as its subject.
std::vector<Finding> findingsOf(const NanReport& report, const Model& model);

}  // namespace opscope
