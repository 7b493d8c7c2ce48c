#include <stdexcept>

#include "analysis/weights/non_finite.h"
#include "analysis/weights/tensor_diagram.h"
#include "analysis/weights/weight_comparison.h"
#include "fuzz/targets/targets.h"

namespace opscope::fuzz {

void exerciseWeightFile(const ModelPtr& model, Refusals& refusals) {
  constexpr double mostElements = 1 << 20;
  for (const Problem& problem : model->problems) refusals.add(problem.text);
  double elements = 0;
  const bool isDrawn = refusals.attempt([&] {
    buildTensorDiagram(model, {});
    for (const ValueInfo& value : model->graphs[0].values)
      elements += static_cast<double>(value.weight->size());
  });
  if (!isDrawn || elements > mostElements) return;
  refusals.attempt(
      [&] { findingsOf(findNonFiniteWeights(*model, chosenTensors(*model, {}), DType::Float16), *model); });
  refusals.attempt([&] {
    const WeightComparison weights = compareWeights(*model, *model, {}, {});
    findingsOf(weights, *model, *model);
    if (weights.comparison.verdict != Verdict::Same) throw std::logic_error("a file differs from itself");
  });
}

}  // namespace opscope::fuzz
