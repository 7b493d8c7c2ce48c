#include "diagram/group_tree.h"

#include <algorithm>

#include "base/text.h"
#include "model/catalog.h"
#include "model/parameters.h"

namespace opscope::diagram {
namespace {

ItemId entryOf(const std::vector<ItemId>& items, int32_t index) {
  return index >= 0 && index < std::ssize(items) ? items[index] : noId;
}

}  // namespace

ScopeId GroupTree::find(const Scope& scope) const {
  if (scope.root != root) return noId;
  ScopeId current = 0;
  for (const Call& call : scope.calls) {
    const auto inner = instances[current].calls.find(call);
    if (inner == instances[current].calls.end()) return noId;
    current = inner->second;
  }
  return current;
}

ItemId GroupTree::itemOf(const NodeRef& node) const {
  const ScopeId scope = find(node.scope);
  return scope == noId ? noId : entryOf(instances[scope].itemOfNode, node.node);
}

ItemId GroupTree::itemOf(const TensorRef& tensor) const {
  const ScopeId scope = find(tensor.scope);
  return scope == noId ? noId : entryOf(instances[scope].itemOfValue, tensor.value);
}

GroupId GroupTree::groupWithKey(std::string_view key) const {
  const auto found =
      std::find_if(groups.begin(), groups.end(), [&](const Group& group) { return group.key == key; });
  return found == groups.end() ? noId : static_cast<GroupId>(found - groups.begin());
}

ModulePlace GroupTree::placeOfModule(std::string_view name) const {
  name = moduleOfNameScope(model->graphs[root], name).value_or(name);
  const std::string inside = std::string(name) + ".";
  ModulePlace list;
  for (const ModulePlace& place : modules) {
    const std::string& path = place.module.path;
    if (name == path || (name.starts_with(path) && name == path + "@" + std::to_string(place.module.call)))
      return place;
    if (!path.starts_with(inside)) continue;
    const GroupId group = place.group != noId ? place.group : items[place.item].group;
    if (list.group == noId) list.group = group;
    while (!isInside(group, list.group)) list.group = groups[list.group].parent;
  }
  return list;
}

const Node* GroupTree::nodeOf(ItemId item) const {
  const Item& entry = items[item];
  return entry.kind == ItemKind::Node ? &graphOf(entry.scope).nodes[entry.id] : nullptr;
}

std::optional<NodeRef> GroupTree::nodeRef(ItemId item) const {
  if (items[item].kind != ItemKind::Node) return std::nullopt;
  return NodeRef{instances[items[item].scope].scope, items[item].id};
}

std::optional<TensorRef> GroupTree::tensorRef(ItemId item) const {
  if (items[item].kind == ItemKind::Node) return std::nullopt;
  return TensorRef{instances[items[item].scope].scope, items[item].id};
}

std::string GroupTree::nameOf(ItemId item) const {
  const Item& entry = items[item];
  if (entry.kind == ItemKind::Node) return qualifiedName(*model, *nodeRef(item));
  if (entry.kind == ItemKind::Input) return qualifiedName(*model, *tensorRef(item));
  return scopePrefix(*model, instances[entry.scope].scope) + entry.label;
}

std::string GroupTree::titleOf(ItemId item) const {
  const Item& entry = items[item];
  const Graph& graph = graphOf(entry.scope);
  if (entry.kind != ItemKind::Node)
    return printable(entry.kind == ItemKind::Input ? graph.valueName(entry.id) : entry.label);
  const Node& node = graph.nodes[entry.id];
  return printable(node.role == Role::Input || node.op.empty() ? graph.nodeName(entry.id) : node.op);
}

Category GroupTree::categoryOf(ItemId item) const {
  const Node* node = nodeOf(item);
  if (node == nullptr || node->role == Role::Input) return Category::Terminal;
  if (node->role == Role::Constant || node->role == Role::Variable) return Category::Constant;
  const Category category = node->schema != nullptr ? categoryNamed(node->schema->category) : Category::Other;
  return category == Category::Other && node->role >= Role::Call ? Category::Control : category;
}

double GroupTree::parametersOf(ItemId item, std::set<const ValueInfo*>& counted) const {
  const Node* node = nodeOf(item);
  // A call only passes its weights on to the nodes inside it.
  if (node == nullptr || node->role == Role::Plumbing || groups[items[item].group].call == item) return 0;
  double parameters = 0;
  for (const ValueId input : node->inputs) {
    const Instance::Stored stored =
        input == noId ? Instance::Stored() : instances[items[item].scope].stored[input];
    if (stored.value == noId) continue;
    const ValueInfo& value = graphOf(stored.scope).values[stored.value];
    const TensorType type = value.weight ? value.weight->type() : value.declared;
    if (!isParameter(value, type) || !counted.insert(&value).second) continue;
    double elements = 1;
    for (const Dim dim : *type.shape) elements *= static_cast<double>(dim.value());
    parameters += elements * value.parametersPerElement;
  }
  return parameters;
}

std::vector<GroupId> GroupTree::pathTo(GroupId group) const {
  std::vector<GroupId> path;
  for (; group > rootGroup; group = groups[group].parent) path.push_back(group);
  std::reverse(path.begin(), path.end());
  return path;
}

bool GroupTree::isInside(GroupId group, GroupId ancestor) const {
  while (group > ancestor) group = groups[group].parent;
  return group == ancestor;
}

std::vector<ItemId> GroupTree::itemsIn(GroupId group) const {
  std::vector<ItemId> found = groups[group].items;
  // A group's descendants follow it.
  for (size_t inner = group + 1; inner < groups.size() && groups[inner].depth > groups[group].depth;
       ++inner) {
    found.insert(found.end(), groups[inner].items.begin(), groups[inner].items.end());
  }
  return found;
}

std::vector<GroupId> GroupTree::twinsOf(GroupId group) const {
  std::vector<GroupId> twins;
  for (GroupId other = 1; other < std::ssize(groups); ++other) {
    if (groups[other].structure == groups[group].structure && !isInside(other, group) &&
        !isInside(group, other)) {
      twins.push_back(other);
    }
  }
  return twins;
}

}  // namespace opscope::diagram
