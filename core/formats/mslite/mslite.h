#pragma once

#include "formats/format.h"

namespace opscope {

// MindSpore Lite's .ms files, of the generations MSL0, MSL1 and MSL2.
Format msliteFormat();

}  // namespace opscope
