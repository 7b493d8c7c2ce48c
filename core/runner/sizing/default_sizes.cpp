#include "runner/sizing/default_sizes.h"

#include <algorithm>

#include "runner/inputs.h"
#include "runner/sizing/ranges.h"

namespace opscope {
namespace {

using UseKind = DimensionUse::Kind;

// Short, so that a run is quick, and unlike each other, so that a shape shows which is which.
constexpr int64_t sequenceSteps = 8;
constexpr int64_t cachedSteps = 4;
constexpr int64_t photoSide = 224;
constexpr int64_t mapSide = 64;  // Of features, latents and grey pictures.
constexpr int64_t volumeSide = 32;

struct GraphUses {
  std::set<std::string> extended;  // More steps are appended to it.
  std::set<std::string> slid;      // A window slides along it.
};

GraphUses usesIn(const Program& program) {
  GraphUses uses;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.operands.empty() || !program.type(instruction.operands[0]).shape) continue;
    const Dims& shape = *program.type(instruction.operands[0]).shape;
    if (const auto* concat = std::get_if<prim::Concat>(&instruction.primitive)) {
      const Dim added = (*program.type(instruction.operands[1]).shape)[concat->axis];
      if (added != shape[concat->axis]) uses.extended.insert(shape[concat->axis].name());
    } else if (holds<prim::Conv, prim::ConvTranspose, prim::Pool>(instruction.primitive) &&
               shape.size() > 3) {
      for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
        for (const std::string& name : shape[axis].names()) uses.slid.insert(name);
      }
    }
  }
  return uses;
}

bool isBatch(const std::string& name, size_t axis, const TensorType& type, bool hasMatrices) {
  if (mentions(name, {"batch"})) return true;
  if (axis > 0 || mentions(name, {"seq", "len", "time", "step", "token", "frame"})) return false;
  return type.shape->size() > 1 || hasMatrices || !isInteger(type.dtype);
}

DimensionUse useOf(const std::string& name, size_t axis, const TensorType& type, const GraphUses& uses,
                   bool hasMatrices) {
  const Dims& shape = *type.shape;
  if (isBatch(name, axis, type, hasMatrices)) return {UseKind::Batch, 1};
  const bool holdsData = isFloat(type.dtype) || elementSize(type.dtype) == 1;
  const bool hasColours = shape.size() >= 3 && std::ranges::count(shape, Dim(3)) > 0;
  const auto open = std::count_if(shape.begin() + 1, shape.end(), [](Dim dim) { return !dim.isInteger(); });
  if (holdsData && (uses.slid.contains(name) || (hasColours && open >= 2)))
    return {UseKind::Image, shape.size() > 4 ? volumeSide : hasColours ? photoSide : mapSide};
  if (holdsData && shape.size() >= 3 && uses.extended.contains(name)) return {UseKind::Cache, cachedSteps};
  return {UseKind::Sequence, sequenceSteps};
}

}  // namespace

std::map<std::string, DimensionUse> usesOfDimensions(Relations& relations) {
  GraphUses inGraph = usesIn(relations.trace().program());
  const InputTypes inputs = relations.resolvedInputs();
  const auto rankOf = [](const TensorType& type) { return type.shape ? type.shape->size() : 0; };
  const bool hasMatrices =
      std::ranges::any_of(inputs, [&](const auto& input) { return rankOf(input.second) > 1; });
  // A fused attention op appends to its cache inside, which shows only in the length of its mask.
  std::set<std::string> summed;
  for (const auto& [name, value] : relations.solutions()) {
    if (const std::vector<std::string> names = value.names(); names.size() > 1)
      summed.insert(names.begin(), names.end());
  }
  std::map<std::string, DimensionUse> uses;
  for (const auto& [value, type] : inputs) {
    for (size_t axis = 0; axis < rankOf(type); ++axis) {
      const Dim dim = (*type.shape)[axis];
      if (!isLinearInOneName(dim)) continue;
      const std::string name = dim.names()[0];
      if (rankOf(type) >= 4 && summed.contains(name)) inGraph.extended.insert(name);
      DimensionUse use = useOf(name, axis, type, inGraph, hasMatrices);
      use.factor = std::max<int64_t>(dim.terms()[0].factor, 1);
      const auto [entry, isNew] = uses.try_emplace(name, use);
      if (use.kind < entry->second.kind) entry->second = use;
    }
  }
  for (const auto& [name, value] : relations.solutions()) {
    const auto same = uses.find(relations.resolve(value).name());
    if (same != uses.end() && same->second.kind == UseKind::Cache) uses.emplace(name, same->second);
  }
  return uses;
}

}  // namespace opscope
