#include "engine/device.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/cpu/cpu_device.h"
#include "engine/cuda/cuda_device.h"
#include "tensor/search.h"

namespace opscope {
namespace {

std::mutex gpuMutex;
std::shared_ptr<Device> gpu;

}  // namespace

Statistics Device::statistics(const Tensor& buffer) { return computeStatistics(download(buffer)); }

Ints Device::histogram(const Tensor& buffer, double lowest, double highest, int bins) {
  return computeHistogram(download(buffer), lowest, highest, bins);
}

Ints Device::largest(const Tensor& buffer, size_t count, const Task& task) {
  return findLargest(download(buffer), count, task);
}

std::optional<int64_t> Device::nonFinite(const Tensor& buffer, int64_t start, const Task& task) {
  return findNonFinite(download(buffer), start, task);
}

Device::Kernel Device::prepare(KernelGroup group) {
  return [this, group = std::move(group)](std::vector<Tensor>& inputs, Tensor& result) {
    run(group, inputs, result);
  };
}

std::function<void()> Device::bind(KernelGroup group, std::vector<Tensor> inputs,
                                   const std::vector<bool>& /*isFixed*/, Tensor result) {
  return [kernel = prepare(std::move(group)), inputs = std::move(inputs),
          result = std::move(result)]() mutable { kernel(inputs, result); };
}

std::shared_ptr<Device> openDevice(const std::string& name) {
  if (name == "cpu") return cpu::device();
  if (name != "cuda") unsupported("there is no device {}; there are 'cpu' and 'cuda'", inQuotes(name));
  const std::scoped_lock lock(gpuMutex);
  if (!gpu)
    gpu = cuda::makeDevice(withContext("the device 'cuda' is not available", [] { return cuda::openGpu(); }));
  return gpu;
}

void closeDevices() {
  const std::scoped_lock lock(gpuMutex);
  gpu.reset();
}

}  // namespace opscope
