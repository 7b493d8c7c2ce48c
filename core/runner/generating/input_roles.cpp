#include "runner/generating/input_roles.h"

#include <algorithm>

#include "runner/generating/index_uses.h"
#include "runner/generating/mask_effect.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

using RoleKind = InputRole::Kind;

struct Candidate {
  ValueId value;
  std::string name;
  TensorType type;
  Slot slot;
  IndexUses uses;
  std::set<Slot> sums;  // The additions that its embeddings go into.

  int64_t length() const { return type.shape->empty() ? 1 : type.shape->back().value(); }
};

class RoleJudge {
 public:
  RoleJudge(const Model& model, const RunOptions& options, const DimSizes& sizes, const Task& task)
      : trace_(model, options, inputTypes(model.graphs[options.root], sizes), task),
        program_(trace_.program()),
        readers_(readersIn(program_)) {
    const Graph& graph = model.graphs[options.root];
    for (const auto& [value, declared] : inputTypes(graph)) {
      const Slot slot = trace_.slotOf(value);
      if (slot < 0 || graph.values[value].weight) continue;
      const TensorType& type = program_.type(slot);
      if (!type.isConcrete() || !isReal(type.dtype)) continue;
      if (isFloat(type.dtype) || !graph.values[value].quantization.empty()) realInputs_.insert(slot);
      if (!graph.values[value].quantization.empty()) continue;
      Candidate& input = inputs_.emplace_back(
          Candidate{value, graph.valueName(value), type, slot, indexUsesOf(trace_, readers_, slot)});
      for (const IndexUses::Lookup& lookup : input.uses.lookups) addSums(lookup.result, input.sums);
      for (const Slot sum : input.sums)
        largestTable_[sum] = std::max(largestTable_[sum], input.uses.limit.value_or(0));
      namesPositions_ = namesPositions_ || (input.uses.limit && mentions(input.name, {"pos"}));
      if (!input.uses.lookups.empty()) sequenceLength_ = std::max(sequenceLength_, input.length());
    }
  }

  std::map<ValueId, InputRole> judge() {
    std::map<ValueId, InputRole> roles;
    int64_t maskLength = 0;
    for (const Candidate& input : inputs_) {
      const InputRole role = roleOf(input);
      if (role.kind == RoleKind::Mask) maskLength = std::max(maskLength, input.length());
      if (role.kind != RoleKind::Data) roles[input.value] = role;
    }
    for (const Candidate& input : inputs_) {
      const auto role = roles.find(input.value);
      if (role == roles.end() || role->second.kind != RoleKind::Positions) continue;
      const int64_t cached = cachedBefore(input.length()).value_or(maskLength - input.length());
      role->second.value = std::max<int64_t>(std::min(cached, role->second.limit - input.length()), 0);
    }
    return roles;
  }

 private:
  InputRole roleOf(const Candidate& input) {
    const IndexUses& uses = input.uses;
    const DType dtype = input.type.dtype;
    if (dtype != DType::Bool) {
      // A narrow type cannot hold every index.
      const double mostHeld =
          isFloat(dtype) ? (elementSize(dtype) < 4 ? 256 : 0x1p24) : highestValue(dtype) + 1;
      const auto limit = static_cast<int64_t>(
          std::min({mostHeld, 0x1p52, static_cast<double>(uses.limit.value_or(INT64_MAX))}));
      if (holdsPositions(input)) return {RoleKind::Positions, 0, limit};
      if (uses.limit) return {RoleKind::Ids, 0, limit};
      if (uses.span) return {RoleKind::Lengths, std::min(*uses.span, limit - 1)};
    }
    const MaskEffect effect = maskEffectOf(trace_, readers_, input.slot);
    const bool isCalledMask = mentions(input.name, {"mask"});
    if (effect == MaskEffect::ZerosKeep || (effect == MaskEffect::Added && isCalledMask))
      return {RoleKind::Mask, 0};
    if (effect == MaskEffect::OnesKeep || uses.sumIsLength || (isCalledMask && !isFloat(dtype)))
      return {RoleKind::Mask, 1};
    if (isInteger(dtype) && sequenceLength_ > 0 && input.type.shape->size() <= 1 &&
        mentions(input.name, {"len"}))
      return {RoleKind::Lengths, sequenceLength_};
    return {};
  }

