#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "diagram/groups/stages.h"

namespace opscope::diagram {
namespace {

constexpr int deepestScope = 24;

// The scopes in the names of one group's members. A scope comes after the one around it.
class ScopeTrie {
 public:
  struct Entry {
    std::string_view path;
    int32_t parent = 0;
    int32_t children = 0;  // Scopes and members.
  };

  // The scope that a node of this name is in.
  int32_t scopeOf(std::string_view name) {
    int32_t scope = 0;
    size_t end = name.find('/', 1);
    for (int depth = 0; end != std::string_view::npos && depth < deepestScope; ++depth) {
      const auto [found, isNew] =
          byPath_.try_emplace(name.substr(0, end), static_cast<int32_t>(entries.size()));
      if (isNew) {
        entries.push_back({found->first, scope});
        ++entries[scope].children;
      }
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

  std::vector<Entry> entries = {{}};

 private:
  std::unordered_map<std::string_view, int32_t> byPath_;
};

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
  adoptStrays(siblings, trie, scopes);
  for (const int32_t scope : scopes) ++trie.entries[scope].children;

  // A scope with one child is no group: its name goes before the child's.
  const std::string prefix = container == rootGroup ? "" : tree.groups[container].key + "/";
  std::vector<GroupId> groups = {container};
  std::vector<size_t> titleStarts = {0};
  for (size_t i = 1; i < trie.entries.size(); ++i) {
    const ScopeTrie::Entry& entry = trie.entries[i];
    groups.push_back(groups[entry.parent]);
    titleStarts.push_back(titleStarts[entry.parent]);
    if (entry.children < 2) continue;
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
  for (GroupId group = 0; group < std::ssize(siblings); ++group) groupSiblings(tree, group, siblings[group]);
}

}  // namespace opscope::diagram
