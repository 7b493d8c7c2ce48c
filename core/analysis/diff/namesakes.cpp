#include "analysis/diff/namesakes.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "analysis/diff/policy.h"
#include "base/error.h"

namespace opscope {
namespace {

std::string keyOf(int64_t iteration, const std::string& name) {
  return fmt::format("{} {}", iteration, name);
}

// Each name with its iteration; where one side has only last iterations, just those have names.
std::vector<std::string> keysOf(const TensorSource& source, const SourceTensor& tensor, bool byIteration) {
  std::vector<std::string> keys;
  if (!tensor.isAvailable || (!byIteration && !tensor.isLastIteration)) return keys;
  for (const TensorRef& alias : tensor.aliases) {
    keys.push_back(keyOf(byIteration ? tensor.iteration : 0, bareName(qualifiedName(*source.model, alias))));
  }
  return keys;
}

double countOfReals(const TensorSource& source) {
  return static_cast<double>(std::count_if(
      source.tensors.begin(), source.tensors.end(),
      [](const SourceTensor& tensor) { return tensor.isAvailable && !tensor.isInput && !tensor.isLabel(); }));
}

// The same ops, joined in the same way, with no two that could be taken for each other.
bool areOneGraph(const TensorSource& a, const TensorSource& b) {
  if (a.model->formatId != b.model->formatId || a.tensors.size() != b.tensors.size()) return false;
  const auto describe = [](const TensorSource& source, size_t index) {
    const SourceTensor& tensor = source.tensors[index];
    const std::string op = tensor.nodes.empty() ? qualifiedName(*source.model, tensor.aliases[0])
                                                : nodeAt(*source.model, tensor.nodes[0]).op;
    return std::tuple(op, tensor.parents, tensor.shape, tensor.isLabel(), tensor.isAvailable);
  };
  std::set<decltype(describe(a, 0))> seen;
  for (size_t i = 0; i < a.tensors.size(); ++i) {
    const auto [inA, isNew] = seen.insert(describe(a, i));
    if (!isNew || *inA != describe(b, i)) return false;
  }
  return std::ranges::equal(a.outputs, b.outputs, {}, &SourceOutput::tensor, &SourceOutput::tensor) &&
         (a.outputs.size() == 1 ||
          std::ranges::none_of(b.outputs, isConvertersNumbering, &SourceOutput::name));
}

}  // namespace

std::string bareName(std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  constexpr std::string_view prefix = "serving_default_";
  return std::string(name.starts_with(prefix) ? name.substr(prefix.size()) : name);
}

bool isConvertersNumbering(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789_:") + 1);
  return name.empty() || name == "Identity" || name == "StatefulPartitionedCall" || name == "PartitionedCall";
}

Namesakes::Namesakes(const TensorSource& a, const TensorSource& b) : inB(a.tensors.size()) {
  if (areOneGraph(a, b)) {
    std::iota(inB.begin(), inB.end(), size_t{0});
    decide = suffice = true;
    return;
  }
  const bool byIteration = a.hasEveryIteration && b.hasEveryIteration;
  std::unordered_map<std::string, size_t> byKey;
  for (size_t i = 0; i < b.tensors.size(); ++i) {
    for (const std::string& key : keysOf(b, b.tensors[i], byIteration)) byKey.try_emplace(key, i);
  }
  for (const SourceOutput& output : b.outputs) {
    const std::string name = bareName(qualifiedName(*b.model, output.ref));
    if (b.outputs.size() > 1 && isConvertersNumbering(name)) byKey.erase(keyOf(0, name));
  }
  std::vector<bool> isNamed(b.tensors.size());
  for (size_t i = 0; i < a.tensors.size(); ++i) {
    for (const std::string& key : keysOf(a, a.tensors[i], byIteration)) {
      const auto found = byKey.find(key);
      if (inB[i] || found == byKey.end()) continue;
      const SourceTensor& other = b.tensors[found->second];
      if (product(other.shape) != product(a.tensors[i].shape) || other.isLabel() != a.tensors[i].isLabel())
        continue;
      inB[i] = found->second;
      isNamed[found->second] = true;
    }
  }

  // Inputs and outputs keep their names in most conversions, so they prove nothing.
  std::vector<bool> isOutput(a.tensors.size());
  for (const SourceOutput& output : a.outputs) isOutput[output.tensor] = true;
  double inner = 0;
  double consistent = 0;
  bool allAreNamed = true;
  for (size_t i = 0; i < a.tensors.size(); ++i) {
    const SourceTensor& tensor = a.tensors[i];
    allAreNamed = allAreNamed && (inB[i] || (!byIteration && !tensor.isLastIteration));
    if (!inB[i] || tensor.isInput || isOutput[i] || tensor.isLabel()) continue;
    const std::vector<size_t> before =
        b.nearest(*inB[i], [&](size_t other) -> bool { return isNamed[other]; });
    const std::set<size_t> beforeB(before.begin(), before.end());
    const std::vector<size_t> beforeA = a.nearest(i, [&](size_t other) { return inB[other].has_value(); });
    inner += 1;
    const auto precedesInB = [&](size_t other) {
      return a.tensors[other].isLabel() || *inB[other] == *inB[i] || beforeB.contains(*inB[other]);
    };
    // A dump does not show what an iteration takes from the one before.
    const bool isInDumpedLoop = !byIteration && (tensor.iteration > 0 || !tensor.ref.scope.calls.empty());
    consistent += isInDumpedLoop || std::ranges::all_of(beforeA, precedesInB) ? 1 : 0;
  }
  const double share =
      inner /
      std::max(std::min(countOfReals(a), countOfReals(b)) - static_cast<double>(a.outputs.size()), 1.0);
  suffice = consistent == inner && allAreNamed && a.model->formatId == b.model->formatId;
  decide = suffice || (share >= threshold::fewestNames && consistent >= threshold::consistentNames * inner);
}

}  // namespace opscope
