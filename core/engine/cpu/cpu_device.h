#pragma once

#include "engine/device.h"

namespace opscope::cpu {

std::shared_ptr<Device> makeDevice();

}  // namespace opscope::cpu
