#pragma once

#include <memory>
#include <optional>

#include "engine/cuda/gpu.h"
#include "engine/cuda/kernels/kernel_list.h"
#include "engine/strided_layout.h"

namespace opscope::cuda {

// A Gpu in terms of tensors and kernels. Copies share the Gpu, and so does each buffer.
class Queue {
 public:
  explicit Queue(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}

  Gpu& gpu() const { return *gpu_; }

  Tensor allocate(DType dtype, const Ints& shape) const;
  Tensor filled(DType dtype, const Ints& shape, uint8_t byte) const;
  Tensor upload(const Tensor& host) const;
  Tensor download(const Tensor& buffer) const;

  template <class Kernel>
  void launch(const Kernel& kernel) const {
    launch(Kernels::positionOf<Kernel>(), kernel.grid(), &kernel);
  }

  // `work` launches kernels that lower the counter to the position of a fault. Waits for them.
  std::optional<int64_t> findFault(const std::function<void(Counter*)>& work) const;
  int64_t integerAt(const Tensor& buffer, int64_t index) const;

 private:
  void launch(size_t kernel, const Grid& grid, const void* arguments) const;

  std::shared_ptr<Gpu> gpu_;
};

// Only kernels may follow it.
template <class T = std::byte>
T* addressOf(const Tensor& buffer) {
  return static_cast<T*>(buffer.storage().get());
}

inline int bytesOf(DType dtype) { return static_cast<int>(elementSize(dtype)); }

inline bool isAligned(const void* address, int64_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

// The largest unit that each of the addresses and of the sizes in bytes is a multiple of.
int widestUnit(std::initializer_list<const void*> addresses, const Ints& sizes);

// For at most mostAxes axes.
Walk walkOf(const StridedLayout& layout);

}  // namespace opscope::cuda
