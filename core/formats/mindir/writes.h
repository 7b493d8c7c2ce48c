#pragma once

#include <map>
#include <set>

#include "formats/mindir/primitives.h"

// An op that writes to a tensor gives the new content as its result, and later nodes read that result
// instead. This holds within a graph. A model in which a write is seen in any other way does not run.
namespace opscope::mindir {

// Follows one graph's nodes in the file's order, which respects the monads.
class WriteTracker {
 public:
  ValueId current(ValueId value) const;
  // `places` are the node's inputs that do not come from a Load.
  void add(const Graph& graph, const Node& node, bool touchesMemory, const std::vector<ValueId>& places);

  std::set<ValueId> written;  // Each as it was before the first write.
  std::string fault;

 private:
  ValueId firstOf(ValueId value) const;

  std::map<ValueId, ValueId> first_;
  std::map<ValueId, ValueId> latest_;  // By the first.
  std::set<ValueId> shared_;           // Views, and what they show.
};

// Leaves every node without a result if a write cannot be followed. There is one tracker for each graph.
void refuseUnfollowedWrites(Model& model, std::vector<WriteTracker> trackers);

}  // namespace opscope::mindir
