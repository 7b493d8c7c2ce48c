#pragma once

#include "cli/command.h"

namespace opscope::cli {

Option labelsOption();

// The names of the classes, from the file that --labels gives; none without it.
std::vector<std::string> labelsFrom(const Arguments& arguments);

}  // namespace opscope::cli
