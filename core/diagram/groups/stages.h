#pragma once

#include "diagram/groups/data_flow.h"

// The steps of buildGroupTree. A step moves things by setting Item::group and Group::parent; `tidy` then
// makes the rest of the tree agree. Until the last step, a group's key need not be unique.
namespace opscope::diagram {

// Fills in the instances, items and links, and the groups of calls, bodies and what is set aside.
void instantiate(GroupTree& tree, const Task& task);
void groupByModules(GroupTree& tree);  // Leaves the tree tidy.
void groupWithinModules(GroupTree& tree);
void groupByNames(GroupTree& tree);
void groupMotifs(GroupTree& tree, const DataFlow& flow);
void groupArithmetic(GroupTree& tree, const DataFlow& flow);
void groupByStructure(GroupTree& tree, const Task& task);
void nameBlocks(GroupTree& tree, const DataFlow& flow);
// Numbers the groups parents first, and fills in their children, depths, counts and structures.
void tidy(GroupTree& tree);

GroupId addGroup(GroupTree& tree, GroupKind kind, GroupId parent, std::string key, std::string title);
GroupId addBlockIn(GroupTree& tree, GroupId parent, const std::string& title);
std::string titleOfArithmetic(DataFlow::Purpose purpose);

// Fewer are read more easily than a box that hides them.
inline constexpr int64_t leastItemsOfGroup = 4;

// A line of code or a motif, which is read best undivided.
bool isOneThing(const Group& group);

// An item or a group as the child of a group: items count up from 0 and groups down from -1.
using Member = int32_t;
constexpr Member groupMember(GroupId group) { return ~group; }
constexpr bool isGroup(Member member) { return member < 0; }
constexpr GroupId groupOf(Member member) { return ~member; }
void moveInto(GroupTree& tree, Member member, GroupId group);

// A node's or value's name within its graph, or a group's key.
std::string_view pathOf(const GroupTree& tree, Member member);

// A link as the innermost group that holds both its ends sees it.
struct LiftedLink {
  GroupId group = rootGroup;
  Member from = 0;
  Member to = 0;
};
LiftedLink lifted(const GroupTree& tree, const Link& link);

// By item. Inputs and outputs stay outside of groups, unless a graph has too many to show.
std::vector<bool> pinnedItems(const GroupTree& tree);

// The children of a group that may be grouped further, and the arcs between their positions in that list.
// Its inputs, outputs, own node, bodies and what is set aside stay where they are.
struct Siblings {
  std::vector<Member> members;
  std::vector<Arc> arcs;
};
std::vector<Siblings> siblingsByGroup(const GroupTree& tree);

uint64_t scrambled(uint64_t hash);
uint64_t structureOf(const GroupTree& tree, Member member);

}  // namespace opscope::diagram
