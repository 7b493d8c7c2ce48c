#pragma once

#include "formats/part_writer.h"

namespace opscope::tflite {

extern const PartWriter partWriter;
void writeRevision(const Revision& revision, ModelFiles& files);

}  // namespace opscope::tflite
