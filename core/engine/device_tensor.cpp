#include "engine/device_tensor.h"

#include <algorithm>

#include "engine/cpu/cpu_device.h"
#include "engine/device.h"

namespace opscope {
namespace {

// A chain over one buffer, to which operands can be added.
struct Pass {
  Pass(const Tensor& buffer, const StridedLayout& walk)
      : group{.dtype = buffer.dtype(), .shape = walk.sizes} {
    addRead(buffer, walk);
  }

  void addRead(const Tensor& buffer, const StridedLayout& walk) {
    group.chain.reads.push_back({static_cast<int>(inputs.size()), buffer.dtype(), walk.merged()});
    group.inputs.push_back({buffer.dtype(), buffer.shape()});
    inputs.push_back(buffer);
  }

  // After the last read. Gives the number of the step's value.
  int addStep(Primitive primitive, std::vector<int> operands, DType dtype) {
    group.chain.steps.push_back({std::move(primitive), std::move(operands), dtype});
    group.dtype = dtype;
    return static_cast<int>(group.chain.reads.size() + group.chain.steps.size()) - 1;
  }

  Tensor run(Device& device) const {
    Tensor result = device.allocate(group.dtype, group.shape);
    if (result.size() > 0) device.run(group, inputs, result);
    return result;
  }

  KernelGroup group;
  std::vector<Tensor> inputs;
};

// (q - zeroPoint) * scale + offset in float64, if the parameters are such and fit the tensor.
std::optional<Pass> dequantization(const DeviceTensor& stored, const Quantization& quantization) {
  if (quantization.scales.empty() || !quantization.codebook.empty() || stored.size() == 0)
    return std::nullopt;
  const Ints& shape = stored.shape();
  const int axis = quantization.axis;
  Pass pass(stored.buffer, StridedLayout::dense(shape));
  const std::vector<double> zeroPoints(quantization.zeroPoints.begin(), quantization.zeroPoints.end());
  for (std::vector<double> list : {zeroPoints, quantization.scales, quantization.offsets}) {
    if (list.empty()) list.push_back(0);
    StridedLayout walk{shape, Ints(shape.size())};
    if (list.size() > 1) {
      if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != std::ssize(list)) return std::nullopt;
      walk.strides[axis] = 1;
    }
    pass.addRead(stored.device->upload(Tensor::of({std::ssize(list)}, list)), walk);
  }
  int value = pass.addStep(prim::Cast{}, {0}, DType::Float64), parameter = 0;
  for (const BinaryKind kind : {BinaryKind::Sub, BinaryKind::Mul, BinaryKind::Add})
    value = pass.addStep(prim::Binary{kind}, {value, ++parameter}, DType::Float64);
  pass.addStep(prim::Cast{}, {value}, DType::Float32);
  return pass;
}

Tensor readStrings(const Tensor& tensor, const StridedLayout& walk) {
  std::vector<std::string> strings(product(walk.sizes));
  const StridedLayout merged = walk.merged();
  for (int64_t i = 0; i < std::ssize(strings); ++i) strings[i] = tensor.strings()[merged.offsetOf(i)];
  return Tensor::fromStrings(walk.sizes, std::move(strings));
}

}  // namespace

DeviceTensor DeviceTensor::onHost(const Tensor& tensor) { return {cpu::device(), tensor}; }

Statistics DeviceTensor::statistics() const { return device->statistics(buffer); }

Ints DeviceTensor::histogram(double lowest, double highest, int bins) const {
  return device->histogram(buffer, lowest, highest, bins);
}

Ints DeviceTensor::largest(size_t count, const Task& task) const {
  return device->largest(buffer, count, task);
}

std::optional<int64_t> DeviceTensor::nonFinite(int64_t start, const Task& task) const {
  return device->nonFinite(buffer, start, task);
}

DeviceTensor DeviceTensor::dequantized(const Quantization& quantization) const {
  const std::optional<Pass> pass = dequantization(*this, quantization);
  if (pass && device->supports(pass->group)) return {device, pass->run(*device)};
  return onHost(dequantize(download(), quantization));
}

Tensor DeviceTensor::read(int64_t first, const Ints& sizes, const Ints& strides) const {
  const StridedLayout walk{sizes, strides, first};
  if (dtype() == DType::String) return readStrings(buffer, walk);
  return device->download(Pass(buffer, walk).run(*device));
}

Tensor DeviceTensor::download() const { return device->download(buffer); }

}  // namespace opscope
