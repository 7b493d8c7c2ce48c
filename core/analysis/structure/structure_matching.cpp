#include "analysis/structure/structure_matching.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

namespace opscope {
namespace {

using Key = uint64_t;  // 0 stands for no key.
using Keys = std::vector<Key>;
using Partners = GraphMatch::Partners;

constexpr int neighbourhoodRadius = 8;

Key mixed(Key key, Key more) {
  key = (key ^ (key >> 29)) * 0x9e3779b97f4a7c15 + more;
  return (key ^ (key >> 32)) * 0xd6e8feb86659fd93 | 1;
}

Key keyOf(std::string_view text) { return text.empty() ? 0 : std::hash<std::string_view>()(text); }

Key contentOf(const Weight& weight) {
  const Tensor tensor = weight.repeatedElement().valid() ? weight.repeatedElement() : weight.load();
  return keyOf(asText(tensor.bytes()));
}

// Pairs the free items whose key is on each side just once. Gives those of A.
std::vector<int32_t> pairUnique(const Keys& a, const Keys& b, Partners& partners) {
  constexpr int32_t several = -2;
  const auto index = [](const Keys& keys, const std::vector<int32_t>& taken) {
    std::unordered_map<Key, int32_t> items;
    for (int32_t i = 0; i < std::ssize(keys); ++i) {
      if (keys[i] != 0 && taken[i] == noId && !items.emplace(keys[i], i).second) items[keys[i]] = several;
    }
    return items;
  };
  const auto inA = index(a, partners.ofA);
  const auto inB = index(b, partners.ofB);
  std::vector<int32_t> paired;
  for (const auto& [key, i] : inA) {
    const auto found = inB.find(key);
    if (i == several || found == inB.end() || found->second == several) continue;
    partners.ofA[i] = found->second;
    partners.ofB[found->second] = i;
    paired.push_back(i);
  }
  std::sort(paired.begin(), paired.end());
  return paired;
}

Partners noPartners(size_t a, size_t b) {
  return {std::vector<int32_t>(a, noId), std::vector<int32_t>(b, noId)};
}

// By name, and the rest in their order.
Partners pairPorts(const Graph& a, const std::vector<ValueId>& inA, const Graph& b,
                   const std::vector<ValueId>& inB, bool byName) {
  const auto names = [](const Graph& graph, const std::vector<ValueId>& ports) {
    Keys keys(ports.size());
    for (size_t i = 0; i < ports.size(); ++i) keys[i] = keyOf(graph.values[ports[i]].name);
    return keys;
  };
  Partners partners = noPartners(inA.size(), inB.size());
  if (byName) pairUnique(names(a, inA), names(b, inB), partners);
  for (int32_t i = 0, k = 0; i < std::ssize(inA); ++i) {
    while (k < std::ssize(inB) && partners.ofB[k] != noId) ++k;
    if (partners.ofA[i] != noId || k == std::ssize(inB)) continue;
    partners.ofA[i] = k;
    partners.ofB[k] = i;
  }
  return partners;
}

// One graph, with keys for its nodes that do not depend on names.
struct MatchedGraph {
  explicit MatchedGraph(const Graph& graph) : graph(graph), consumers(consumersOf(graph)) {
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      allNodes.push_back(id);
      ops.push_back(mixed(keyOf(graph.nodes[id].op), keyOf(graph.nodes[id].domain)));
      names.push_back(keyOf(stableName(graph, id)));
      namedOps.push_back(names.back() == 0 ? 0 : mixed(names.back(), ops.back()));
    }
  }

  NodeId producerOf(ValueId value) const { return value == noId ? noId : graph.values[value].producer; }

  Key describe(const Node& node, bool readsWeights) const {
    Key key = 0;
    for (const Attribute& attribute : node.attributes) {
      const bool isName =
          std::holds_alternative<GraphRef>(attribute.value) || attribute.name.starts_with('_');
      if (!isName) key += mixed(keyOf(attribute.name), keyOf(toString(attribute.value)));
    }
    for (const std::vector<ValueId>* values : {&node.inputs, &node.outputs}) {
      for (const ValueId value : *values) {
        if (value == noId || !graph.values[value].weight) continue;
        const Weight& weight = graph.values[value].weight.value();
        key = mixed(key, keyOf(weight.type().toString()) + (readsWeights ? contentOf(weight) : 0));
      }
    }
    return key;
  }

