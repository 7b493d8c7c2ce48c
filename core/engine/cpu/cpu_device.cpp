#include "engine/cpu/cpu_device.h"

#include <chrono>

#include "base/system_memory.h"
#include "engine/cpu/chain_runner.h"
#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

class CpuDevice : public Device {
 public:
  std::string name() const override { return "cpu"; }
  int64_t availableBytes() const override { return availableMemory(); }

  Tensor allocate(DType dtype, const Ints& shape) override { return Tensor::uninitialized(dtype, shape); }
  Tensor upload(const Tensor& host) override { return host; }
  Tensor download(const Tensor& buffer) override { return buffer; }

  bool supports(const Group&) const override { return true; }

  Kernel bind(const Group& group, std::vector<Tensor> inputs, Tensor result) override {
    if (!group.head && group.chain.steps.empty()) {
      return [from = group.chain.reads[0].layout, x = inputs[0], result]() mutable {
        copyElements(elementSize(x.dtype()), x.data(), from, result.mutableData(), Layout::dense(from.sizes));
      };
    }
    return [group, inputs, result, chain = ChainRunner(group.chain)]() mutable {
      std::vector<Tensor> sources = inputs;
      if (group.head) {
        sources.push_back(
            group.headType == result.dtype() ? result : Tensor::uninitialized(group.headType, group.shape));
        computeInto(*group.head, std::span(inputs).first(group.headOperands), sources.back());
      }
      if (!group.chain.steps.empty()) chain.run(sources, result);
    };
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

std::shared_ptr<Device> makeDevice() { return std::make_shared<CpuDevice>(); }

}  // namespace opscope::cpu
