#pragma once

#include "model/model.h"

namespace opscope::fuzz {

// For each node of a .pt2, the JSON of a program that holds only that node and takes its tensors as inputs.
std::vector<std::string> programsOfOneNode(const Model& model);

}  // namespace opscope::fuzz
