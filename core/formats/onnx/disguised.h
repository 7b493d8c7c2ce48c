#pragma once

#include "formats/part_writer.h"

namespace opscope::onnx {

// A copy of `part`, a file cut from `model`, with only what it needs in order to run.
std::string disguised(std::string part, const Model& model, Disguise& disguise);

}  // namespace opscope::onnx
