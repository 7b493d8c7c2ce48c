#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/finding.h"
#include "analysis/weights/selection.h"

// `diff` where a model has no graph: stored tensors are paired by name, and nothing is run.
namespace opscope {

struct WeightChange {
  // A retyped tensor has equal values in another type.
  enum class Kind : uint8_t { Equal, Retyped, Rounded, Changed, Reshaped };

  Kind kind = Kind::Equal;
  DType roundedTo = DType::Unknown;
  std::string text;                         // "rounded to bfloat16"
  const BlockCodec* quantizedTo = nullptr;  // Stands in for `roundedTo` where that is a type of blocks.
};

struct WeightComparison {
  // Its pairs are ranked: those past their tolerance first, then by their error. Its first divergence has no
  // nodes; it is about the first pair, or else the first tensor without a partner.
  Comparison comparison;
  std::vector<WeightChange> changes;  // By pair.
  int64_t uncompared = 0;  // Pairs that could not be read, or that hold only NaN. The notes say why.
  std::string refusal;     // Why there is no verdict, if there is none.
};

// Throws if no names pair.
WeightComparison compareWeights(const Model& a, const Model& b, const TensorChoice& choice,
                                const Policy& policy, const Task& task = Task::none());

// A weight's real values, as they are compared.
Tensor comparedValues(const Model& model, const TensorRef& tensor);

// The verdict, then the tensor that differs most.
std::vector<Finding> findingsOf(const WeightComparison& weights, const Model& a, const Model& b);

}  // namespace opscope
