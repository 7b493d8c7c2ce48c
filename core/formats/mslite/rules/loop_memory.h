#pragma once

#include <map>

#include "formats/lowering/node_view.h"

namespace opscope::mslite {

// The runtime works out a subgraph's sizes, and the bounds of its slices, again only when the shapes of its
// arguments change. So in a loop `x[i]` stays what it was in the first iteration. While one of these lives,
// it notes a doubt at each node of this thread whose sizes or bounds move like that.
class LoopMemory {
 public:
  LoopMemory();
  ~LoopMemory();
  LoopMemory(const LoopMemory&) = delete;
  LoopMemory& operator=(const LoopMemory&) = delete;

  static void enter(const Graph& graph, const Values& arguments);
  static void check(const NodeView& node, const Values& results);

 private:
  using Shapes = std::vector<Shape>;
  struct Settled {
    Shapes inputs;
    Shapes results;  // And the bounds.
  };
  struct Visit {
    Shapes arguments;
    std::map<const Node*, Settled> nodes;
  };

  std::map<const Graph*, Visit> visits_;
};

}  // namespace opscope::mslite
