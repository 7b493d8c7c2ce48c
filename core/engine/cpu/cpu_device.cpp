#include "engine/cpu/cpu_device.h"

#include <malloc.h>

#include <chrono>

#include "base/system_limits.h"
#include "engine/cpu/chain_runner.h"
#include "engine/cpu/gemm/gemm.h"
#include "engine/cpu/gemm/onednn.h"
#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

// The head's result goes where the chain will put its own, if their elements have one size.
Tensor placeForHead(DType headType, const Tensor& result) {
  if (elementSize(headType) != elementSize(result.dtype()))
    return Tensor::uninitialized(headType, result.shape());
  return {headType, result.shape(), result.storage()};
}

// Computes all of the head, and then the chain.
template <class Head>
void runWithChain(const KernelGroup& group, std::vector<Tensor>& sources, Tensor& result, const Head& head) {
  if (group.chain.steps.empty()) return head(result);
  head(sources.emplace_back(placeForHead(group.headType, result)));
  ChainRunner(group.chain).run(sources, result);
}

// Unfused, a narrow float result would be rounded before the chain reads it.
Chain afterRounding(Chain chain, int source, DType from, DType to, int64_t size) {
  const auto reads = static_cast<int>(chain.reads.size());
  const auto found = std::find_if(chain.reads.begin(), chain.reads.end(),
                                  [&](const Chain::Read& read) { return read.source == source; });
  const auto head = static_cast<int>(found - chain.reads.begin());
  if (chain.steps.empty()) chain.reads.push_back({source, from, StridedLayout::dense({size})});
  chain.reads[head].dtype = from;
  for (Chain::Link& step : chain.steps) {
    for (int& operand : step.operands)
      operand = operand == head ? reads : operand + (operand >= reads ? 1 : 0);
  }
  chain.steps.insert(chain.steps.begin(), {prim::Cast{}, {head}, to});
  return chain;
}

// oneDNN takes milliseconds to compile a product and cannot run our chains inside it, which only a large
// product repays. Its convolutions along one axis are several times slower than our own. Nor can it be
// cancelled, so it gets nothing that would take seconds.
bool suitsOneDnn(const KernelGroup& group) {
  constexpr double leastFlops = 1e9, mostFlops = 5e10;
  const auto* matMul = std::get_if<prim::MatMul>(&*group.head);
  const Ints& weights = group.inputs[1].shape;
  const int64_t terms = matMul != nullptr ? weights[weights.size() - (matMul->transposeB ? 1 : 2)]
                                          : product(weights) / weights.back();
  const bool isAlongOneAxis =
      matMul == nullptr && std::count_if(group.shape.begin() + 1, group.shape.end() - 1,
                                         [](int64_t size) { return size > 1; }) < 2;
  const double flops = 2 * static_cast<double>(product(group.shape)) * static_cast<double>(terms);
  return group.headType == DType::Float32 && !isAlongOneAxis && flops >= leastFlops && flops <= mostFlops;
}

bool isGemm(const KernelGroup& group) {
  return group.head && holds<prim::MatMul, prim::Conv>(*group.head) && product(group.inputs[0].shape) > 0 &&
         product(group.inputs[1].shape) > 0;
}

std::shared_ptr<const DnnGemm> dnnGemmFor(const KernelGroup& group, bool packs) {
  if (!suitsOneDnn(group)) return nullptr;
  return DnnGemm::find(*group.head, group.inputs[0].shape, group.inputs[1].shape, group.shape, packs);
}

Gemm gemmFor(const KernelGroup& group) {
  return {*group.head, computeType(group.headType), group.inputs[0].shape, group.inputs[1].shape,
          group.shape};
}

