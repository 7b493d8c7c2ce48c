#pragma once

#include "formats/part_writer.h"

namespace opscope::onnx {

extern const PartWriter partWriter;
void writeRevision(const Revision& revision, ModelFiles& files);

}  // namespace opscope::onnx
