#include "engine/device.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/cpu/cpu_device.h"
#include "engine/cuda/cuda_device.h"
#include "engine/device_tensor.h"

namespace opscope {

Statistics Device::statistics(const Tensor& buffer) { return computeStatistics(download(buffer)); }

Ints Device::histogram(const Tensor& buffer, double lowest, double highest, int bins) {
  return computeHistogram(download(buffer), lowest, highest, bins);
}

Statistics DeviceTensor::statistics() const { return device->statistics(buffer); }

Ints DeviceTensor::histogram(double lowest, double highest, int bins) const {
  return device->histogram(buffer, lowest, highest, bins);
}

Tensor DeviceTensor::download() const { return device->download(buffer); }

std::shared_ptr<Device> openDevice(const std::string& name) {
  if (name == "cpu") return cpu::makeDevice();
  if (name != "cuda") unsupported("there is no device {}; there are 'cpu' and 'cuda'", inQuotes(name));
  return cuda::makeDevice(withContext("the device 'cuda' is not available", [] { return cuda::openGpu(); }));
}

}  // namespace opscope
