#include "engine/cuda/dispatch/queue.h"

#include "base/error.h"
#include "base/text.h"

namespace opscope::cuda {

Tensor Queue::allocate(DType dtype, const Ints& shape) const {
  const size_t bytes = checkedByteSize(dtype, shape);
  void* memory = gpu_->allocate(std::max<size_t>(bytes, 1));
  if (memory == nullptr) {
    overLimit("the GPU is out of memory: the tensor {}{} needs {}, and {} is free", dtypeName(dtype),
              toString(shape), formatBytes(static_cast<double>(bytes)),
              formatBytes(static_cast<double>(gpu_->availableBytes())));
  }
  return {dtype, shape, std::shared_ptr<void>(memory, [gpu = gpu_](void* freed) { gpu->release(freed); })};
}

Tensor Queue::filled(DType dtype, const Ints& shape, uint8_t byte) const {
  Tensor buffer = allocate(dtype, shape);
  gpu_->fill(buffer.mutableData(), byte, buffer.byteSize());
  return buffer;
}

Tensor Queue::upload(const Tensor& host) const {
  Tensor buffer = allocate(host.dtype(), host.shape());
  if (host.size() > 0) gpu_->upload(buffer.mutableData(), host.data(), host.byteSize());
  return buffer;
}

Tensor Queue::download(const Tensor& buffer) const {
  Tensor host = Tensor::uninitialized(buffer.dtype(), buffer.shape());
  if (host.size() > 0) gpu_->download(host.mutableData(), buffer.data(), host.byteSize());
  return host;
}

void Queue::launch(size_t kernel, const Grid& grid, const void* arguments) const {
  if (grid.blocks > INT32_MAX) overLimit("a kernel needs {} blocks; the limit is {}", grid.blocks, INT32_MAX);
  if (grid.blocks > 0) gpu_->launch(kernel, grid, arguments);
}

std::optional<int64_t> Queue::findFault(const std::function<void(Counter*)>& work) const {
  const Tensor counter = filled(DType::Int64, {}, 0xff);
  work(addressOf<Counter>(counter));
  const int64_t position = integerAt(counter, 0);
  return position < 0 ? std::nullopt : std::optional(position);
}

int64_t Queue::integerAt(const Tensor& buffer, int64_t index) const {
  int64_t value = 0;
  gpu_->download(&value, addressOf<int64_t>(buffer) + index, sizeof value);
  return value;
}

int widestUnit(std::initializer_list<const void*> addresses, const Ints& sizes) {
  uint64_t bits = packBytes;
  for (const void* address : addresses) bits |= reinterpret_cast<uintptr_t>(address);
  for (const int64_t size : sizes) bits |= size;
  return static_cast<int>(bits & -bits);
}

Walk walkOf(const StridedLayout& layout) {
  Walk walk{.rank = std::max<int>(static_cast<int>(layout.sizes.size()), 1)};
  for (size_t i = 0; i < layout.sizes.size(); ++i) walk.axes.at(i) = {layout.sizes[i], layout.strides[i]};
  return walk;
}

}  // namespace opscope::cuda
