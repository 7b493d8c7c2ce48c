#pragma once

#include "formats/format.h"

namespace opscope {

Format torchSaveFormat();

}  // namespace opscope
