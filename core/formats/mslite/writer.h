#pragma once

#include "formats/part_writer.h"

namespace opscope::mslite {

extern const PartWriter partWriter;

}  // namespace opscope::mslite
