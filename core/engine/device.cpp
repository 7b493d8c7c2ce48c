#include "engine/device.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/cpu/cpu_device.h"

namespace opscope {

std::shared_ptr<Device> openDevice(const std::string& name) {
  if (name == "cpu") return cpu::makeDevice();
  unsupported("the device {} is not available; this build has only 'cpu'", inQuotes(name));
}

}  // namespace opscope
