#pragma once

#include "formats/format.h"

namespace opscope {

Format safetensorsFormat();

}  // namespace opscope