// Our own loops run the chain on each part of the product as soon as that is complete.
void runGemm(const KernelGroup& group, std::vector<Tensor>& sources, Tensor& result) {
  if (const auto compiled = dnnGemmFor(group, group.isPacked)) {
    return runWithChain(group, sources, result, [&](Tensor& sums) {
      compiled->run(sources[0], group.isPacked ? sources[1] : compiled->pack(sources[1]), sums);
    });
  }
  const Gemm gemm = gemmFor(group);
  const Tensor x = widened(sources[0]), weights = group.isPacked ? sources[1] : widened(sources[1]);
  const bool isPacked = group.isPacked && gemm.packs();
  const DType wide = x.dtype();
  if (wide == group.headType && group.chain.steps.empty()) return gemm.run(x, weights, isPacked, result);
  const auto head = static_cast<int>(sources.size());
  const ChainRunner chain(wide == group.headType
                              ? group.chain
                              : afterRounding(group.chain, head, wide, group.headType, result.size()));
  gemm.run(x, weights, isPacked, sources.emplace_back(placeForHead(wide, result)),
           [&] { return chain.rangeRunner(sources, result); });
}

// The head alone, for groups so small that setting them up would take longer than running them. Else null.
std::function<void()> bindHead(const KernelGroup& group, const std::vector<Tensor>& sources, Tensor sums) {
  std::vector<Tensor> operands(sources.begin(), sources.begin() + static_cast<int64_t>(group.headOperands));
  if (!isGemm(group))
    return [head = *group.head, operands, sums]() mutable { computeInto(head, operands, sums); };
  if (operands[0].dtype() != computeType(group.headType) || operands[1].dtype() != operands[0].dtype() ||
      suitsOneDnn(group))
    return nullptr;
  const auto gemm = std::make_shared<Gemm>(gemmFor(group));
  return [gemm, operands, isPacked = group.isPacked && gemm->packs(), sums]() mutable {
    gemm->run(operands[0], operands[1], isPacked, sums);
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
    if (isGemm(group)) return runGemm(group, inputs, result);
    if (group.head) {
      return runWithChain(group, inputs, result, [&](Tensor& sums) {
        computeInto(*group.head, Operands(inputs).first(group.headOperands), sums);
      });
    }
    if (!group.chain.steps.empty()) return ChainRunner(group.chain).run(inputs, result);
    const StridedLayout& from = group.chain.reads[0].layout;
    copyElements(elementSize(result.dtype()), inputs[0].data(), from, result.mutableData(),
                 StridedLayout::dense(from.sizes));
  }

  std::function<void()> prepare(KernelGroup group, std::vector<Tensor> inputs,
                                const std::vector<bool>& isFixed, Tensor result) override {
    const bool hasChain = !group.chain.steps.empty();
    if (!group.head && hasChain) return ChainRunner(group.chain).bind(inputs, isFixed, result);
    const Tensor sums = group.head && hasChain ? placeForHead(group.headType, result) : result;
    std::function<void()> head = group.head ? bindHead(group, inputs, sums) : nullptr;
    if (!head) return Device::prepare(std::move(group), std::move(inputs), isFixed, result);
    if (!hasChain) return head;
    inputs.push_back(sums);
    return [head = std::move(head), chain = ChainRunner(group.chain).bind(inputs, isFixed, result)] {
      head();
      chain();
    };
  }

  Ints packedForm(const KernelGroup& group) const override {
    const auto readsWeights = [](const Chain::Read& read) { return read.source == 1; };
    if (!isGemm(group) || std::any_of(group.chain.reads.begin(), group.chain.reads.end(), readsWeights))
      return {};
    if (!dnnGemmFor(group, true)) return gemmFor(group).packedForm();
    // oneDNN chooses its order from all that it is told.
    const Fingerprint print = fingerprintOf(*group.head)
                                  .add(group.inputs[0].shape)
                                  .add(group.inputs[1].shape)
                                  .add(group.shape)
                                  .add(ThreadCount::current());
    return {static_cast<int64_t>(print.low), static_cast<int64_t>(print.high)};
  }

  Tensor pack(const KernelGroup& group, const Tensor& weights) override {
    if (const auto compiled = dnnGemmFor(group, true)) return compiled->pack(weights);
    const Gemm gemm = gemmFor(group);
    return gemm.packs() ? gemm.pack(widened(weights)) : widened(weights);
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
