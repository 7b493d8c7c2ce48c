#include "analysis/nan/influence.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "engine/chain.h"
#include "engine/cpu/compute.h"
#include "tensor/convert.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

// Three kinds of so many origins are exact in float32. Any past that count as the last.
constexpr int32_t originsOfAKind = 1 << 22;

// Float32 holds every narrower type, and the class of each double.
Tensor asFloats(const Tensor& tensor) {
  if (tensor.dtype() != DType::Float64) return convert(tensor, DType::Float32);
  std::vector<double> values = tensor.toDoubles();
  for (double& x : values) x = std::isfinite(x) ? std::clamp<double>(x, -FLT_MAX, FLT_MAX) : x;
  return Tensor::fromDoubles(DType::Float32, tensor.shape(), values);
}

// Where `actual` is Inf, what the stand-ins gave, made finite. Not valid() if it has no Inf.
Tensor standInsFor(const Tensor& actual, std::span<const float> floats, const Tensor& onStandIns) {
  if (std::ranges::none_of(floats, [](float x) { return std::isinf(x); })) return {};
  const size_t size = elementSize(actual.dtype());
  Tensor result = Tensor::fromBytes(actual.dtype(), actual.shape(), actual.bytes());
  const double top = highestValue(actual.dtype());
  const Tensor ends = Tensor::fromDoubles(actual.dtype(), {2}, {-top, top});
  const Tensor computed = asFloats(onStandIns.valid() ? onStandIns : actual);
  for (size_t i = 0; i < floats.size(); ++i) {
    if (!std::isinf(floats[i])) continue;
    const bool isFinite = std::isfinite(computed.values<float>()[i]);
    std::memcpy(static_cast<std::byte*>(result.mutableData()) + i * size,
                isFinite ? &onStandIns.bytes()[i * size] : &ends.bytes()[floats[i] > 0 ? size : 0], size);
  }
  return result;
}

class Spread {
 public:
  Spread(Slot slot, const Tensor& result, const Program& program, const std::vector<Tensor>& operands,
         const std::vector<Influence>& influences, const OriginBook& book)
      : slot_(slot),
        result_(result),
        instruction_(program.producer(slot)),
        primitive_(instruction_.primitive),
        operands_(operands),
        influences_(influences),
        book_(book),
        floats_(asFloats(result)),
        values_(floats_.values<float>()) {}

  Influence influence() {
    const bool hasInf =
        std::ranges::any_of(influences_, [](const Influence& one) { return one.standIns.valid(); });
    const Tensor carried = spread(false);
    Tensor marks = Tensor::fromBytes(DType::Float32, result_.shape(), carried.bytes());
    Tensor onStandIns;
    // Runtimes cast Inf to an integer each in their own way.
    if (hasInf && !decidesSizes(primitive_) &&
        !(holds<prim::Cast>(primitive_) && isInteger(result_.dtype()))) {
      onStandIns = runOnStandIns();
      dropAbsorbed(marks.mutableValues<float>(), onStandIns);
    }
    settle(marks.mutableValues<float>());
    if (std::ranges::all_of(marks.values<float>(), [](float mark) { return mark == 0; })) return {};
    return {marks, isFloat(result_.dtype()) ? standInsFor(result_, values_, onStandIns) : Tensor()};
  }

