#pragma once

#include "formats/format.h"

namespace opscope {

Format tensorflowFormat();

}  // namespace opscope
