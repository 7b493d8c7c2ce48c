#pragma once

#include <limits>

#include "diagram/group_tree.h"

namespace opscope::diagram {

inline constexpr int expandAll = std::numeric_limits<int>::max();

// One view of a group tree.
struct Options {
  // So many levels of groups are open. Without it, a small model opens flat, but for the repeats of a long
  // one, and a large one as far as fits a screen. A flat picture, which `expandAll` gives too, has frames
  // only around calls and bodies.
  std::optional<int> expand;
  // Groups that the user opened (true) or closed (false), by key. These win over `expand`.
  std::map<std::string, bool> open;
  // Draws only a group and its neighbours, or what is within a few edges of an item.
  GroupId focusGroup = noId;
  ItemId focusItem = noId;

  bool showAttributes = false;
  bool showWeights = true;
  bool showNames = false;     // Of nodes in their boxes, and of tensors on their edges.
  bool showPlumbing = false;  // Lets `expand` open the groups that are set aside.
  bool noteRow = false;       // Leaves a row in each box for an overlay's value.
  bool horizontal = false;

  bool operator==(const Options&) const = default;
};

enum class GroupState : uint8_t {
  Closed,
  Framed,
  Dissolved,  // Open, with no frame.
};

// By group. A group inside a closed one has the state that it will have when it shows.
std::vector<GroupState> groupStates(const GroupTree& tree, const Options& options);

// Opens a group and those around it.
void open(const GroupTree& tree, GroupId group, Options& options);

// Opens what is closed around `item`. False if it showed already.
bool reveal(const GroupTree& tree, ItemId item, Options& options);

}  // namespace opscope::diagram
