#include "engine/cpu/cpu_device.h"

#include <malloc.h>

#include <chrono>
#include <utility>

#include "base/system_limits.h"
#include "engine/cpu/chain_runner.h"
#include "engine/cpu/gemm/product_kernel.h"
#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

Device::Kernel headKernel(const KernelGroup& group) {
  auto head = [primitive = *group.head, count = group.headOperands](std::vector<Tensor>& inputs,
                                                                    Tensor& result) {
    computeInto(primitive, Operands(inputs).first(count), result);
  };
  if (group.chain.steps.empty()) return head;
  return [head = std::move(head), dtype = group.headType, chain = ChainRunner(group.chain)](
             std::vector<Tensor>& inputs, Tensor& result) {
    const HeadResult place(inputs, dtype, result);
    head(inputs, inputs.back());
    chain.run(inputs, result);
  };
}

Device::Kernel copyKernel(const StridedLayout& from) {
  return [from, to = StridedLayout::dense(from.sizes)](std::vector<Tensor>& inputs, Tensor& result) {
    copyElements(elementSize(result.dtype()), inputs[0].data(), from, result.mutableData(), to);
  };
}

class CpuDevice : public Device {
 public:
  std::string name() const override { return "cpu"; }
  int64_t availableBytes() const override { return availableMemory(); }

  Tensor allocate(DType dtype, const Ints& shape) override { return Tensor::uninitialized(dtype, shape); }
  Tensor upload(const Tensor& host) override { return host; }
  Tensor download(const Tensor& buffer) override { return buffer; }

  bool supports(const KernelGroup&) const override { return true; }

  void run(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) override {
    prepare(group)(inputs, result);
  }

  Kernel prepare(KernelGroup group) override {
    if (ProductKernel::takes(group)) return ProductKernel(group);
    if (group.head) return headKernel(group);
    if (group.chain.steps.empty()) return copyKernel(group.chain.reads[0].layout);
    return [chain = ChainRunner(group.chain)](std::vector<Tensor>& inputs, Tensor& result) {
      chain.run(inputs, result);
    };
  }

  std::function<void()> bind(KernelGroup group, std::vector<Tensor> inputs, const std::vector<bool>& isFixed,
                             Tensor result) override {
    if (group.chain.steps.empty() || (group.head && computeType(group.headType) != group.headType))
      return Device::bind(std::move(group), std::move(inputs), isFixed, result);
    const ChainRunner chain(std::exchange(group.chain, {}));
    if (!group.head) return chain.bind(inputs, isFixed, result);
    group.dtype = group.headType;
    const Tensor sums = placeForHead(group.headType, result);
    std::function<void()> head = Device::bind(std::move(group), inputs, isFixed, sums);
    inputs.push_back(sums);
    return [head = std::move(head), tail = chain.bind(inputs, isFixed, result)] {
      head();
      tail();
    };
  }

  bool decodesWeights() const override { return true; }

  Ints packedForm(const KernelGroup& group) const override {
    return ProductKernel::takes(group) ? ProductKernel(group).packedForm() : Ints();
  }

  Tensor pack(const KernelGroup& group, std::span<const Tensor> weights) override {
    return ProductKernel(group).pack(weights);
  }

  void finish() override {}

  std::vector<double> time(const std::function<void(const std::function<void()>&)>& work) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    Clock::time_point start = Clock::now();
    work([&] {
      const Clock::time_point now = Clock::now();
      seconds.push_back(std::chrono::duration<double>(now - start).count());
      start = now;
    });
    return seconds;
  }
};

}  // namespace

const std::shared_ptr<Device>& device() {
  // Never destroyed: freeing what it has cached would only delay the program's end.
  static const auto* const one = [] {
    // A run frees each buffer just before it needs the next. Given back to the system, it would be cleared
    // anew.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    whenMemoryIsShort([] { device()->cache.setBudget(0); });
    return new std::shared_ptr<Device>(std::make_shared<CpuDevice>());
  }();
  return *one;
}

}  // namespace opscope::cpu
