#pragma once

#include "analysis/diff/judge.h"
#include "analysis/diff/paired_models.h"

// Puts what the three stages found into the models' terms.
namespace opscope {

struct Evidence {
  const PairedModels& models;
  const Measurements& measurements;
  const Judgement& judgement;
};

// Throws as compareModels does.
Comparison reportOn(const ComparisonRequest& request, const Evidence& evidence, const Task& task);

// The nodes to name and why, but for `pair`. For a verdict that has a culprit or a misshapen output.
// `precision` is the coarsest on the way to the outputs.
Divergence explainDivergence(const Evidence& evidence, Precision precision, const Task& task);

}  // namespace opscope
