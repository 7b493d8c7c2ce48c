#pragma once

#include "formats/format.h"

namespace opscope {

Format onnxFormat();

}  // namespace opscope
