#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "diagram/groups/stages.h"

namespace opscope::diagram {
namespace {

constexpr int deepestScope = 24;
constexpr int32_t leastScatteredMembers = 8;
constexpr size_t leastSharingScopes = 4;
constexpr size_t mostHoistedNodes = 12;

// The scopes in the names of one group's members. A scope comes after the one around it.
class ScopeTrie {
 public:
  struct Entry {
    std::string_view path;
    int32_t parent = 0;
  };

  // The scope that a node of this name is in.
  int32_t scopeOf(std::string_view name) {
    int32_t scope = 0;
    size_t end = name.find('/', 1);
    for (int depth = 0; end != std::string_view::npos && depth < deepestScope; ++depth) {
      const auto [found, isNew] =
          byPath_.try_emplace(name.substr(0, end), static_cast<int32_t>(entries.size()));
      if (isNew) entries.push_back({found->first, scope});
      scope = found->second;
      end = name.find('/', end + 2);
    }
    return scope;
  }

  int32_t commonScope(int32_t a, int32_t b) const {
    while (a != b) {
      int32_t& later = a > b ? a : b;
      later = entries[later].parent;
    }
    return a;
  }

  // The scope directly inside `outer` that holds `scope`, or noId.
  int32_t branchOf(int32_t scope, int32_t outer) const {
    while (scope > outer && entries[scope].parent != outer) scope = entries[scope].parent;
    return scope > outer ? scope : noId;
  }

  std::vector<Entry> entries = {{}};

