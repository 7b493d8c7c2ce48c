#pragma once

#include "formats/format.h"

namespace opscope {

Format ggufFormat();

}  // namespace opscope
