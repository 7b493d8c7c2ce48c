#include "analysis/nan/origin_tracker.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/masks.h"
#include "analysis/sources/ordered_tensor.h"
#include "analysis/tensor_stream.h"
#include "engine/chain.h"
#include "engine/cpu/compute.h"
#include "engine/device.h"
#include "tensor/statistics.h"

namespace opscope {

OriginTracker::OriginTracker(const Program& program, SlotWalk& walk, Device& device)
    : program_(program), walk_(walk), device_(device) {}

Tensor OriginTracker::valuesOf(Slot piece) {
  const StoredResult& stored = walk_.value(piece);
  return OrderedTensor{device_.download(stored.buffer), stored.order}.inRowMajor();
}

std::vector<Slot> OriginTracker::slotsOf(Slot piece) const {
  std::vector<Slot> slots;
  nearestAncestors(
      program_, piece, [&](Slot slot) { return values_.contains(slot); }, &slots);
  std::ranges::sort(slots);
  return slots;
}

std::vector<Tensor> OriginTracker::operandsOf(Slot slot) const {
  std::vector<Tensor> operands;
  for (const Slot operand : program_.producer(slot).operands) operands.push_back(values_.at(operand));
  return operands;
}

// The elements that it was computed from, one for each tensor that the piece starts from.
std::vector<Element> OriginTracker::causesOf(const Element& element) const {
  constexpr size_t mostCauses = 6;
  constexpr int mostSteps = 64;
  const std::vector<Slot>& starts = walk_.startsOf(piece_);
  std::vector<Element> causes;
  std::deque<Element> pending = {element};
  for (int step = 0; step < mostSteps && !pending.empty(); ++step, pending.pop_front()) {
    for (const Element& before :
         contributorsTo(pending.front(), program_, operandsOf(pending.front().slot))) {
      if (std::ranges::count(starts, before.slot) == 0) {
        pending.push_back(before);
      } else if (causes.size() < mostCauses && std::ranges::count(causes, before.slot, &Element::slot) == 0) {
        causes.push_back(before);
      }
    }
  }
  return causes;
}

// A -Inf is a mask if a mask overflowed, as the sum of two does, or if it is the logarithm of ones and zeros.
bool OriginTracker::isMadeOfMasks(const Element& example) const {
  const Instruction& instruction = program_.producer(example.slot);
  if (const auto* unary = std::get_if<prim::Unary>(&instruction.primitive);
      unary != nullptr && unary->kind == UnaryKind::Log) {
    const std::vector<double> operand = values_.at(instruction.operands[0]).toDoubles();
    return std::ranges::count(operand, 1.0) > 0 &&
           std::ranges::all_of(operand, [](double x) { return x == 0 || x == 1; });
  }
  // Masked scores may be scaled, but data times one huge number overflows by mistake.
  const std::vector<Element> causes = causesOf(example);
  const auto isMask = [](const Element& cause) { return isMaskValue(cause.value); };
  const auto isScaled = [&](Slot slot) {
    const auto* binary = std::get_if<prim::Binary>(&program_.producer(slot).primitive);
    return holds<prim::MatMul, prim::Conv>(program_.producer(slot).primitive) ||
           (binary != nullptr && binary->kind != BinaryKind::Add && binary->kind != BinaryKind::Sub);
  };
  const std::vector<Slot>& starts = walk_.startsOf(piece_);
  const bool onlyAdds = std::ranges::none_of(values_, [&](const auto& entry) {
    return std::ranges::count(starts, entry.first) == 0 && isScaled(entry.first);
  });
  return std::ranges::any_of(causes, [&](const Element& cause) {
    return isMask(cause) && (onlyAdds || (isBottomValue(cause.value) && values_.at(cause.slot).size() > 1));
  });
}

float OriginTracker::addOrigin(const Element& example, bool fromMask) {
  const Instruction& instruction = program_.producer(example.slot);
  TrackedOrigin& origin = origins.emplace_back(TrackedOrigin{.piece = piece_, .fromMask = fromMask});
  if (holds<prim::Cast>(instruction.primitive)) {
    const Statistics before = computeStatistics(values_.at(instruction.operands[0]));
    origin.unrounded = std::max(-before.min, before.max);
    origin.narrowType = program_.type(example.slot).dtype;
  }
  OriginKind kind = OriginKind::Fault;
  if (std::isinf(example.value) && (isStored_ || instruction.operands.empty())) {
    // A rule writes Inf of either sign as padding or as a bound.
    const bool hasNan = computeStatistics(values_.at(example.slot)).nan > 0;
    kind = example.value < 0 || (!isStored_ && !hasNan) ? OriginKind::Mask
           : hasNan                                     ? OriginKind::Fault
                                                        : OriginKind::StoredInf;
  } else if (example.value < 0 && isMadeOfMasks(example)) {
    kind = OriginKind::Mask;
  }
  return Mark::of(origins.size() - 1, kind);
}

void OriginTracker::describeOrigins(size_t first, const Influence& influence) {
  const Tensor& result = values_.at(piece_);
  const std::span<const float> marks = influence.marks.values<float>();
  for (int64_t i = 0; i < std::ssize(marks); ++i) {
    if (marks[i] == 0 || Mark::origin(marks[i]) < first) continue;
    TrackedOrigin& origin = origins[Mark::origin(marks[i])];
    origin.leavesPiece = true;
    const double value = result.at(i);
    if (!std::isfinite(value) && (!origin.example || isMoreSuspect(value, origin.example->value)))
      origin.example = {piece_, i, value};
  }
  for (size_t i = first; i < origins.size() && !isStored_; ++i) {
    if (origins[i].example) origins[i].causes = causesOf(*origins[i].example);
  }
}

void OriginTracker::follow(Slot piece, bool holdsNonFinite, bool isStored) {
  const std::vector<Slot>& starts = walk_.startsOf(piece);
  if (!holdsNonFinite &&
      std::ranges::none_of(starts, [&](Slot start) { return influences_.contains(start); }))
    return;
  piece_ = piece;
  isStored_ = isStored;
  std::map<Slot, Influence> inner;
  for (const Slot start : starts) {
    values_[start] = valuesOf(start);
    if (influences_.contains(start)) inner[start] = influences_.at(start);
  }
  const OriginBook book{
      [this](const Element& example, bool fromMask) { return addOrigin(example, fromMask); },
      [this](size_t origin) { return origins[origin].fromMask; },
      [this](size_t origin) {
        return std::holds_alternative<prim::Input>(program_.producer(origins[origin].piece).primitive);
      },
      [this](size_t origin, Slot slot) {
        if (origins[origin].hiddenAt < 0) origins[origin].hiddenAt = slot;
      }};
  const size_t firstOrigin = origins.size();
  for (const Slot slot : slotsOf(piece)) {
    const Instruction& instruction = program_.producer(slot);
    if (holds<prim::Loop>(instruction.primitive)) throw NonFiniteInLoop();
    const std::vector<Tensor> operands = operandsOf(slot);
    const auto position = std::ranges::find(instruction.results, slot) - instruction.results.begin();
    values_[slot] = slot == piece
                        ? valuesOf(piece)
                        : cpu::compute(instruction.primitive, operands, {&program_.type(slot), 1})[position];
    std::vector<Influence> influences;
    for (const Slot operand : instruction.operands) influences.push_back(inner[operand]);
    inner[slot] = influenceOn(slot, values_[slot], program_, operands, influences, book);
  }
  if (const Influence& influence = inner[piece]; influence.marks.valid()) {
    influences_[piece] = influence;
    if (origins.size() > firstOrigin) describeOrigins(firstOrigin, influence);
  }
  values_.clear();
}

float OriginTracker::worstMark(Slot piece) {
  if (!influences_.contains(piece)) return 0;
  const std::span<const float> marks = influences_.at(piece).marks.values<float>();
  if (const float worst = std::ranges::max(marks); Mark::kind(worst) != OriginKind::Mask) return worst;
  const Tensor values = valuesOf(piece);
  for (int64_t i = 0; i < values.size(); ++i) {
    if (marks[i] > 0 && values.at(i) > 0) return marks[i];  // A mask whose sign has been turned is none.
  }
  return 0;
}

}  // namespace opscope
