#include "runner/interpreter/loops.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"

namespace opscope {
namespace {

NodeId producerOf(const Graph& graph, ValueId value) {
  return value == noId ? noId : graph.values[value].producer;
}

// The Enter of the loop variable that an Exit leads out: Exit <- Switch <- Merge <- Enter.
NodeId enterBehind(const Graph& graph, NodeId exit) {
  NodeId current = exit;
  for (int hops = 0; hops < 16 && current != noId; ++hops) {
    const Node& node = graph.nodes[current];
    if (node.role == Role::Enter) return current;
    current = noId;
    for (const ValueId input : node.inputs) {
      current = producerOf(graph, input);
      if (current == noId || graph.nodes[current].role != Role::NextIteration) break;
    }
  }
  return noId;
}

class LoopFinder {
 public:
  explicit LoopFinder(const Graph& graph) : graph_(graph), own_(graph.nodes.size(), noId) {}

  Loops find() {
    groupEnters();
    if (enters_.empty()) return {};
    linkSuccessors();
    reachedBy_.resize(graph_.nodes.size());
    for (LoopId loop = 0; loop < std::ssize(enters_); ++loop) flood(loop);
    nest();
    for (NodeId node = 0; node < std::ssize(graph_.nodes); ++node) {
      result_.innermost.push_back(deepest(reachedBy_[node]));
    }
    for (NodeId node = 0; node < std::ssize(graph_.nodes); ++node) addToLoops(node);
    return std::move(result_);
  }

 private:
  void groupEnters() {
    std::map<std::string, LoopId> byName;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (graph_.nodes[id].role != Role::Enter) continue;
      const auto* name = std::get_if<std::string>(graph_.nodes[id].attribute("frame_name"));
      own_[id] = byName.try_emplace(name != nullptr ? *name : "", byName.size()).first->second;
      enters_.resize(byName.size());
      enters_[own_[id]].push_back(id);
    }
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      const NodeId enter = graph_.nodes[id].role == Role::Exit ? enterBehind(graph_, id) : noId;
      if (enter != noId) own_[id] = own_[enter];
    }
  }

  void linkSuccessors() {
    successors_.resize(graph_.nodes.size());
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      for (const ValueId input : graph_.nodes[id].inputs) {
        if (const NodeId producer = producerOf(graph_, input); producer != noId)
          successors_[producer].push_back(id);
      }
      for (const NodeId control : graph_.nodes[id].controlInputs) successors_[control].push_back(id);
    }
  }

  // A loop holds whatever follows its Enters, up to its own Exits.
  void flood(LoopId loop) {
    std::vector<NodeId> pending = enters_[loop];
    while (!pending.empty()) {
      const NodeId node = pending.back();
      pending.pop_back();
      std::vector<LoopId>& holders = reachedBy_[node];
      if (!holders.empty() && holders.back() == loop) continue;
      if (holders.size() == limits::nestingDepth)
        overLimit("loops nest past the limit of {}", limits::nestingDepth);
      holders.push_back(loop);
      if (graph_.nodes[node].role == Role::Exit && own_[node] == loop) continue;
      pending.insert(pending.end(), successors_[node].begin(), successors_[node].end());
    }
  }

  void nest() {
    std::vector<std::vector<LoopId>> around(enters_.size());
    for (LoopId loop = 0; loop < std::ssize(enters_); ++loop) {
      for (const NodeId enter : enters_[loop]) {
        if (reachedBy_[enter].size() > around[loop].size()) around[loop] = reachedBy_[enter];
      }
      depths_.push_back(around[loop].size());
    }
    result_.loops.resize(enters_.size());
    for (LoopId loop = 0; loop < std::ssize(enters_); ++loop) {
      std::erase_if(around[loop], [&](LoopId other) { return depths_[other] >= depths_[loop]; });
      result_.loops[loop].parent = deepest(around[loop]);
    }
    for (LoopId loop = 0; loop < std::ssize(enters_); ++loop) {
      for (LoopId outer = parent(loop); outer != noId; outer = parent(outer))
        result_.loops[outer].nested.push_back(loop);
    }
  }

  LoopId parent(LoopId loop) const { return result_.loops[loop].parent; }

  LoopId deepest(const std::vector<LoopId>& loops) const {
    const auto found = std::max_element(loops.begin(), loops.end(),
                                        [&](LoopId a, LoopId b) { return depths_[a] < depths_[b]; });
    return found == loops.end() ? noId : *found;
  }

  bool holds(LoopId loop, NodeId node) const {
    LoopId current = node == noId ? noId : result_.of(node);
    while (current != noId && current != loop) current = parent(current);
    return current == loop;
  }

  void addToLoops(NodeId node) {
    for (LoopId id = result_.of(node); id != noId; id = parent(id)) {
      Loop& loop = result_.loops[id];
      loop.nodes.push_back(node);
      for (const ValueId input : graph_.nodes[node].inputs) {
        if (input != noId && !holds(id, producerOf(graph_, input))) loop.outerValues.push_back(input);
      }
      for (const NodeId control : graph_.nodes[node].controlInputs) {
        if (!holds(id, control)) loop.outerNodes.push_back(control);
      }
    }
  }

  const Graph& graph_;
  std::vector<LoopId> own_;  // For Enter and Exit nodes.
  std::vector<std::vector<NodeId>> enters_;
  std::vector<std::vector<NodeId>> successors_;
  std::vector<std::vector<LoopId>> reachedBy_;
  std::vector<size_t> depths_;
  Loops result_;
};

}  // namespace

LoopId Loops::entered(NodeId node, LoopId current) const {
  LoopId loop = of(node);
  while (loop != noId && loop != current && loops[loop].parent != current) loop = loops[loop].parent;
  return loop == current ? noId : loop;
}

Loops findLoops(const Graph& graph) { return LoopFinder(graph).find(); }

}  // namespace opscope
