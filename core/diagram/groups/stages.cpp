#include "diagram/groups/stages.h"

#include <algorithm>
#include <unordered_map>

namespace opscope::diagram {
namespace {

constexpr size_t mostTerminals = 8;

// FNV-1a, since std::hash differs between libraries and ties are broken by these hashes.
uint64_t hashOf(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

// The categories that give a closed group its colour, least telling first.
int weightOf(Category category) {
  constexpr std::array ranked = {Category::Normalization, Category::Pool, Category::Layer,
                                 Category::Attention};
  const auto* found = std::find(ranked.begin(), ranked.end(), category);
  return found == ranked.end() ? 0 : static_cast<int>(found - ranked.begin()) + 1;
}

void renumber(GroupTree& tree) {
  // Children go in the order of their first items, which is the file's.
  std::vector<std::vector<GroupId>> children(tree.groups.size());
  std::vector<bool> listed(tree.groups.size());
  const auto list = [&](GroupId group) {
    for (; group != rootGroup && !listed[group]; group = tree.groups[group].parent) {
      listed[group] = true;
      children[tree.groups[group].parent].push_back(group);
    }
  };
  for (const Item& item : tree.items) list(item.group);
  for (const Instance& instance : tree.instances) list(instance.group);
  std::stable_partition(children[rootGroup].begin(), children[rootGroup].end(),
                        [&](GroupId group) { return tree.groups[group].kind != GroupKind::Aside; });

  std::vector<Group> groups;
  std::vector<GroupId> newId(tree.groups.size(), noId);
  for (std::vector<GroupId> pending = {rootGroup}; !pending.empty();) {
    const GroupId old = pending.back();
    pending.pop_back();
    pending.insert(pending.end(), children[old].rbegin(), children[old].rend());
    newId[old] = static_cast<GroupId>(groups.size());
    Group& group = groups.emplace_back(std::move(tree.groups[old]));
    group.groups.clear();
    group.items.clear();
    if (old == rootGroup) continue;
    group.parent = newId[group.parent];
    group.depth = groups[group.parent].depth + 1;
    groups[group.parent].groups.push_back(newId[old]);
  }
  tree.groups = std::move(groups);
  for (Item& item : tree.items) item.group = newId[item.group];
  for (Instance& instance : tree.instances) instance.group = newId[instance.group];
  for (ModulePlace& place : tree.modules) place.group = place.group == noId ? noId : newId[place.group];
}

void summarize(GroupTree& tree) {
  for (Group& group : tree.groups) {
    group.itemCount = group.nodeCount = group.opCount = 0;
    group.structure = 0;
  }
  const auto add = [](Group& group, int64_t items, int64_t nodes, uint64_t structure, Category category) {
    group.itemCount += items;
    group.nodeCount += nodes;
    group.structure += structure;
    if (weightOf(category) > weightOf(group.category)) group.category = category;
  };
  std::vector<uint64_t> structures;
  for (ItemId item = 0; item < std::ssize(tree.items); ++item) {
    Group& group = tree.groups[tree.items[item].group];
    group.items.push_back(item);
    if (tree.items[item].kind == ItemKind::Node) ++group.opCount;
    structures.push_back(structureOf(tree, item));
    add(group, 1, tree.items[item].nodes, structures.back(), tree.categoryOf(item));
  }
  for (const Link& link : tree.links) {
    tree.groups[lifted(tree, link).group].structure +=
        scrambled(structures[link.from] + 3 * structures[link.to]);
  }
  for (size_t id = tree.groups.size(); id-- > 1;) {
    Group& group = tree.groups[id];
    if (group.kind == GroupKind::Aside) group.category = Category::Aside;
    add(tree.groups[group.parent], group.itemCount, group.nodeCount, group.structure, group.category);
    tree.groups[group.parent].opCount += group.opCount;
  }
}

// By item: the most nodes on a path through it.
std::vector<int32_t> pathLengths(const GroupTree& tree) {
  std::vector<Arc> arcs;
  for (const Link& link : tree.links) arcs.push_back({link.from, link.to});
  const Dag dag = withoutCycles(tree.items.size(), arcs);
  std::vector<int32_t> before = depthsIn(dag);
  std::vector<int32_t> after(tree.items.size());
  for (auto item = dag.order.rbegin(); item != dag.order.rend(); ++item) {
    for (const ItemId next : dag.graph.successors(*item))
      after[*item] = std::max(after[*item], after[next] + 1);
    before[*item] += after[*item];
  }
  return before;
}

// Those whose names are not one of a long numbered series, such as a cache's.
std::vector<ItemId> outsideOfSeries(const GroupTree& tree, std::vector<ItemId> terminals) {
  const auto seriesOf = [&](ItemId item) {
    std::string name = tree.titleOf(item);
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
  };
  std::unordered_map<std::string, size_t> lengths;
  for (const ItemId item : terminals) ++lengths[seriesOf(item)];
  std::erase_if(terminals, [&](ItemId item) { return lengths[seriesOf(item)] >= mostTerminals / 2; });
  return terminals;
}

std::vector<Member> movableMembers(const GroupTree& tree, GroupId group, const std::vector<bool>& pinned) {
  std::vector<Member> members = tree.groups[group].items;
  std::erase_if(members, [&](ItemId item) { return pinned[item]; });
  for (const GroupId child : tree.groups[group].groups) {
    const GroupKind kind = tree.groups[child].kind;
    if (kind != GroupKind::Aside && kind != GroupKind::Body) members.push_back(groupMember(child));
  }
  return members;
}

void makeKeysUnique(GroupTree& tree) {
  std::unordered_map<std::string, int> uses;
  for (Group& group : tree.groups) {
    // The new key may be taken in its turn, by a name that ends so.
    for (int use = ++uses[group.key]; use > 1; use = ++uses[group.key])
      group.key += "#" + std::to_string(use);
  }
}

}  // namespace

uint64_t scrambled(uint64_t hash) {
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

uint64_t structureOf(const GroupTree& tree, Member member) {
  if (isGroup(member)) return tree.groups[groupOf(member)].structure;
  const Node* node = tree.nodeOf(member);
  if (node == nullptr) return scrambled(static_cast<uint64_t>(tree.items[member].kind));
  return scrambled(hashOf(node->op) + 3 * hashOf(node->fusedActivation));
}

GroupId addGroup(GroupTree& tree, GroupKind kind, GroupId parent, std::string key, std::string title) {
  tree.groups.push_back({kind, std::move(key), std::move(title), parent});
  return static_cast<GroupId>(tree.groups.size()) - 1;
}

GroupId addBlockIn(GroupTree& tree, GroupId parent, const std::string& title) {
  return addGroup(tree, GroupKind::Block, parent, tree.groups[parent].key + "[" + title + "]", title);
}

bool isOneThing(const Group& group) {
  return group.kind == GroupKind::Line || group.kind == GroupKind::Block;
}

void moveInto(GroupTree& tree, Member member, GroupId group) {
  (isGroup(member) ? tree.groups[groupOf(member)].parent : tree.items[member].group) = group;
}

std::string_view pathOf(const GroupTree& tree, Member member) {
  if (isGroup(member)) {
    const Group& group = tree.groups[groupOf(member)];
    if (group.kind != GroupKind::Call) return group.key;
    member = group.call;
  }
  const Node* node = tree.nodeOf(member);
  const ValueId value = node == nullptr         ? tree.items[member].id
                        : node->outputs.empty() ? noId
                                                : node->outputs.front();
  std::string_view name = node == nullptr ? std::string_view() : node->name;
  if (name.empty() && value != noId) name = tree.graphOf(tree.items[member].scope).values[value].name;
  // TFLite names a fused op after all that went into it.
  return name.substr(0, name.find(';'));
}

LiftedLink lifted(const GroupTree& tree, const Link& link) {
  LiftedLink result = {tree.items[link.from].group, link.from, link.to};
  for (GroupId other = tree.items[link.to].group; other != result.group;) {
    const bool raiseSource = tree.groups[result.group].depth > tree.groups[other].depth;
    GroupId& deeper = raiseSource ? result.group : other;
    (raiseSource ? result.from : result.to) = groupMember(deeper);
    deeper = tree.groups[deeper].parent;
  }
  return result;
}

std::vector<bool> pinnedItems(const GroupTree& tree) {
  std::vector<bool> pinned(tree.items.size());
  std::map<std::pair<ScopeId, bool>, std::vector<ItemId>> terminals;
  for (ItemId id = 0; id < std::ssize(tree.items); ++id) {
    const Item& item = tree.items[id];
    const Node* node = tree.nodeOf(id);
    const bool terminal = node == nullptr || node->role == Role::Input;
    pinned[id] = terminal || tree.groups[item.group].call == id;
    if (terminal && item.feed == noId) terminals[{item.scope, item.kind == ItemKind::Output}].push_back(id);
  }
  std::vector<int32_t> lengths;
  for (auto& [side, items] : terminals) {
    if (items.size() <= mostTerminals) continue;
    if (const std::vector<ItemId> own = outsideOfSeries(tree, items);
        !own.empty() && own.size() <= mostTerminals) {
      for (const ItemId item : items) pinned[item] = std::ranges::count(own, item) > 0;
      continue;
    }
    // Otherwise those at the ends of the longest paths stay.
    if (lengths.empty()) lengths = pathLengths(tree);
    std::stable_sort(items.begin(), items.end(), [&](ItemId a, ItemId b) { return lengths[a] > lengths[b]; });
    for (size_t i = 1; i < items.size(); ++i)
      pinned[items[i]] = i < mostTerminals / 2 && 2 * lengths[items[i]] > lengths[items.front()];
  }
  return pinned;
}

std::vector<Siblings> siblingsByGroup(const GroupTree& tree) {
  std::vector<Siblings> siblings(tree.groups.size());
  const std::vector<bool> pinned = pinnedItems(tree);
  std::vector<int32_t> positions(tree.groups.size() + tree.items.size(), noId);
  const auto position = [&](Member member) -> int32_t& {
    return positions[std::ssize(tree.groups) + member];
  };
  for (GroupId group = 0; group < std::ssize(tree.groups); ++group) {
    const std::vector<Member>& members = siblings[group].members = movableMembers(tree, group, pinned);
    for (int32_t i = 0; i < std::ssize(members); ++i) position(members[i]) = i;
  }
  for (const Link& link : tree.links) {
    const LiftedLink seen = lifted(tree, link);
    const Arc arc = {position(seen.from), position(seen.to)};
    if (arc.from != noId && arc.to != noId) siblings[seen.group].arcs.push_back(arc);
  }
  return siblings;
}

void tidy(GroupTree& tree) {
  renumber(tree);
  summarize(tree);
}

GroupTreePtr buildGroupTree(ModelPtr model, GraphId root, const Signature* signature, const Task& task) {
  task.report("Grouping");
  auto tree = std::make_shared<GroupTree>();
  tree->model = std::move(model);
  tree->root = signature != nullptr ? signature->graph : root;
  tree->signature = signature;
  instantiate(*tree, task);
  tidy(*tree);
  groupByModules(*tree);
  groupByNames(*tree);
  tidy(*tree);
  const DataFlow flow(*tree);
  for (const auto gather : {groupMotifs, groupArithmetic}) {
    task.throwIfCancelled();
    const size_t groups = tree->groups.size();
    gather(*tree, flow);
    if (tree->groups.size() > groups) tidy(*tree);
  }
  groupByStructure(*tree, task);
  tidy(*tree);
  nameBlocks(*tree, flow);
  makeKeysUnique(*tree);
  return tree;
}

}  // namespace opscope::diagram
