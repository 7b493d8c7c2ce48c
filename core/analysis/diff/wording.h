#pragma once

#include "analysis/diff/comparison.h"

// A comparison in words, for the terminal, the window and pictures alike.
namespace opscope {

std::string nameOf(Verdict verdict);  // "close"

// "Close: no node is at fault, ...". Further sentences say if the inputs were generated.
std::string describeVerdict(const Comparison& comparison);

// "'y': error 3.1%, within the bound of 10%; as logits, ..."
std::string describeOutput(const OutputReport& output);

// "First divergence" or "Contributes most".
std::string titleOfCulprit(const Comparison& comparison);

std::string describeBlamed(const Model& model, const NodeRef& node);

std::string percent(double share);

}  // namespace opscope
