#include "runner/generating/mask_effect.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

constexpr double noNumber = NAN;

double applyUnary(UnaryKind kind, double x) {
  switch (kind) {
    case UnaryKind::Not: return x == 0 ? 1 : 0;
    case UnaryKind::Neg: return -x;
    case UnaryKind::Abs: return std::abs(x);
    case UnaryKind::Log: return std::log(x);
    default: return noNumber;
  }
}

// An operand that is not known is taken to change nothing: it is the scores, or another mask.
double applyBinary(BinaryKind kind, std::optional<double> a, std::optional<double> b) {
  switch (kind) {
    case BinaryKind::Add: return a.value_or(0) + b.value_or(0);
    case BinaryKind::Sub: return a.value_or(0) - b.value_or(0);
    case BinaryKind::Mul:
    case BinaryKind::And: return a.value_or(1) * b.value_or(1);
    case BinaryKind::Div: return a.value_or(1) / b.value_or(1);
    case BinaryKind::Min: return std::min(a.value_or(HUGE_VAL), b.value_or(HUGE_VAL));
    case BinaryKind::Max:
    case BinaryKind::Or: return std::max(a.value_or(-HUGE_VAL), b.value_or(-HUGE_VAL));
    default: return noNumber;
  }
}

bool applyComparison(CompareKind kind, double a, double b) {
  switch (kind) {
    case CompareKind::Equal: return a == b;
    case CompareKind::NotEqual: return a != b;
    case CompareKind::Less: return a < b;
    case CompareKind::LessEqual: return a <= b;
    case CompareKind::Greater: return a > b;
    default: return a >= b;
  }
}

class MaskWalk {
 public:
  explicit MaskWalk(ShapeTrace& trace) : trace_(trace) {}

  MaskEffect from(const Readers& readers, Slot input) {
    constexpr int mostSteps = 512;
    reached_[input] = {{0, 1}};
    std::set<int32_t> pending(readers[input].begin(), readers[input].end());
    for (int step = 0; step < mostSteps && !pending.empty(); ++step) {
      const Instruction& instruction =
          trace_.program().instructions[pending.extract(pending.begin()).value()];
      const auto* unary = std::get_if<prim::Unary>(&instruction.primitive);
      if (holds<prim::Softmax>(instruction.primitive) ||
          (unary != nullptr && unary->kind == UnaryKind::Exp)) {
        const MaskEffect effect = effectOn(reached_.at(instruction.operands[0]));
        if (effect != MaskEffect::None) return effect;
        continue;
      }
      const Outcome outcome{{apply(instruction, 0), apply(instruction, 1)}, meetsScores(instruction)};
      const auto [ofZeros, ofOnes] = outcome.values;
      if (std::isnan(ofZeros) || std::isnan(ofOnes) || ofZeros == ofOnes) continue;
      reached_[instruction.results[0]] = outcome;
      pending.insert(readers[instruction.results[0]].begin(), readers[instruction.results[0]].end());
    }
    return MaskEffect::None;
  }

 private:
  struct Outcome {
    std::array<double, 2> values;  // For an input of zeros, and for one of ones.
    bool hasScores = false;
  };

  static MaskEffect effectOn(const Outcome& outcome) {
    constexpr double penalty = -1000;
    const auto [ofZeros, ofOnes] = outcome.values;
    if (!outcome.hasScores) return MaskEffect::None;
    if ((ofZeros <= penalty) != (ofOnes <= penalty))
      return ofZeros <= penalty ? MaskEffect::OnesKeep : MaskEffect::ZerosKeep;
    return ofZeros == 0 && ofOnes == 1 ? MaskEffect::Added : MaskEffect::None;
  }

  std::optional<double> valueAt(Slot slot, int input) {
    const auto found = reached_.find(slot);
    return found != reached_.end() ? found->second.values[input] : trace_.uniformValue(slot);
  }

  bool meetsScores(const Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, [&](Slot slot) {
      if (reached_.contains(slot)) return reached_.at(slot).hasScores;
      return isFloat(trace_.program().type(slot).dtype) && !trace_.uniformValue(slot);
    });
  }

  double apply(const Instruction& instruction, int input) {
    const Primitive& primitive = instruction.primitive;
    const std::vector<Slot>& operands = instruction.operands;
    const auto operand = [&](size_t index) { return valueAt(operands[index], input); };
    const Slot ours = *std::ranges::find_if(operands, [&](Slot slot) { return reached_.contains(slot); });
    const double value = reached_.at(ours).values[input];
    if (passesOn(instruction, ours)) {
      const bool isFlag = trace_.program().type(instruction.results[0]).dtype == DType::Bool;
      return isFlag && value != 0 ? 1 : value;
    }
    if (const auto* unary = std::get_if<prim::Unary>(&primitive)) return applyUnary(unary->kind, value);
    if (const auto* binary = std::get_if<prim::Binary>(&primitive))
      return applyBinary(binary->kind, operand(0), operand(1));
    if (const auto* comparison = std::get_if<prim::Compare>(&primitive)) {
      const std::optional<double> a = operand(0);
      const std::optional<double> b = operand(1);
      return !a || !b ? noNumber : applyComparison(comparison->kind, *a, *b) ? 1 : 0;
    }
    if (!holds<prim::Select>(primitive)) return noNumber;
    const std::optional<double> condition = operand(0);
    return condition ? operand(*condition != 0 ? 1 : 2).value_or(0) : value;
  }

  ShapeTrace& trace_;
  std::map<Slot, Outcome> reached_;
};

}  // namespace

MaskEffect maskEffectOf(ShapeTrace& trace, const Readers& readers, Slot input) {
  return MaskWalk(trace).from(readers, input);
}

}  // namespace opscope
