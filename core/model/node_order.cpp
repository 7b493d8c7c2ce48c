#include "model/node_order.h"

#include <queue>

namespace opscope {

std::vector<NodeId> producersOf(const Graph& graph, NodeId node) {
  std::vector<NodeId> producers;
  for (const ValueId input : graph.nodes[node].inputs) {
    if (input != noId && graph.values[input].producer != noId)
      producers.push_back(graph.values[input].producer);
  }
  return producers;
}

std::vector<NodeId> executionOrder(const Graph& graph) {
  const auto count = static_cast<NodeId>(graph.nodes.size());
  std::vector<std::vector<NodeId>> readers(count);
  std::vector<size_t> awaited(count);
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (NodeId node = 0; node < count; ++node) {
    const std::vector<NodeId> producers = producersOf(graph, node);
    for (const NodeId producer : producers) readers[producer].push_back(node);
    awaited[node] = producers.size();
    if (producers.empty()) ready.push(node);
  }
  std::vector<NodeId> order;
  order.reserve(count);
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const NodeId reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (NodeId node = 0; node < count; ++node) {
    if (awaited[node] > 0) order.push_back(node);
  }
  return order;
}

}  // namespace opscope
