#pragma once

#include "formats/format.h"

namespace opscope {

// MindSpore's .mindir files, as the framework exports them and as MindSpore Lite's converter writes them.
Format mindirFormat();

}  // namespace opscope
