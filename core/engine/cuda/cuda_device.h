#pragma once

#include "engine/device.h"

namespace opscope::cuda {

class Gpu;

// Loads the plugin and opens the first GPU. Throws, saying what is missing.
std::shared_ptr<Gpu> openGpu();
std::shared_ptr<Gpu> openGpu(const std::string& pluginPath);

std::shared_ptr<Device> makeDevice(std::shared_ptr<Gpu> gpu);

}  // namespace opscope::cuda
