#pragma once

#include "formats/format.h"

namespace opscope {

Format tfliteFormat();

}  // namespace opscope
