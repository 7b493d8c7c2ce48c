#pragma once

#include "analysis/diff/comparison.h"
#include "cli/output.h"

namespace opscope::cli {

Json comparisonAsJson(const Comparison& comparison, const Model& a, const Model& b);
// Without `everyPair`, only the pairs that matter most.
void printComparison(const Comparison& comparison, const Model& a, const Model& b, bool everyPair);

}  // namespace opscope::cli
