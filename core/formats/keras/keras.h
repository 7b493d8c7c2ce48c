#pragma once

#include "formats/format.h"

namespace opscope {

// Keras: a .keras archive or its unpacked folder, and the older .h5.
Format kerasFormat();

}  // namespace opscope