 private:
  std::unordered_map<std::string_view, int32_t> byPath_;
};

// Some scopes gather one kind of node from all over the graph, such as the transposes that a converter adds.
// Closed, such a scope would be tied to every other, so its members leave it.
void dissolveScattered(const Digraph& graph, const ScopeTrie& trie, std::vector<int32_t>& scopes) {
  std::vector<int32_t> members(trie.entries.size());
  std::vector<int32_t> loose(trie.entries.size());
  for (int32_t member = 0; member < graph.size(); ++member) {
    const bool onTheWay = !graph.predecessors(member).empty() && !graph.successors(member).empty();
    int32_t shared = onTheWay ? 0 : scopes[member];  // The innermost scope that holds a neighbour too.
    for (const auto& neighbours : {graph.predecessors(member), graph.successors(member)}) {
      for (const int32_t other : neighbours)
        shared = std::max(shared, trie.commonScope(scopes[member], scopes[other]));
    }
    for (int32_t scope = scopes[member]; scope != 0; scope = trie.entries[scope].parent) {
      ++members[scope];
      loose[scope] += scope > shared ? 1 : 0;
    }
  }
  for (int32_t& own : scopes) {
    for (int32_t scope = own; scope != 0; scope = trie.entries[scope].parent) {
      if (members[scope] >= leastScatteredMembers && 4 * loose[scope] > 3 * members[scope])
        own = trie.entries[scope].parent;
    }
  }
}

// An optimiser that merges what every layer computes alike, such as a mask, leaves it in one layer's scope.
// It moves out, with what leads to it, so that the layers are alike again and in order.
void hoistShared(const Digraph& graph, const ScopeTrie& trie, std::vector<int32_t>& scopes) {
  for (int32_t member = 0; member < graph.size(); ++member) {
    if (graph.successors(member).size() < leastSharingScopes) continue;
    int32_t around = scopes[member];
    for (const int32_t user : graph.successors(member)) around = trie.commonScope(around, scopes[user]);
    std::set<int32_t> sharing;
    for (const int32_t user : graph.successors(member)) sharing.insert(trie.branchOf(scopes[user], around));
    sharing.erase(noId);
    const auto isMisplaced = [&](int32_t node) {
      return sharing.contains(trie.branchOf(scopes[node], around));
    };
    if (sharing.size() < leastSharingScopes || !isMisplaced(member)) continue;

    std::vector<int32_t> hoisted = {member};
    for (size_t i = 0; i < hoisted.size() && hoisted.size() <= mostHoistedNodes; ++i) {
      for (const int32_t before : graph.predecessors(hoisted[i])) {
        if (hoisted.size() <= mostHoistedNodes && isMisplaced(before) &&
            std::count(hoisted.begin(), hoisted.end(), before) == 0)
          hoisted.push_back(before);
      }
    }
    for (size_t i = 0; i < hoisted.size() && hoisted.size() <= mostHoistedNodes; ++i)
      scopes[hoisted[i]] = around;
  }
}

// Converters and gradients add nodes in the middle of a scope without naming them after it. Left outside,
// each would be a detour from its group and back, so a connected set of them joins the scope that holds all
// its neighbours.
void adoptStrays(const Siblings& siblings, const ScopeTrie& trie, std::vector<int32_t>& scopes) {
  std::vector<Arc> withinScopes;
  for (const Arc& arc : siblings.arcs) {
    if (scopes[arc.from] == scopes[arc.to]) withinScopes.push_back(arc);
  }
  const std::vector<int32_t> sets = Digraph(scopes.size(), withinScopes).components();
  std::vector<int32_t> before(scopes.size(), noId);
  std::vector<int32_t> after(scopes.size(), noId);
  const auto widen = [&](int32_t& scope, int32_t other) {
    scope = scope == noId ? other : trie.commonScope(scope, other);
  };
  for (const Arc& arc : siblings.arcs) {
    if (scopes[arc.from] == scopes[arc.to]) continue;
    widen(before[sets[arc.to]], scopes[arc.from]);
    widen(after[sets[arc.from]], scopes[arc.to]);
  }
  for (size_t i = 0; i < scopes.size(); ++i) {
    if (before[sets[i]] == noId || after[sets[i]] == noId) continue;
    const int32_t around = trie.commonScope(before[sets[i]], after[sets[i]]);
    if (trie.commonScope(around, scopes[i]) == scopes[i]) scopes[i] = around;
  }
}

void groupSiblings(GroupTree& tree, GroupId container, const Siblings& siblings) {
  ScopeTrie trie;
  std::vector<int32_t> scopes;
  for (const Member member : siblings.members) scopes.push_back(trie.scopeOf(pathOf(tree, member)));
  if (trie.entries.size() == 1) return;
  const Digraph graph(scopes.size(), siblings.arcs);
  dissolveScattered(graph, trie, scopes);
  hoistShared(graph, trie, scopes);
  adoptStrays(siblings, trie, scopes);
  std::vector<int32_t> children(trie.entries.size());
  for (const int32_t scope : scopes) ++children[scope];
  for (size_t scope = children.size(); scope-- > 1;)
    children[trie.entries[scope].parent] += children[scope] > 0 ? 1 : 0;

  // A scope with one child is no group: its name goes before the child's.
  const std::string prefix = container == rootGroup ? "" : tree.groups[container].key + "/";
  std::vector<GroupId> groups = {container};
  std::vector<size_t> titleStarts = {0};
  for (size_t i = 1; i < trie.entries.size(); ++i) {
    const ScopeTrie::Entry& entry = trie.entries[i];
    groups.push_back(groups[entry.parent]);
    titleStarts.push_back(titleStarts[entry.parent]);
    if (children[i] < 2) continue;
    const std::string_view title = entry.path.substr(titleStarts[i]);
    groups[i] = addGroup(tree, GroupKind::NameScope, groups[i], prefix + std::string(entry.path),
                         printable(title.substr(title.starts_with('/') ? 1 : 0)));
    titleStarts[i] = entry.path.size();
  }
  for (size_t i = 0; i < scopes.size(); ++i) moveInto(tree, siblings.members[i], groups[scopes[i]]);
}

}  // namespace

void groupByNames(GroupTree& tree) {
  const std::vector<Siblings> siblings = siblingsByGroup(tree);
  for (GroupId group = 0; group < std::ssize(siblings); ++group) {
    if (!tree.groups[group].followsModules) groupSiblings(tree, group, siblings[group]);
  }
}

}  // namespace opscope::diagram
