#include <algorithm>
#include <map>

#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {
namespace {

bool isNetworkFloat(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

std::optional<FloatStep::Op> floatOpOf(const Primitive& primitive) {
  using enum FloatStep::Op;
  static const std::map<BinaryKind, FloatStep::Op> binary = {{BinaryKind::Add, Add}, {BinaryKind::Sub, Sub},
                                                             {BinaryKind::Mul, Mul}, {BinaryKind::Div, Div},
                                                             {BinaryKind::Min, Min}, {BinaryKind::Max, Max}};
  static const std::map<UnaryKind, FloatStep::Op> unary = {
      {UnaryKind::Neg, Neg},   {UnaryKind::Abs, Abs},         {UnaryKind::Relu, Relu},
      {UnaryKind::Sqrt, Sqrt}, {UnaryKind::Rsqrt, Rsqrt},     {UnaryKind::Reciprocal, Reciprocal},
      {UnaryKind::Exp, Exp},   {UnaryKind::Sigmoid, Sigmoid}, {UnaryKind::Tanh, Tanh},
      {UnaryKind::Erf, Erf}};
  if (const auto* step = std::get_if<prim::Binary>(&primitive);
      step != nullptr && binary.contains(step->kind))
    return binary.at(step->kind);
  if (const auto* step = std::get_if<prim::Unary>(&primitive); step != nullptr && unary.contains(step->kind))
    return unary.at(step->kind);
  return holds<prim::Cast>(primitive) ? std::optional(None) : std::nullopt;
}

// Each method gives false for a chain that the kernel does not take.
class FloatAssembler {
 public:
  FloatAssembler(const Chain& chain, Operands sources)
      : chain_(chain), sources_(sources), lastUse_(chain.reads.size() + chain.steps.size()) {
    for (size_t i = 0; i < chain.steps.size(); ++i) {
      for (const int operand : chain.steps[i].operands) lastUse_[operand] = i;
    }
  }

  bool assemble() {
    for (const Chain::Read& read : chain_.reads) {
      if (!isNetworkFloat(read.dtype) || !addRead(read)) return false;
    }
    for (size_t i = 0; i < chain_.steps.size(); ++i) {
      if (!addLink(i)) return false;
    }
    kernel.steps[kernel.length - 1].roundsTo = DType::Float32;  // Storing rounds.
    return true;
  }

  RunFloatChain kernel{};

 private:
  // Its axes count groups. So do its strides, unless it gives one value for each.
  bool addRead(const Chain::Read& read) {
    constexpr int width = RunFloatChain::width;
    using From = FloatStep::From;
    const StridedLayout& layout = read.layout;
    const size_t rank = layout.sizes.size();
    FloatStep& step = places_.emplace_back(
        FloatStep{.from = From::Scalar,
                  .operandType = read.dtype,
                  .place = static_cast<uint8_t>(axisCount_),
                  .rank = static_cast<uint8_t>(rank),
                  .data = addressOf(sources_[read.source]) + layout.offset * bytesOf(read.dtype)});
    if (std::ranges::count(layout.strides, 0) == std::ssize(layout.strides)) return true;
    step.from = layout.strides.back() == 0 ? From::RowScalars : rank == 1 ? From::Dense : From::Rows;
    const int64_t unit = step.from == From::RowScalars ? 1 : width;
    if ((rank > 1 && layout.sizes.back() % width != 0) || (unit > 1 && layout.strides.back() != 1) ||
        !isAligned(step.data, unit * bytesOf(read.dtype)) || axisCount_ + rank > RunFloatChain::mostReadAxes)
      return false;
    for (size_t axis = 0; axis + 1 < rank; ++axis) {
      if (layout.strides[axis] % unit != 0) return false;
      kernel.axes[axisCount_++] = {layout.sizes[axis], layout.strides[axis] / unit};
    }
    kernel.axes[axisCount_++] = {layout.sizes.back() / width, layout.strides.back()};
    return true;
  }

  bool addStep(FloatStep::Op op, int operand) {
    if (kernel.length == RunFloatChain::mostSteps) return false;
    FloatStep& step = kernel.steps[kernel.length++] = operand == held_ ? FloatStep{} : places_[operand];
    step.op = op;
    return true;
  }

  bool addLink(size_t position) {
    const Chain::Link& link = chain_.steps[position];
    const std::optional<FloatStep::Op> op = floatOpOf(link.primitive);
    if (!op || !isNetworkFloat(link.dtype)) return false;
    const int left = link.operands.front(), right = link.operands.back();
    if (held_ != left && held_ != right) {
      if (!addStep(FloatStep::Op::Take, left)) return false;
      held_ = left;
    }
    if (!addStep(*op, held_ == left ? right : left)) return false;
    FloatStep& step = kernel.steps[kernel.length - 1];
    step.isReversed = held_ != left;
    step.roundsTo = link.dtype;
    held_ = static_cast<int>(places_.size());
    places_.push_back({.from = FloatStep::From::Slot});
    if (lastUse_[held_] <= position + 1) return true;
    auto* slot = std::ranges::find_if(busyUntil_, [&](size_t end) { return end <= position; });
    if (slot == busyUntil_.end()) return false;
    *slot = lastUse_[held_];
    step.keptIn = places_.back().place = static_cast<uint8_t>(slot - busyUntil_.begin());
    kernel.slots = std::max(kernel.slots, step.keptIn + 1);
    return true;
  }

  const Chain& chain_;
  Operands sources_;
  std::vector<size_t> lastUse_;    // By value.
  std::vector<FloatStep> places_;  // Likewise: where a step finds it.
  std::array<size_t, RunFloatChain::mostSlots> busyUntil_{};
  size_t axisCount_ = 0;
  int held_ = -1;  // The value in the accumulator.
};

}  // namespace

int64_t runFloatChain(const Queue& queue, const Chain& chain, Operands sources, const Tensor& result) {
  constexpr int width = RunFloatChain::width;
  FloatAssembler assembler(chain, sources);
  if (!isAligned(result.data(), int64_t{width} * bytesOf(result.dtype())) || !assembler.assemble()) return 0;
  assembler.kernel.groupCount = result.size() / width;
  assembler.kernel.result = addressOf(result);
  assembler.kernel.resultType = result.dtype();
  queue.launch(assembler.kernel);
  return assembler.kernel.groupCount * width;
}

}  // namespace opscope::cuda
