#pragma once

#include "engine/device.h"

namespace opscope::cpu {

const std::shared_ptr<Device>& device();

}  // namespace opscope::cpu
