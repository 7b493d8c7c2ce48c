#pragma once

#include <string>
#include <vector>

namespace opscope::fuzz {

// Inputs for the target keras_config from a recording: the whole model, and each layer as a model of its own.
std::vector<std::string> kerasConfigsOfOneLayer(const std::string& path);

}  // namespace opscope::fuzz