 private:
  Tensor spread(bool withoutInf) const {
    std::vector<Tensor> marks;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Influence& influence = influences_[i];
      marks.push_back(influence.marks);
      if (!withoutInf || !influence.standIns.valid()) continue;
      const Tensor values = asFloats(operands_[i]);
      marks[i] = Tensor::uninitialized(DType::Float32, values.shape());
      std::ranges::transform(values.values<float>(), influence.marks.values<float>(),
                             marks[i].mutableValues<float>().begin(),
                             [](float x, float mark) { return std::isinf(x) ? 0 : mark; });
    }
    return spreadMarks(primitive_, result_.shape(), operands_, std::move(marks));
  }

  Tensor runOnStandIns() const {
    std::vector<Tensor> operands = operands_;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (influences_[i].standIns.valid()) operands[i] = influences_[i].standIns;
    }
    const TensorType type = result_.type();
    return cpu::compute(primitive_, operands, {&type, 1})[0];
  }

  // As Softmax absorbs a mask, or Tanh an overflow.
  void dropAbsorbed(std::span<float> marks, const Tensor& onStandIns) const {
    const Tensor lasting = spread(true), other = asFloats(onStandIns);
    for (size_t i = 0; i < marks.size(); ++i) {
      if (std::abs(values_[i] - other.values<float>()[i]) < FLT_MIN) marks[i] = lasting.values<float>()[i];
    }
  }

  float markOfNew(std::optional<float>& known, size_t index, bool fromMask) const {
    if (!known) known = book_.add({slot_, static_cast<int64_t>(index), values_[index]}, fromMask);
    return *known;
  }

  // Gives new origins their marks, and deals with what has become of masks.
  void settle(std::span<float> marks) const {
    const bool isProduct = familyOf(primitive_) == Family::Product;
    // PyTorch's attention tests for the NaN of a row that is masked throughout, and puts zeros in its place.
    const bool testsForNan =
        holds<prim::Compare>(primitive_) && instruction_.operands[0] == instruction_.operands[1];
    // Ops that take an input's NaN for a missing value ask whether x == x.
    const bool testsForPresence =
        testsForNan && std::get<prim::Compare>(primitive_).kind == CompareKind::Equal;
    std::optional<float> ofNegative, ofOthers, ofMasked;
    float hidden = 0;
    for (size_t i = 0; i < marks.size(); ++i) {
      const float x = values_[i];
      float& mark = marks[i];
      if (mark == 0) {
        if (!std::isfinite(x)) mark = markOfNew(x < 0 ? ofNegative : ofOthers, i, false);
      } else if (Mark::kind(mark) != OriginKind::Mask) {
        const size_t origin = Mark::origin(mark);
        if ((testsForNan && book_.isFromMask(origin)) || (testsForPresence && book_.isInput(origin)))
          mark = 0;
        if (std::isfinite(x)) hidden = std::max(hidden, mark);
      } else if (std::isfinite(x)) {
        mark = 0;
      } else if (isProduct) {
        mark = Mark::of(Mark::origin(mark), OriginKind::Fault);  // Nobody multiplies matrices by a mask.
      } else if (std::isnan(x)) {
        mark = markOfNew(ofMasked, i, true);
      }
    }
    if (hidden > 0) book_.noteHidden(Mark::origin(hidden), slot_);
  }

  Slot slot_;
  const Tensor& result_;
  const Instruction& instruction_;
  const Primitive& primitive_;
  const std::vector<Tensor>& operands_;
  const std::vector<Influence>& influences_;
  const OriginBook& book_;
  Tensor floats_;
  std::span<const float> values_;
};

}  // namespace

float Mark::of(size_t origin, OriginKind kind) {
  return static_cast<float>((static_cast<int32_t>(kind) + 1) * originsOfAKind - 1 -
                            static_cast<int32_t>(std::min<size_t>(origin, originsOfAKind - 2)));
}

size_t Mark::origin(float mark) { return originsOfAKind - 1 - static_cast<int32_t>(mark) % originsOfAKind; }

OriginKind Mark::kind(float mark) {
  return static_cast<OriginKind>(static_cast<int32_t>(mark) / originsOfAKind);
}

Influence influenceOn(Slot slot, const Tensor& result, const Program& program,
                      const std::vector<Tensor>& operands, const std::vector<Influence>& influences,
                      const OriginBook& book) {
  if (!isReal(result.dtype()) || result.size() == 0) return {};
  if (std::ranges::none_of(influences, [](const Influence& one) { return one.marks.valid(); })) {
    const Statistics figures = isFloat(result.dtype()) ? computeStatistics(result) : Statistics();
    if (figures.nan + figures.inf == 0) return {};
  }
  return Spread(slot, result, program, operands, influences, book).influence();
}

}  // namespace opscope
