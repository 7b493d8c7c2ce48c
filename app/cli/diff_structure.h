#pragma once

#include "cli/command.h"
#include "model/model.h"

// `diff --structure`.
namespace opscope::cli {

std::vector<Option> withStructureOptions(std::vector<Option> own);

// Throws on a switch that needs --structure but lacks it.
bool wantsStructure(const Arguments& arguments);

int reportStructure(const Arguments& arguments, const Model& a, const Model& b);  // Gives the exit status.

}  // namespace opscope::cli
