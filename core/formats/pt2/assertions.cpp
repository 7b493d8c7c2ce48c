#include "formats/pt2/assertions.h"

#include <algorithm>

namespace opscope::pt2 {

void awaitAssertions(Graph& graph) {
  std::vector<bool> isNeeded(graph.values.size());
  for (const ValueId output : graph.outputs) isNeeded[output] = true;
  NodeId next = noId;
  for (auto id = static_cast<NodeId>(graph.nodes.size()) - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    const bool asserts = node.op == "_assert_scalar" || node.op == "_assert_async";
    if (asserts && next != noId) graph.nodes[next].controlInputs.push_back(id);
    if (std::ranges::none_of(node.outputs,
                             [&](ValueId output) { return output != noId && isNeeded[output]; }))
      continue;
    next = id;
    for (const ValueId input : node.inputs) {
      if (input != noId) isNeeded[input] = true;
    }
  }
}

}  // namespace opscope::pt2
