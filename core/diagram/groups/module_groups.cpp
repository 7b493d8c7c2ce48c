#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "diagram/groups/stages.h"
#include "diagram/groups/weight_paths.h"
#include "model/call_tree.h"

namespace opscope::diagram {
namespace {

// A path as seen from the module around it. An element of a list keeps the list's name: "layer1.0".
std::string pathWithin(std::string_view outer, std::string_view path) {
  if (outer.empty() || !path.starts_with(outer) || path.size() < outer.size() + 2 ||
      path[outer.size()] != '.')
    return printable(path);
  const bool isElement = std::isdigit(static_cast<unsigned char>(path[outer.size() + 1])) != 0;
  return printable(path.substr(isElement ? outer.rfind('.') + 1 : outer.size() + 1));
}

bool hasRecordedModules(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return hasOwnOrigin(node) && !node.origin->modules.empty(); });
}

// Makes the groups of one instance of a graph.
class ModuleGrouper {
 public:
  ModuleGrouper(GroupTree& tree, ScopeId scope, CallTree calls, bool isRecorded)
      : tree_(tree),
        container_(tree.instances[scope].group),
        calls_(std::move(calls)),
        isRecorded_(isRecorded),
        states_(calls_.calls.size()) {
    const std::vector<ItemId>& itemOfNode = tree.instances[scope].itemOfNode;
    for (NodeId node = 0; node < std::ssize(itemOfNode); ++node) {
      const ItemId item = itemOfNode[node];
      const Group& own = tree.groups[tree.items[item].group];
      const bool isCall = own.call == item;
      if (tree.items[item].id == node && (isCall ? own.parent : tree.items[item].group) == container_)
        members_.push_back(
            {item, isCall ? groupMember(tree.items[item].group) : item, calls_.callOfNode[node]});
    }
  }

  void run() {
    for (const Placed& placed : members_) {
      ++states_[placed.call].members;
      states_[placed.call].item = placed.item;
    }
    for (size_t call = states_.size(); call-- > 1;) {
      State& outer = states_[calls_.calls[call].parent];
      outer.members += states_[call].members;
      if (outer.item == noId) outer.item = states_[call].item;
    }
    states_[0].group = container_;
    for (size_t call = 1; call < states_.size(); ++call) addCall(calls_.calls[call], states_[call]);
    for (const Placed& placed : members_) {
      const State& state = states_[placed.call];
      moveInto(tree_, placed.member, state.group);
      if (placed.call != 0 && state.members == 1) label(placed, state.groupPath);
    }
    if (tree_.groups.back().kind == GroupKind::Module) tree_.groups[container_].followsModules = true;
  }

 private:
  struct Placed {
    ItemId item;
    Member member;
    int32_t call;
  };
  struct State {
    int64_t members = 0;  // At any depth.
    ItemId item = noId;   // One of them.
    GroupId group = noId;
    std::string_view groupPath;
  };

  // A module of one node gets no group, and one that is all there is in another shares that one's.
  void addCall(const CallTree::Entry& call, State& state) {
    const State& outer = states_[call.parent];
    state.group = outer.group;
    state.groupPath = outer.groupPath;
    if (state.members > 1 && (call.parent == 0 || state.members < outer.members)) {
      state.group = addGroup(tree_, GroupKind::Module, outer.group, callName(call.module),
                             pathWithin(outer.groupPath, call.module.path));
      state.groupPath = call.module.path;
      tree_.groups[state.group].className = printable(shortClassName(call.module.className));
      tree_.groups[state.group].followsModules = true;
    }
    if (state.members == 0) return;
    const bool isLone = state.members == 1;
    tree_.modules.push_back(
        {call.module, isLone ? noId : state.group, isLone ? state.item : noId, isRecorded_});
  }

  void label(const Placed& placed, std::string_view groupPath) {
    std::string& label = tree_.items[placed.item].label;
    label = pathWithin(groupPath, calls_.calls[placed.call].module.path);
    const Origin* origin = tree_.nodeOf(placed.item)->origin.get();
    if (origin == nullptr || origin->foldedModule.empty()) return;
    label = pathWithin(groupPath, origin->foldedModule) + " + " + label;
    tree_.modules.push_back({{origin->foldedModule}, noId, placed.item, true});
  }

  GroupTree& tree_;
  GroupId container_;
  CallTree calls_;
  bool isRecorded_;
  std::vector<State> states_;  // By call.
  std::vector<Placed> members_;
};

// Where a model has too many inputs and outputs to show, as with a cache, each joins the module that uses it.
void moveTerminals(GroupTree& tree) {
  const std::vector<bool> pinned = pinnedItems(tree);
  std::map<ItemId, GroupId> homes;
  for (const Link& link : tree.links) {
    for (const auto& [end, other] : {std::pair(link.from, link.to), std::pair(link.to, link.from)}) {
      if (pinned[end] || tree.items[end].kind == ItemKind::Node || tree.items[end].scope != 0) continue;
      GroupId group = tree.items[other].group;
      while (tree.groups[group].kind != GroupKind::Module && group != rootGroup)
        group = tree.groups[group].parent;
      GroupId& home = homes.try_emplace(end, group).first->second;
      while (!tree.isInside(group, home)) home = tree.groups[home].parent;
    }
  }
  for (const auto& [item, home] : homes) {
    if (tree.items[item].group == rootGroup) moveInto(tree, item, home);
  }
}

}  // namespace

void groupByModules(GroupTree& tree) {
  for (ScopeId scope = 0; scope < std::ssize(tree.instances); ++scope) {
    const Graph& graph = tree.graphOf(scope);
    if (hasRecordedModules(graph)) {
      ModuleGrouper(tree, scope, findCalls(*tree.model, tree.instances[scope].scope), true).run();
    } else if (std::optional<CallTree> calls = callsFromWeights(graph)) {
      ModuleGrouper(tree, scope, std::move(*calls), false).run();
    }
  }
  if (tree.modules.empty()) return;
  tidy(tree);
  moveTerminals(tree);
  tidy(tree);
  groupWithinModules(tree);
  tidy(tree);
}

}  // namespace opscope::diagram
