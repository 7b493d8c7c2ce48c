#include "diagram/options.h"

#include <algorithm>
#include <queue>

#include "diagram/digraph.h"

namespace opscope::diagram {
namespace {

constexpr int64_t mostFlatItems = 160;
// Modules say more than a long chain of ops, so they stay in the picture.
constexpr int64_t mostOpenItemsInModules = 30;
// A flat picture with a longer path than this is a strip of many screens, so its repeats stay piles.
constexpr int32_t longestFlatPath = 40;
constexpr int32_t leastRepeatsOfPile = 3;
constexpr int64_t leastItemsOfPiledBlock = 3;
// An overview grows to the first many boxes for detail, and to the second to get past a group that wraps it
// all.
constexpr int64_t overviewBoxes = 16;
constexpr int64_t mostOverviewBoxes = 30;

bool isHeldBack(const Group& group, const Options& options) {
  return group.kind == GroupKind::Aside && !options.showPlumbing;
}

int64_t itemsOnShow(const GroupTree& tree, GroupId top, const Options& options) {
  int64_t items = tree.groups[top].itemCount;
  for (const GroupId child : tree.groups[top].groups) {
    if (isHeldBack(tree.groups[child], options)) items -= tree.groups[child].itemCount;
  }
  return items;
}

// Inputs and outputs stand side by side, so they hardly count.
int64_t boxesDirectlyIn(const GroupTree& tree, const Group& group) {
  const auto hasBox = [&](ItemId item) {
    return tree.categoryOf(item) != Category::Terminal && item != group.call;
  };
  return std::ssize(group.groups) + std::count_if(group.items.begin(), group.items.end(), hasBox);
}

bool holdsRepeat(const GroupTree& tree, const Group& group) {
  return std::ranges::any_of(group.groups,
                             [&](GroupId child) { return tree.groups[child].kind == GroupKind::Repeat; });
}

// Opens the largest groups while the picture stays small. A repeat says more closed.
void openOverview(const GroupTree& tree, GroupId top, const Options& options,
                  std::vector<GroupState>& states) {
  const int64_t total = itemsOnShow(tree, top, options);
  int64_t boxes = 1;
  std::priority_queue<std::pair<int64_t, GroupId>> candidates;
  for (candidates.emplace(total, top); !candidates.empty();) {
    const auto [items, id] = candidates.top();
    candidates.pop();
    const Group& group = tree.groups[id];
    const int64_t after = boxes - 1 + boxesDirectlyIn(tree, group);
    const bool dominates =
        2 * items > total ||
        (4 * items > total && 5 * items > 4 * tree.groups[std::max(group.parent, rootGroup)].itemCount);
    const bool wrapsAll =
        10 * items > 9 * total || (dominates && group.kind != GroupKind::Block && after <= mostOverviewBoxes);
    // An encoder beside a decoder is as much of the model's outline.
    const bool holdsLayers = group.kind == GroupKind::Module && holdsRepeat(tree, group);
    const bool fits = 8 * items > total && after <= (holdsLayers ? mostOverviewBoxes : overviewBoxes);
    const bool eligible = group.kind != GroupKind::Repeat &&
                          (group.kind != GroupKind::Line || 10 * items > 9 * total) &&
                          !isHeldBack(group, options);
    if (id != top && !(eligible && (wrapsAll || fits))) continue;
    states[id] = GroupState::Framed;
    boxes = after;
    for (const GroupId child : group.groups) candidates.emplace(tree.groups[child].itemCount, child);
  }
}

// The most boxes on a path, without what is set aside.
int32_t longestPathOf(const GroupTree& tree) {
  std::vector<bool> aside(tree.groups.size());
  for (size_t id = 1; id < aside.size(); ++id)
    aside[id] = tree.groups[id].kind == GroupKind::Aside || aside[tree.groups[id].parent];
  std::vector<Arc> arcs;
  for (const Link& link : tree.links) {
    if (!aside[tree.items[link.to].group]) arcs.push_back({link.from, link.to});
  }
  const std::vector<int32_t> depths = depthsIn(withoutCycles(tree.items.size(), arcs));
  return depths.empty() ? 0 : std::ranges::max(depths) + 1;
}

bool isWorthPiling(const Group& group) {
  return group.kind == GroupKind::Repeat && group.repeats >= leastRepeatsOfPile &&
         group.itemCount >= leastItemsOfPiledBlock * group.repeats;
}

// A pile opens to its blocks, and each of those flat.
bool staysClosedInStrip(const GroupTree& tree, const Group& group) {
  return isWorthPiling(group) || isWorthPiling(tree.groups[group.parent]);
}

GroupState flatState(const Group& group) {
  const bool framed =
      group.kind == GroupKind::Call || group.kind == GroupKind::Body || group.kind == GroupKind::Aside;
  return framed ? GroupState::Framed : GroupState::Dissolved;
}

}  // namespace

std::vector<GroupState> groupStates(const GroupTree& tree, const Options& options) {
  const GroupId top = options.focusGroup != noId ? options.focusGroup : rootGroup;
  const bool showsModules = tree.groups[top].followsModules && options.expand != expandAll;
  const bool flat = options.expand ? *options.expand == expandAll
                                   : itemsOnShow(tree, top, options) <=
                                         (showsModules ? mostOpenItemsInModules : mostFlatItems);
  const bool isStrip = flat && !options.expand && top == rootGroup && longestPathOf(tree) > longestFlatPath;
  std::vector<GroupState> states(tree.groups.size(), GroupState::Closed);
  if (!flat && !options.expand) openOverview(tree, top, options, states);
  for (GroupId id = 0; id < std::ssize(tree.groups); ++id) {
    const Group& group = tree.groups[id];
    if (options.focusItem != noId || !tree.isInside(id, top)) {
      states[id] = GroupState::Dissolved;
    } else if (id != top && (isHeldBack(group, options) || (isStrip && staysClosedInStrip(tree, group)))) {
      states[id] = GroupState::Closed;
    } else if (id != top && flat) {
      states[id] = showsModules && group.kind == GroupKind::Module ? GroupState::Framed : flatState(group);
    } else if (group.depth - tree.groups[top].depth <= options.expand.value_or(0)) {
      states[id] = GroupState::Framed;
    }
    const auto chosen = options.open.find(group.key);
    if (chosen != options.open.end() && id != top && tree.isInside(id, top)) {
      states[id] = chosen->second ? GroupState::Framed : GroupState::Closed;
    }
  }
  states[rootGroup] = GroupState::Dissolved;
  return states;
}

void open(const GroupTree& tree, GroupId group, Options& options) {
  for (const GroupId outer : tree.pathTo(group)) options.open[tree.groups[outer].key] = true;
}

bool reveal(const GroupTree& tree, ItemId item, Options& options) {
  const std::vector<GroupState> states = groupStates(tree, options);
  bool changed = false;
  for (const GroupId group : tree.pathTo(tree.items[item].group)) {
    // A closed call shows as its own node.
    if (states[group] != GroupState::Closed || tree.groups[group].call == item) continue;
    options.open[tree.groups[group].key] = true;
    changed = true;
  }
  return changed;
}

}  // namespace opscope::diagram
