#include "engine/cpu/saturation.h"

#include <algorithm>
#include <limits>

#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"

namespace opscope::cpu {
namespace {

// The operands after the first. ElementLoop::given has a bit for each.
enum SaturationOperand : uint8_t { Addend = 1, Lowest, Highest, Subtrahend };

template <class T, class Result>
void saturate(const ElementLoop& loop, const void* const* operands, void* result, int64_t count) {
  const auto scalar = [&]<class Scalar>(SaturationOperand which, Scalar fallback) {
    return (loop.given >> which & 1) != 0 ? *static_cast<const Scalar*>(operands[which]) : fallback;
  };
  const T addend = scalar(Addend, T{0}), lowest = scalar(Lowest, std::numeric_limits<T>::lowest()),
          highest = scalar(Highest, std::numeric_limits<T>::max());
  const Result subtrahend = scalar(Subtrahend, Result{0});
  const int32_t sign = loop.to == DType::Int8 ? 128 : 0;
  const auto* x = static_cast<const T*>(operands[0]);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T bounded =
        math::minimum(math::maximum(math::binary(BinaryKind::Add, x[i], addend), lowest), highest);
    int32_t whole = 0;
    if constexpr (std::is_integral_v<T>) {
      whole = bounded;
    } else {
      whole = truncatedWithoutBranches(bounded);
    }
    const int32_t stored = ((whole & 255) ^ sign) - sign;
    static_cast<Result*>(result)[i] = static_cast<Result>(static_cast<Result>(stored) - subtrahend);
  }
}

template <class T>
ElementLoop::Function saturationTo(DType result) {
  if (result == DType::Int16) return vectorized<saturate<T, int16_t>>();
  return result == DType::Float32 ? vectorized<saturate<T, float>>() : vectorized<saturate<T, uint8_t>>();
}

// Takes steps one after another, for as long as each is the only reader of the one before.
class StepTaker {
 public:
  StepTaker(const Chain& chain, size_t first) : chain_(chain), first_(first), next_(first) {}

  size_t taken() const { return next_ - first_; }
  DType type() const { return chain_.steps[next_ - 1].dtype; }

  // Gives its scalar operand, or -1.
  int takeBinary(BinaryKind kind) {
    const Chain::Link* step = following();
    const auto* binary = step != nullptr ? std::get_if<prim::Binary>(&step->primitive) : nullptr;
    if (binary == nullptr || binary->kind != kind || !isScalar(step->operands[1])) return -1;
    ++next_;
    return step->operands[1];
  }

  bool takeCast(DType to, DType orTo) {
    const Chain::Link* step = following();
    if (step == nullptr || !holds<prim::Cast>(step->primitive) || (step->dtype != to && step->dtype != orTo))
      return false;
    ++next_;
    return true;
  }

 private:
  const Chain::Link* following() const {
    if (next_ == chain_.steps.size()) return nullptr;
    if (next_ == first_) return &chain_.steps[next_];
    const auto before = static_cast<int>(chain_.reads.size() + next_) - 1;
    int64_t readers = 0;
    for (const Chain::Link& step : chain_.steps) readers += std::ranges::count(step.operands, before);
    return readers == 1 && chain_.steps[next_].operands[0] == before ? &chain_.steps[next_] : nullptr;
  }

  bool isScalar(int value) const {
    if (value >= std::ssize(chain_.reads)) return false;
    const StridedLayout& layout = chain_.reads[value].layout;
    return layout.sizes.size() == 1 && layout.strides[0] == 0;
  }

  const Chain& chain_;
  size_t first_, next_;
};

}  // namespace

std::optional<Saturation> findSaturation(const Chain& chain, size_t firstStep) {
  const DType from = chain.steps[firstStep].dtype;
  if (from != DType::Int32 && from != DType::Float32) return std::nullopt;
  StepTaker steps(chain, firstStep);
  Saturation found{.operands = {chain.steps[firstStep].operands[0], steps.takeBinary(BinaryKind::Add),
                                steps.takeBinary(BinaryKind::Max), steps.takeBinary(BinaryKind::Min), -1}};
  if (steps.taken() == 0 || !steps.takeCast(DType::Int8, DType::UInt8)) return std::nullopt;
  found.loop.to = steps.type();
  if (steps.takeCast(DType::Int16, DType::Float32))
    found.operands[Subtrahend] = steps.takeBinary(BinaryKind::Sub);
  found.steps = steps.taken();
  found.loop.function =
      from == DType::Int32 ? saturationTo<int32_t>(steps.type()) : saturationTo<float>(steps.type());
  for (size_t i = 1; i < found.operands.size(); ++i) {
    if (found.operands[i] >= 0) found.loop.given |= 1U << i;
    if (found.operands[i] < 0) found.operands[i] = found.operands[0];
  }
  return found;
}

}  // namespace opscope::cpu
