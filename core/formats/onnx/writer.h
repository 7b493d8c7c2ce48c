#pragma once

#include "formats/part_writer.h"

namespace opscope::onnx {

extern const PartWriter partWriter;

}  // namespace opscope::onnx