  // A node with a partner is known by that alone.
  void describeNodes(const std::vector<int32_t>& partners, bool isA, bool readsWeights, const Task& task) {
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      task.throwIfCancelled();
      contents.push_back(mixed(ops[id], partners[id] == noId ? describe(graph.nodes[id], readsWeights)
                                        : isA                ? id
                                                             : partners[id]));
    }
    neighbourhoods = contents;
    for (int round = 0; round < neighbourhoodRadius; ++round) widenNeighbourhoods();
  }

  void widenNeighbourhoods() {
    Keys wider = neighbourhoods;
    for (size_t id = 0; id < wider.size(); ++id) {
      const std::vector<ValueId>& inputs = graph.nodes[id].inputs;
      for (size_t position = 0; position < inputs.size(); ++position) {
        const NodeId producer = producerOf(inputs[position]);
        if (producer == noId) continue;
        wider[id] += mixed(neighbourhoods[producer], 2 * position);
        wider[producer] += mixed(neighbourhoods[id], 2 * position + 1);
      }
    }
    neighbourhoods = std::move(wider);
  }

  const Graph& graph;
  std::vector<std::vector<NodeId>> consumers;
  std::vector<NodeId> allNodes;
  Keys ops;
  Keys names;
  Keys namedOps;
  Keys contents;        // The op, attributes and weights.
  Keys neighbourhoods;  // Those of the nodes around it too.
};

class Matcher {
 public:
  Matcher(const Graph& a, const Graph& b, bool byPortNames)
      : a_(a),
        b_(b),
        match_{noPartners(a.nodes.size(), b.nodes.size()), pairPorts(a, a.inputs, b, b.inputs, byPortNames),
               pairPorts(a, a.outputs, b, b.outputs, byPortNames)} {}

  GraphMatch run(bool readsWeights, const Task& task) {
    Partners& nodes = match_.nodes;
    pairUnique(a_.namedOps, b_.namedOps, nodes);
    const auto hasFree = [](const std::vector<int32_t>& partners) {
      return std::count(partners.begin(), partners.end(), noId) > 0;
    };
    if (!hasFree(nodes.ofA) || !hasFree(nodes.ofB)) return match_;
    a_.describeNodes(nodes.ofA, true, readsWeights, task);
    b_.describeNodes(nodes.ofB, false, readsWeights, task);
    // From the surest evidence to the weakest.
    pairUnique(a_.neighbourhoods, b_.neighbourhoods, nodes);
    spread(&MatchedGraph::neighbourhoods);
    spread(&MatchedGraph::contents);
    pairUnique(a_.contents, b_.contents, nodes);
    spread(&MatchedGraph::contents);
    spread(&MatchedGraph::ops);
    pairUnique(a_.names, b_.names, nodes);
    pairReplacedOps();
    spread(&MatchedGraph::ops);
    pairInOrder(a_.allNodes, b_.allNodes, &MatchedGraph::neighbourhoods);  // Those that no edge leads to.
    return match_;
  }

 private:
  bool areFree(NodeId a, NodeId b) const {
    return a != noId && b != noId && match_.nodes.ofA[a] == noId && match_.nodes.ofB[b] == noId;
  }

  void pair(NodeId a, NodeId b) {
    match_.nodes.ofA[a] = b;
    match_.nodes.ofB[b] = a;
    pending_.push_back(a);
  }

  void pairIfAlike(NodeId a, NodeId b, Keys MatchedGraph::*keys) {
    if (areFree(a, b) && (a_.*keys)[a] == (b_.*keys)[b]) pair(a, b);
  }

  // Nodes that their keys do not tell apart are paired in the order of the files.
  void pairInOrder(const std::vector<NodeId>& a, const std::vector<NodeId>& b, Keys MatchedGraph::*keys) {
    std::multimap<Key, NodeId> free;
    for (const NodeId id : b) {
      if (match_.nodes.ofB[id] == noId) free.emplace((b_.*keys)[id], id);
    }
    for (const NodeId id : a) {
      const auto found = free.lower_bound((a_.*keys)[id]);
      if (match_.nodes.ofA[id] != noId || found == free.end() || found->first != (a_.*keys)[id]) continue;
      pair(id, found->second);
      free.erase(found);
    }
  }

