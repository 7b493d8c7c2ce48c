#pragma once

#include "formats/part_writer.h"

namespace opscope::tflite {

extern const PartWriter partWriter;

}  // namespace opscope::tflite
