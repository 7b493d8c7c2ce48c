#pragma once

#include "formats/part_writer.h"

namespace opscope::mslite {

extern const PartWriter partWriter;
void writeRevision(const Revision& revision, ModelFiles& files);

}  // namespace opscope::mslite