  bool holdsPositions(const Candidate& input) const {
    const IndexUses& uses = input.uses;
    if (uses.givesAngles || uses.placesUpdates) return true;
    if (!uses.limit && !uses.span)
      return isInteger(input.type.dtype) && mentions(input.name, {"position"}) &&
             !mentions(input.name, {"mask"});
    if (mentions(input.name, {"pos"})) return true;
    if (!uses.limit) return input.type.shape->size() > 1 && input.length() > 1;
    if (namesPositions_ || mentions(input.name, {"input_ids", "token", "type", "segment"})) return false;
    // A rotary embedding's tables of sines and cosines.
    if (uses.lookups.size() > 1 && uses.lookups[0].table != uses.lookups[1].table &&
        program_.type(uses.lookups[0].table) == program_.type(uses.lookups[1].table) && input.sums.empty())
      return true;
    // Of the tables whose rows are added up, the largest is the vocabulary, and a tiny one tells segments
    // apart.
    constexpr int64_t mostSegments = 16;
    return *uses.limit > mostSegments && *uses.limit >= input.length() &&
           std::ranges::any_of(input.sums, [&](Slot sum) { return largestTable_.at(sum) > *uses.limit; });
  }

  void addSums(Slot embedding, std::set<Slot>& sums) {
    constexpr size_t mostSteps = 16;
    std::vector<Slot> pending = {embedding};
    for (size_t next = 0; next < std::min(pending.size(), mostSteps); ++next) {
      for (const int32_t reader : readers_[pending[next]]) {
        const Instruction& instruction = program_.instructions[reader];
        const auto* binary = std::get_if<prim::Binary>(&instruction.primitive);
        const bool adds = binary != nullptr && binary->kind == BinaryKind::Add;
        const bool scales = binary != nullptr && (trace_.uniformValue(instruction.operands[0]) ||
                                                  trace_.uniformValue(instruction.operands[1]));
        if (adds) sums.insert(instruction.results[0]);
        if (adds || scales || passesOn(instruction, pending[next])) pending.push_back(instruction.results[0]);
      }
    }
  }

  // The length of an input to which so many new steps are appended.
  std::optional<int64_t> cachedBefore(int64_t steps) const {
    for (const Instruction& instruction : program_.instructions) {
      const auto* concat = std::get_if<prim::Concat>(&instruction.primitive);
      if (concat == nullptr || instruction.operands.size() != 2) continue;
      const auto lengthOf = [&](int part) {
        return (*program_.type(instruction.operands[part]).shape)[concat->axis];
      };
      if (!lengthOf(1).is(steps) || !lengthOf(0).isInteger()) continue;
      Slot source = instruction.operands[0];
      while (!program_.producer(source).operands.empty() &&
             passesOn(program_.producer(source), program_.producer(source).operands[0]))
        source = program_.producer(source).operands[0];
      if (realInputs_.contains(source) && program_.type(source).shape->size() >= 3)
        return lengthOf(0).value();
    }
    return std::nullopt;
  }

  ShapeTrace trace_;
  const Program& program_;
  Readers readers_;
  std::vector<Candidate> inputs_;
  std::set<Slot> realInputs_;
  std::map<Slot, int64_t> largestTable_;  // By addition.
  bool namesPositions_ = false;
  int64_t sequenceLength_ = 0;
};

}  // namespace

std::map<ValueId, InputRole> rolesOfInputs(const Model& model, const RunOptions& options,
                                           const DimSizes& sizes, const Task& task) {
  return RoleJudge(model, options, sizes, task).judge();
}

}  // namespace opscope