  // Pairs the nodes with equal keys that stand at the same edge of paired nodes and ports, and so on from
  // those. Edges are followed backward first, since a tensor has only one producer.
  void spread(Keys MatchedGraph::*keys) {
    std::deque<std::pair<ValueId, ValueId>> tensors;
    pending_.clear();
    for (NodeId id = 0; id < std::ssize(a_.graph.nodes); ++id) {
      if (match_.nodes.ofA[id] != noId) pending_.push_back(id);
    }
    for (size_t i = 0; i < a_.graph.outputs.size(); ++i) {
      if (const int32_t k = match_.outputs.ofA[i]; k != noId)
        pairIfAlike(a_.producerOf(a_.graph.outputs[i]), b_.producerOf(b_.graph.outputs[k]), keys);
    }
    for (size_t i = 0; i < a_.graph.inputs.size(); ++i) {
      if (const int32_t k = match_.inputs.ofA[i]; k != noId)
        tensors.emplace_back(a_.graph.inputs[i], b_.graph.inputs[k]);
    }
    while (!pending_.empty() || !tensors.empty()) {
      if (pending_.empty()) {
        const auto [a, b] = tensors.front();
        if (a != noId && b != noId) pairInOrder(a_.consumers[a], b_.consumers[b], keys);
        tensors.pop_front();
        continue;
      }
      const Node& a = a_.graph.nodes[pending_.front()];
      const Node& b = b_.graph.nodes[match_.nodes.ofA[pending_.front()]];
      pending_.pop_front();
      for (size_t i = 0; i < std::min(a.inputs.size(), b.inputs.size()); ++i)
        pairIfAlike(a_.producerOf(a.inputs[i]), b_.producerOf(b.inputs[i]), keys);
      for (size_t i = 0; i < std::min(a.controlInputs.size(), b.controlInputs.size()); ++i)
        pairIfAlike(a.controlInputs[i], b.controlInputs[i], keys);
      for (size_t i = 0; i < std::min(a.outputs.size(), b.outputs.size()); ++i)
        tensors.emplace_back(a.outputs[i], b.outputs[i]);
    }
  }

  // A node of another op that is fed and read just as the old one was stands in its place.
  void pairReplacedOps() {
    const auto pairIfFedAlike = [&](ValueId inA, ValueId inB) {
      const NodeId a = a_.producerOf(inA);
      const NodeId b = b_.producerOf(inB);
      if (!areFree(a, b) || a_.graph.nodes[a].inputs.empty() || b_.graph.nodes[b].inputs.empty()) return;
      const NodeId feederA = a_.producerOf(a_.graph.nodes[a].inputs[0]);
      const NodeId feederB = b_.producerOf(b_.graph.nodes[b].inputs[0]);
      if (feederA == noId ? feederB == noId : feederB != noId && match_.nodes.ofA[feederA] == feederB)
        pair(a, b);
    };
    for (size_t i = 0; i < a_.graph.outputs.size(); ++i) {
      if (const int32_t k = match_.outputs.ofA[i]; k != noId)
        pairIfFedAlike(a_.graph.outputs[i], b_.graph.outputs[k]);
    }
    for (size_t id = 0; id < a_.graph.nodes.size(); ++id) {
      if (match_.nodes.ofA[id] == noId) continue;
      const std::vector<ValueId>& a = a_.graph.nodes[id].inputs;
      const std::vector<ValueId>& b = b_.graph.nodes[match_.nodes.ofA[id]].inputs;
      for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) pairIfFedAlike(a[i], b[i]);
    }
  }

  MatchedGraph a_;
  MatchedGraph b_;
  GraphMatch match_;
  std::deque<NodeId> pending_;  // Paired nodes of A whose edges are still to be followed.
};

}  // namespace

GraphMatch matchGraphs(const Graph& a, const Graph& b, bool byPortNames, bool readsWeights,
                       const Task& task) {
  return Matcher(a, b, byPortNames).run(readsWeights, task);
}

std::string stableName(const Graph& graph, NodeId node) {
  const std::string name = graph.nodeName(node);
  return name.find_first_not_of("0123456789") == std::string::npos ? "" : name;
}

}  // namespace opscope
