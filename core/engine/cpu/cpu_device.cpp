#include "engine/cpu/cpu_device.h"

#include <chrono>
#include <map>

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
Kernel withChain(const KernelGroup& group, std::vector<Tensor> sources, Tensor result,
                 std::function<void(Operands, Tensor&)> head) {
  if (group.chain.steps.empty()) {
    return [sources = std::move(sources), result = std::move(result), head = std::move(head)]() mutable {
      head(sources, result);
    };
  }
  sources.emplace_back();
  return [type = group.headType, chain = ChainRunner(group.chain), sources = std::move(sources),
          result = std::move(result), head = std::move(head)]() mutable {
    sources.back() = placeForHead(type, result);
    head(sources, sources.back());
    chain.run(sources, result);
    sources.back() = {};
  };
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

// Runs the chain on each part of the product as soon as that is complete.
struct FusedGemm {
  void operator()() {
    const Tensor x = widened(sources[0]), weights = isPacked ? sources[1] : widened(sources[1]);
    if (!chain) return product.run(x, weights, isPacked, result);
    sources.back() = placeForHead(x.dtype(), result);
    product.run(x, weights, isPacked, sources.back(), [this] { return chain->rangeRunner(sources, result); });
    sources.back() = {};
  }

  Gemm product;
  bool isPacked;
  std::optional<ChainRunner> chain;
  std::vector<Tensor> sources;
  Tensor result;
};

// oneDNN takes milliseconds to compile a product and cannot run our chains inside it, which only a large
// product repays. Its convolutions along one axis are several times slower than our own.
bool suitsOneDnn(const KernelGroup& group) {
  constexpr double leastFlops = 1e9;
  const auto* matMul = std::get_if<prim::MatMul>(&*group.head);
  const Ints& weights = group.inputs[1].shape;
  const int64_t terms = matMul != nullptr ? weights[weights.size() - (matMul->transposeB ? 1 : 2)]
                                          : product(weights) / weights.back();
  const bool isAlongOneAxis =
      matMul == nullptr && std::count_if(group.shape.begin() + 1, group.shape.end() - 1,
                                         [](int64_t size) { return size > 1; }) < 2;
  return group.headType == DType::Float32 && !isAlongOneAxis &&
         2 * static_cast<double>(product(group.shape)) * static_cast<double>(terms) >= leastFlops;
}

// Lets the iterations of an unrolled loop share their packed weights. It keeps nothing alive.
class PackedWeights {
 public:
  Tensor find(const Tensor& weights, Ints form, const std::function<Tensor()>& pack) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.source.expired(); });
    Entry& entry = entries_[{weights.data(), std::move(form)}];
    if (const std::shared_ptr<void> storage = entry.storage.lock())
      return {entry.dtype, entry.shape, storage};
    Tensor packed = pack();
    entry = {weights.storage(), packed.storage(), packed.dtype(), packed.shape()};
    return packed;
  }

 private:
  struct Entry {
    std::weak_ptr<void> source;
    std::weak_ptr<void> storage;
    DType dtype{};
    Ints shape;
  };

  std::map<std::pair<const void*, Ints>, Entry> entries_;
};

class CpuDevice : public Device {
 public:
  std::string name() const override { return "cpu"; }
  int64_t availableBytes() const override { return availableMemory(); }

  Tensor allocate(DType dtype, const Ints& shape) override { return Tensor::uninitialized(dtype, shape); }
  Tensor upload(const Tensor& host) override { return host; }
  Tensor download(const Tensor& buffer) override { return buffer; }

  bool supports(const KernelGroup&) const override { return true; }

  Kernel bind(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) override {
    if (!group.head && group.chain.steps.empty()) {
      return [from = group.chain.reads[0].layout, x = inputs[0], result]() mutable {
        copyElements(elementSize(x.dtype()), x.data(), from, result.mutableData(),
                     StridedLayout::dense(from.sizes));
      };
    }
    if (!group.head) {
      return [chain = ChainRunner(group.chain), inputs = std::move(inputs), result]() mutable {
        chain.run(inputs, result);
      };
    }
    if (holds<prim::MatMul, prim::Conv>(*group.head) && inputs[0].size() > 0 && inputs[1].size() > 0) {
      return bindProduct(group, std::move(inputs), std::move(result));
    }
    return withChain(group, std::move(inputs), std::move(result),
                     [head = *group.head, count = group.headOperands](Operands sources, Tensor& sums) {
                       computeInto(head, sources.first(count), sums);
                     });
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

 private:
  Kernel bindProduct(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) {
    const DType wide = computeType(group.headType);
    const Ints x = inputs[0].shape(), weights = inputs[1].shape();
    const auto readsWeights = [](const Chain::Read& read) { return read.source == 1; };
    const bool packs = group.inputs[1].constant &&
                       std::none_of(group.chain.reads.begin(), group.chain.reads.end(), readsWeights);
    if (const auto compiled =
            suitsOneDnn(group) ? DnnGemm::find(*group.head, x, weights, group.shape, packs) : nullptr) {
      if (packs)
        inputs[1] = packed_.find(inputs[1], {reinterpret_cast<int64_t>(compiled.get())},
                                 [&] { return compiled->pack(inputs[1]); });
      return withChain(group, std::move(inputs), std::move(result),
                       [compiled, packs](Operands sources, Tensor& sums) {
                         compiled->run(sources[0], packs ? sources[1] : compiled->pack(sources[1]), sums);
                       });
    }
    FusedGemm kernel{
        Gemm(*group.head, wide, x, weights, group.shape), false, {}, std::move(inputs), std::move(result)};
    if (packs) {
      Tensor packed = packed_.find(kernel.sources[1], kernel.product.packedForm(),
                                   [&] { return kernel.product.pack(widened(kernel.sources[1])); });
      kernel.isPacked = packed.valid();
      kernel.sources[1] = packed.valid() ? std::move(packed) : widened(kernel.sources[1]);
    }
    const auto head = static_cast<int>(kernel.sources.size());
    if (wide != group.headType) {
      kernel.chain.emplace(afterRounding(group.chain, head, wide, group.headType, kernel.result.size()));
    } else if (!group.chain.steps.empty()) {
      kernel.chain.emplace(group.chain);
    }
    kernel.sources.emplace_back();
    return kernel;
  }

  PackedWeights packed_;
};

}  // namespace

std::shared_ptr<Device> makeDevice() { return std::make_shared<CpuDevice>(); }

}  // namespace opscope::cpu
