#pragma once

#include "analysis/diff/policy.h"
#include "analysis/weights/selection.h"
#include "cli/output.h"

// What the commands do with weights that have no graph.
namespace opscope::cli {

// What --node chooses. Throws for an option that only a run could follow.
TensorChoice tensorChoiceFrom(const Arguments& arguments);

// Whether `info` lists its tensors: the file holds no graph, though one may have been rebuilt.
bool listsTensors(const Model& model);

Option statisticsOption();
bool wantsStatistics(const Arguments& arguments, const Model& model);  // Throws unless it `listsTensors`.

// For `info`. These give false if statistics were asked for, and a tensor could not be read.
bool addTensorsToJson(const Model& model, bool withStatistics, Json& json);
bool printTensorTree(const Model& model, bool withStatistics);

int reportWeightComparison(const Arguments& arguments, const Model& a, const Model& b, const Policy& policy);

}  // namespace opscope::cli
