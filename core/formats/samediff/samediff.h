#pragma once

#include "formats/format.h"

namespace opscope {

Format samediffFormat();

}  // namespace opscope
