#include <algorithm>
#include <set>

#include "window/models/document.h"

// What a Document tells of several targets as one region.
namespace opscope::gui {

std::vector<NodeRef> Document::nodesIn(const std::vector<Target>& targets) const {
  std::vector<NodeRef> nodes;
  for (const Target& target : targets) {
    if (const auto* node = std::get_if<NodeRef>(&target)) nodes.push_back(*node);
    const auto* group = std::get_if<GroupRef>(&target);
    if (group == nullptr) continue;
    for (const diagram::ItemId item : tree->itemsIn(group->group)) {
      if (const std::optional<NodeRef> node = tree->nodeRef(item)) nodes.push_back(*node);
    }
  }
  return nodes;
}

std::vector<TensorRef> Document::tensorsEntering(const std::vector<Target>& targets) const {
  const std::vector<NodeRef> nodes = nodesIn(targets);
  const std::set<NodeRef> inside(nodes.begin(), nodes.end());
  std::set<TensorRef> entering;
  for (const NodeRef& node : nodes) {
    Scope outer = node.scope;
    if (!outer.calls.empty()) outer.calls.pop_back();
    if (!node.scope.calls.empty() && inside.contains({outer, node.scope.calls.back().node})) continue;
    for (const ValueId input : nodeAt(*model, node).inputs) {
      if (input == noId) continue;
      const TensorRef tensor{node.scope, input};
      const ValueInfo& source = valueAt(*model, sourceOf(tensor));
      if (!source.weight && !source.isVariable() &&
          !inside.contains({node.scope, valueAt(*model, tensor).producer}))
        entering.insert(tensor);
    }
  }
  return {entering.begin(), entering.end()};
}

std::vector<TensorRef> Document::tensorsLeavingAll(const std::vector<Target>& targets) const {
  std::vector<TensorRef> results = resultsOf(targets);
  if (targets.size() < 2) return results;
  const std::vector<NodeRef> nodes = nodesIn(targets);
  const std::set<NodeRef> inside(nodes.begin(), nodes.end());
  std::erase_if(results, [&](const TensorRef& tensor) {
    const std::vector<NodeId>& readers = consumers[tensor.scope.graph()][tensor.value];
    return !readers.empty() && std::ranges::all_of(readers, [&](NodeId reader) {
      return inside.contains({tensor.scope, reader});
    });
  });
  std::ranges::stable_sort(results, std::greater(), [&](const TensorRef& tensor) { return stepOf(tensor); });
  return results;
}

std::vector<TensorRef> Document::resultsFirst(const std::vector<Target>& targets) const {
  std::vector<TensorRef> results = tensorsLeavingAll(targets);
  const std::set<TensorRef> listed(results.begin(), results.end());
  for (const TensorRef& tensor : resultsOf(targets)) {
    if (!listed.contains(tensor)) results.push_back(tensor);
  }
  return results;
}

}  // namespace opscope::gui
