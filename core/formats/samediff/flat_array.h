#pragma once

#include "formats/flatbuffer/flat_table.h"
#include "tensor/weight.h"

namespace opscope::samediff {

Weight readArray(FlatTable array);

}  // namespace opscope::samediff
