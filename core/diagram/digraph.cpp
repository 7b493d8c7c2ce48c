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

// Finds what lies more than one arc after a vertex, breadth first.
class DetourSearch {
 public:
  DetourSearch(const Dag& dag, const std::vector<bool>& blocked)
      : graph_(dag.graph),
        blocked_(blocked),
        position_(positionsIn(dag.order)),
        queuedBy_(dag.order.size(), -1),
        reachedBy_(dag.order.size(), -1) {}

  void run(int32_t start, const std::vector<int32_t>& targets) {
    constexpr int64_t stepsPerTarget = 200;
    int32_t limit = 0;
    for (const int32_t target : targets) limit = std::max(limit, position_[target]);
    const auto enqueue = [&](int32_t vertex) {
      if (position_[vertex] >= limit || blocked_[vertex] || queuedBy_[vertex] == start) return;
      queuedBy_[vertex] = start;
      queue_.push_back(vertex);
    };
    queue_.clear();
    for (const int32_t next : graph_.successors(start)) enqueue(next);
    int64_t steps = stepsPerTarget * std::ssize(targets);
    for (size_t done = 0; done < queue_.size();) {
      for (const int32_t next : graph_.successors(queue_[done++])) {
        if (--steps < 0) return;
        reachedBy_[next] = start;
        enqueue(next);
      }
    }
  }

  bool hasDetour(Arc arc) const { return reachedBy_[arc.to] == arc.from; }

 private:
  const Digraph& graph_;
  const std::vector<bool>& blocked_;
  std::vector<int32_t> position_;
  // By vertex: the start of the last search that did so.
  std::vector<int32_t> queuedBy_;
  std::vector<int32_t> reachedBy_;
  std::vector<int32_t> queue_;
};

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
  const std::vector<int32_t> position = positionsIn(order);
  std::vector<Arc> forward;
  for (const Arc& arc : arcs) {
    if (position[arc.from] < position[arc.to]) forward.push_back(arc);
  }
  return {Digraph(size, forward), std::move(order)};
}

std::vector<int32_t> depthsIn(const Dag& dag) {
  std::vector<int32_t> depths(dag.order.size());
  for (const int32_t vertex : dag.order) {
    for (const int32_t next : dag.graph.successors(vertex))
      depths[next] = std::max(depths[next], depths[vertex] + 1);
  }
  return depths;
}

std::vector<int32_t> positionsIn(std::span<const int32_t> order) {
  std::vector<int32_t> position(order.size());
  for (int32_t i = 0; i < std::ssize(order); ++i) position[order[i]] = i;
  return position;
}

// In a graph without cycles, all arcs that have a detour can go at once.
std::vector<bool> impliedArcs(std::span<const Arc> arcs, const std::vector<bool>& optional,
                              const std::vector<bool>& blocked) {
  std::vector<bool> implied(arcs.size());
  if (std::find(optional.begin(), optional.end(), true) == optional.end()) return implied;
  const Dag dag = withoutCycles(blocked.size(), arcs);
  DetourSearch search(dag, blocked);
  std::vector<int32_t> starts;
  starts.reserve(arcs.size());
  for (const Arc& arc : arcs) starts.push_back(arc.from);
  std::vector<int32_t> boundTo(blocked.size(), -1);  // By vertex: a start with an arc to it that must stay.
  for (const std::vector<int32_t>& leaving : indicesByLabel(starts)) {
    std::vector<int32_t> targets;
    for (const int32_t i : leaving) {
      if (optional[i]) {
        targets.push_back(arcs[i].to);
      } else {
        boundTo[arcs[i].to] = arcs[i].from;
      }
    }
    if (targets.empty()) continue;
    search.run(arcs[leaving.front()].from, targets);
    for (const int32_t i : leaving) {
      const Arc arc = arcs[i];
      implied[i] = optional[i] && !blocked[arc.to] && (boundTo[arc.to] == arc.from || search.hasDetour(arc));
    }
  }
  return implied;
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
