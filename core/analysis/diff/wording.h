#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/finding.h"

// A comparison in words, for the terminal, the window and pictures alike.
namespace opscope {

std::string nameOf(Verdict verdict);  // "close"

// The verdict with a detail for each output; then, if a node is blamed, that of each model and why.
std::vector<Finding> findingsOf(const Comparison& comparison, const Model& a, const Model& b);

std::string moduleOfPair(const TensorPair& pair, const Model& a, const Model& b);
const char* nameOf(Certainty certainty);
std::string percent(double share);

// The model that tells more of where the divergence is in the author's code, and A if they tell as much.
ModelSide originSide(const Divergence& divergence, const Model& a, const Model& b);

}  // namespace opscope
