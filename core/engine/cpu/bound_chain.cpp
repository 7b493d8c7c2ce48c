#include <algorithm>

#include "engine/cpu/chain_runner.h"
#include "engine/cpu/kernels.h"

namespace opscope::cpu {

// The whole result is one block, and each value has a buffer of its own, so a call only goes down a list.
std::function<void()> ChainRunner::bind(std::span<const Tensor> sources, const std::vector<bool>& isFixed,
                                        Tensor result) const {
  constexpr int64_t mostElements = 4096;
  const int64_t count = result.size();
  const auto isPlane = [](const Chain::Read& read) { return read.layout.sizes.size() <= 2; };
  if (count > mostElements || !std::ranges::all_of(reads_, isPlane)) {
    return [runner = *this, held = std::vector(sources.begin(), sources.end()), result]() mutable {
      runner.run(held, result);
    };
  }
  struct Gather {
    size_t elementBytes;
    const void* source;
    void* target;
    Plane plane;

    void operator()() const { copyPlane(elementBytes, source, target, plane); }
  };
  struct Call {
    ElementLoop loop;
    std::array<const void*, mostOperands> operands;
    void* target;
  };
  std::vector<Tensor> held(sources.begin(), sources.end());
  const auto newBuffer = [&](DType dtype) {
    return held.emplace_back(Tensor::uninitialized(dtype, {count})).mutableData();
  };
  std::vector<const void*> values;
  std::vector<Gather> gathers;
  for (const auto& [source, dtype, layout] : reads_) {
    const void* first = elements<std::byte>(sources[source]) + layout.offset * elementSize(dtype);
    const int64_t columns = layout.sizes.back();
    if (count == 1 || (columns == count && layout.strides.back() == 1)) {
      values.push_back(first);
      continue;
    }
    const Gather gather{elementSize(dtype),
                        first,
                        newBuffer(dtype),
                        {count / columns, columns, layout.strides[0], layout.strides.back(), columns, 1}};
    source < std::ssize(isFixed) && isFixed[source] ? gather() : gathers.push_back(gather);
    values.push_back(gather.target);
  }
  std::vector<Call> calls;
  for (const Loop& step : steps_) {
    void* target = &step == &steps_.back() ? result.mutableData() : newBuffer(types_[values.size()]);
    Call& call = calls.emplace_back(Call{step.loop, {}, target});
    for (size_t i = 0; i < mostOperands; ++i) call.operands[i] = values[step.operands[i]];
    values.push_back(target);
  }
  held.push_back(std::move(result));
  return [held = std::move(held), gathers = std::move(gathers), calls = std::move(calls), count] {
    for (const Gather& gather : gathers) gather();
    for (const Call& call : calls) call.loop.function(call.loop, call.operands.data(), call.target, count);
  };
}

}  // namespace opscope::cpu
