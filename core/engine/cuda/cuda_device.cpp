#include "engine/cuda/cuda_device.h"

#include <algorithm>

#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {
namespace {

template <class Kind>
concept MovesElements = requires(Queue queue, Kind kind, Operands operands, Tensor result) {
  run(queue, kind, operands, result);
};

template <class Kind>
concept ComputesWide = requires(Kind kind, Wide call) {
  runWide(kind, call);
};

bool canRunHead(const KernelGroup& group) {
  const auto operands = std::span(group.inputs).first(group.headOperands);
  const auto all = [&](auto test) { return std::all_of(operands.begin(), operands.end(), test); };
  const auto hasKernels = [](DType dtype) { return hasArithmetic(dtype) && dtype != DType::UInt64; };
  if (holds<prim::Concat>(*group.head)) return true;
  // The CPU knows what each primitive makes of no elements.
  if (!all([](const KernelGroup::Input& input) {
        return product(input.shape) > 0 && input.shape.size() <= mostAxes;
      }))
    return false;
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (std::is_same_v<Kind, prim::ScatterElements> || std::is_same_v<Kind, prim::ScatterND>) {
          return kind.kind == ScatterKind::Replace;  // The others must combine their updates in order.
        } else if constexpr (ComputesWide<Kind>) {
          return hasKernels(group.headType) &&
                 all([&](const KernelGroup::Input& input) { return hasKernels(input.dtype); });
        } else {
          return MovesElements<Kind>;
        }
      },
      *group.head);
}

Tensor withComputeType(const Queue& queue, const Tensor& buffer) {
  const DType dtype = computeType(buffer.dtype());
  return dtype == buffer.dtype() ? buffer : queue.allocate(dtype, buffer.shape());
}

void runWidened(const Queue& queue, Operands operands, const Tensor& result,
                const std::function<void(const Wide&)>& work) {
  std::vector<Tensor> widened;
  for (const Tensor& operand : operands) {
    widened.push_back(withComputeType(queue, operand));
    if (widened.back().dtype() != operand.dtype()) castInto(queue, operand, widened.back());
  }
  const Tensor wide = withComputeType(queue, result);
  work({queue, widened, wide, result.dtype()});
  if (wide.dtype() != result.dtype()) castInto(queue, wide, result);
}

void runHead(const Queue& queue, const Primitive& head, Operands operands, const Tensor& result) {
  std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (MovesElements<Kind>) {
          run(queue, kind, operands, result);
        } else if constexpr (ComputesWide<Kind>) {
          runWidened(queue, operands, result, [&](const Wide& call) { runWide(kind, call); });
        }
      },
      head);
}

void runGroup(const Queue& queue, const KernelGroup& group, std::vector<Tensor> sources,
              const Tensor& result) {
  if (group.head) {
    // A chain reads each element of the head's result just before it writes that of its own.
    sources.push_back(group.headType == result.dtype() ? result
                                                       : queue.allocate(group.headType, group.shape));
    runHead(queue, *group.head, std::span(sources).first(group.headOperands), sources.back());
  }
  if (!group.head || !group.chain.steps.empty()) runChain(queue, group.chain, sources, result);
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(std::shared_ptr<Gpu> gpu) : queue_(std::move(gpu)) {}

  std::string name() const override { return "cuda"; }
  int64_t availableBytes() const override { return queue_.gpu().availableBytes(); }

  Tensor allocate(DType dtype, const Ints& shape) override { return queue_.allocate(dtype, shape); }
  Tensor upload(const Tensor& host) override { return queue_.upload(host); }
  Tensor download(const Tensor& buffer) override { return queue_.download(buffer); }

  Statistics statistics(const Tensor& buffer) override {
    return canScan(buffer) ? computeStatistics(queue_, buffer) : Device::statistics(buffer);
  }

  Ints histogram(const Tensor& buffer, double lowest, double highest, int bins) override {
    const bool fits = bins > 0 && bins <= mostBins && std::isfinite(lowest) && std::isfinite(highest);
    return fits && canScan(buffer) ? computeHistogram(queue_, buffer, lowest, highest, bins)
                                   : Device::histogram(buffer, lowest, highest, bins);
  }

  Ints largest(const Tensor& buffer, size_t count, const Task& task) override {
    return canScan(buffer) && count > 0 ? findLargest(queue_, buffer, count)
                                        : Device::largest(buffer, count, task);
  }

  std::optional<int64_t> nonFinite(const Tensor& buffer, int64_t start, const Task& task) override {
    return canScan(buffer) ? findNonFinite(queue_, buffer, start) : Device::nonFinite(buffer, start, task);
  }

  bool supports(const KernelGroup& group) const override {
    return (!group.head || canRunHead(group)) && canRun(group.chain);
  }

  void run(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) override {
    std::unique_lock turn(turn_, std::defer_lock);
    if (group.head) turn.lock();
    runGroup(queue_, group, std::move(inputs), result);
  }

  void finish() override { queue_.gpu().finish(); }

  std::vector<double> time(const std::function<void(const std::function<void()>&)>& work) override {
    const std::scoped_lock turn(turn_);
    return queue_.gpu().time(work);
  }

 private:
  static bool canScan(const Tensor& buffer) { return buffer.size() > 0 && hasArithmetic(buffer.dtype()); }

  Queue queue_;
  // Heads share the GPU's library handle and its flag for errors. What a viewer asks for may come alongside.
  std::recursive_mutex turn_;
};

}  // namespace

std::shared_ptr<Device> makeDevice(std::shared_ptr<Gpu> gpu) {
  return std::make_shared<CudaDevice>(std::move(gpu));
}

}  // namespace opscope::cuda
