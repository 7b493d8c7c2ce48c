#include "diagram/digraph.h"

#include <algorithm>
#include <numeric>

namespace opscope::diagram {
namespace {

// A search that starts at the sources meets each cycle at its entrance, so the arc that closes it is the
// one that leads backward in this order.
std::vector<int32_t> reversePostorder(const Digraph& graph) {
  std::vector<int32_t> order;
  std::vector<uint8_t> seen(graph.size());
  std::vector<std::pair<int32_t, size_t>> stack;
  const auto enter = [&](int32_t vertex) {
    if (seen[vertex] == 0) stack.emplace_back(vertex, 0);
    seen[vertex] = 1;
  };
  for (const bool sourcesOnly : {true, false}) {
    for (int32_t start = 0; start < graph.size(); ++start) {
      if (!sourcesOnly || graph.predecessors(start).empty()) enter(start);
      while (!stack.empty()) {
        const auto successors = graph.successors(stack.back().first);
        if (stack.back().second < successors.size()) {
          enter(successors[stack.back().second++]);
        } else {
          order.push_back(stack.back().first);
          stack.pop_back();
        }
      }
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace

Digraph::Lists::Lists(size_t size, std::span<const Arc> arcs, int32_t Arc::*key, int32_t Arc::*entry)
    : starts(size + 1), entries(arcs.size()) {
  for (const Arc& arc : arcs) ++starts[arc.*key];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (size_t i = arcs.size(); i-- > 0;) entries[--starts[arcs[i].*key]] = arcs[i].*entry;
}

Digraph::Digraph(size_t size, std::span<const Arc> arcs)
    : out_(size, arcs, &Arc::from, &Arc::to), in_(size, arcs, &Arc::to, &Arc::from) {}

std::vector<int32_t> Digraph::components() const {
  std::vector<int32_t> component(size(), -1);
  std::vector<int32_t> pending;
  int32_t count = 0;
  for (int32_t start = 0; start < size(); ++start) {
    if (component[start] >= 0) continue;
    component[start] = count++;
    for (pending = {start}; !pending.empty();) {
      const int32_t vertex = pending.back();
      pending.pop_back();
      for (const auto& neighbours : {successors(vertex), predecessors(vertex)}) {
        for (const int32_t next : neighbours) {
          if (component[next] < 0) pending.push_back(next);
          component[next] = component[start];
        }
      }
    }
  }
  return component;
}

Dag withoutCycles(size_t size, std::span<const Arc> arcs) {
  std::vector<int32_t> order = reversePostorder(Digraph(size, arcs));
  std::vector<size_t> position(size);
  for (size_t i = 0; i < size; ++i) position[order[i]] = i;
  std::vector<Arc> forward;
  for (const Arc& arc : arcs) {
    if (position[arc.from] < position[arc.to]) forward.push_back(arc);
  }
  return {Digraph(size, forward), std::move(order)};
}

std::vector<std::vector<int32_t>> indicesByLabel(std::span<const int32_t> labels) {
  std::vector<std::vector<int32_t>> indices;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] < 0) continue;
    indices.resize(std::max<size_t>(indices.size(), labels[i] + 1));
    indices[labels[i]].push_back(static_cast<int32_t>(i));
  }
  return indices;
}

}  // namespace opscope::diagram
