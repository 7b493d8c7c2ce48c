#include <algorithm>

#include "diagram/groups/stages.h"

// Gathers the arithmetic on shapes and masks, which would otherwise bury the flow of data.
namespace opscope::diagram {
namespace {

using Purpose = DataFlow::Purpose;

// By group: what all its items are for. A group that its author named for its purpose is left as it is.
std::vector<Purpose> purposesOfScopes(const GroupTree& tree, const DataFlow& flow) {
  std::vector<Purpose> purposes(tree.groups.size(), Purpose::Data);
  for (size_t id = tree.groups.size(); id-- > 1;) {
    const Group& group = tree.groups[id];
    if (group.kind != GroupKind::NameScope) continue;
    std::set<Purpose> inside;
    for (const ItemId item : group.items) inside.insert(flow.purposeOf(item));
    for (const GroupId child : group.groups) inside.insert(purposes[child]);
    if (inside.size() == 1) purposes[id] = *inside.begin();
  }
  return purposes;
}

// Those that wait for the same last piece of data go together. They could all run right after it, so no way
// leads out of their group and back.
void gatherArithmetic(GroupTree& tree, GroupId container, const Siblings& siblings,
                      const std::vector<Purpose>& purposes) {
  const Dag dag = withoutCycles(purposes.size(), siblings.arcs);
  std::vector<int32_t> lastData(purposes.size(), noId);
  std::map<std::pair<int32_t, Purpose>, std::vector<Member>> sets;
  for (int32_t position = 0; position < std::ssize(dag.order); ++position) {
    const int32_t index = dag.order[position];
    if (purposes[index] == Purpose::Data) {
      lastData[index] = position;
    } else {
      sets[{lastData[index], purposes[index]}].push_back(siblings.members[index]);
    }
    for (const int32_t next : dag.graph.successors(index))
      lastData[next] = std::max(lastData[next], lastData[index]);
  }
  for (const auto& [key, members] : sets) {
    int64_t items = 0;
    for (const Member member : members) items += isGroup(member) ? tree.groups[groupOf(member)].itemCount : 1;
    if (items < leastItemsOfGroup || members.size() < 2 || members.size() + 2 > purposes.size()) continue;
    const GroupId group = addBlockIn(tree, container, titleOfArithmetic(key.second));
    for (const Member member : members) moveInto(tree, member, group);
  }
}

}  // namespace

std::string titleOfArithmetic(DataFlow::Purpose purpose) {
  return purpose == Purpose::Mask ? "Attention mask" : "Shape arithmetic";
}

void groupArithmetic(GroupTree& tree, const DataFlow& flow) {
  const std::vector<Purpose> ofScopes = purposesOfScopes(tree, flow);
  const std::vector<Siblings> siblings = siblingsByGroup(tree);
  for (GroupId group = 0; group < std::ssize(siblings); ++group) {
    if (tree.groups[group].kind == GroupKind::Line || ofScopes[group] != Purpose::Data) continue;
    std::vector<Purpose> purposes;
    for (const Member member : siblings[group].members)
      purposes.push_back(isGroup(member) ? ofScopes[groupOf(member)] : flow.purposeOf(member));
    if (std::ranges::any_of(purposes, [](Purpose purpose) { return purpose != Purpose::Data; }))
      gatherArithmetic(tree, group, siblings[group], purposes);
  }
}

}  // namespace opscope::diagram
