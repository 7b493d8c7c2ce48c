#pragma once

#include "formats/format.h"

namespace opscope {

// The archives of torch.export.save.
Format pt2Format();

}  // namespace opscope
