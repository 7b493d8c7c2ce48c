#include "diagram/layout/nesting.h"

#include <unordered_map>

#include "diagram/digraph.h"

namespace opscope::diagram {
namespace {

constexpr int32_t longestSourceChain = 8;
constexpr int32_t furthestFromReader = 16;

// A few steps that prepare an input for a far reader belong with the reader. Where each layer prepares a
// shared input anew, the copies would otherwise stand side by side at the top.
void lowerSourceChains(const Dag& dag, const std::vector<int32_t>& depths, std::vector<int32_t>& rank) {
  for (auto v = dag.order.rbegin(); v != dag.order.rend(); ++v) {
    const auto readers = dag.graph.successors(*v);
    if (readers.empty() || depths[*v] > longestSourceChain) continue;
    int32_t lowest = INT32_MAX;
    for (const int32_t reader : readers) lowest = std::min(lowest, rank[reader] - 1);
    if (lowest - rank[*v] > furthestFromReader || depths[*v] == 0) rank[*v] = lowest;
  }
}

// Ranks that keep edges short, in linear time: everything moves down to its users, then up to its sources,
// and then each vertex moves toward the side on which it has more edges.
std::vector<int32_t> ranksOf(const Dag& dag) {
  const Digraph& graph = dag.graph;
  std::vector<int32_t> rank(graph.size());
  const auto surplus = [&](int32_t v) {
    return std::ssize(graph.successors(v)) - std::ssize(graph.predecessors(v));
  };
  const auto raise = [&](bool always) {
    for (const int32_t v : dag.order) {
      if (graph.predecessors(v).empty() || (!always && surplus(v) > 0)) continue;
      rank[v] = INT32_MIN;
      for (const int32_t before : graph.predecessors(v)) rank[v] = std::max(rank[v], rank[before] + 1);
    }
  };
  const auto lower = [&](bool always) {
    for (auto v = dag.order.rbegin(); v != dag.order.rend(); ++v) {
      if (graph.successors(*v).empty() || (!always && surplus(*v) < 0)) continue;
      rank[*v] = INT32_MAX;
      for (const int32_t after : graph.successors(*v)) rank[*v] = std::min(rank[*v], rank[after] - 1);
    }
  };
  raise(true);
  const std::vector<int32_t> depths = rank;
  for (const bool always : {true, false, false}) {
    lower(always);
    raise(always);
  }
  lowerSourceChains(dag, depths, rank);
  return rank;
}

class Splitter {
 public:
  Splitter(const Plan& plan, Nesting& nesting) : plan_(plan), nesting_(nesting) {}

  // Climbs from both ends to the level that holds both.
  std::vector<int32_t> split(int32_t index) {
    const Plan::Edge& edge = plan_.edges[index];
    std::vector<int32_t> leaving;
    std::vector<int32_t> entering;
    Leg middle = {.from = edge.from, .to = edge.to, .edge = index, .outermost = true};
    while (levelOf(middle.from) != levelOf(middle.to)) {
      if (nesting_.depths[levelOf(middle.from)] > nesting_.depths[levelOf(middle.to)]) {
        const int32_t port = portOf(Vertex::Exit, levelOf(middle.from), edge.bundle);
        leaving.push_back(
            legOf({.from = middle.from, .to = port, .fromPort = middle.fromPort, .edge = index}));
        middle.from = nesting_.frameVertex(levelOf(port));
        middle.fromPort = port;
      } else {
        const int32_t port = portOf(Vertex::Entrance, levelOf(middle.to), edge.bundle);
        entering.push_back(legOf({.from = port, .to = middle.to, .toPort = middle.toPort, .edge = index}));
        middle.to = nesting_.frameVertex(levelOf(port));
        middle.toPort = port;
      }
    }
    leaving.push_back(legOf(middle));
    leaving.insert(leaving.end(), entering.rbegin(), entering.rend());
    return leaving;
  }

 private:
  static int64_t keyOf(int64_t a, int32_t b) { return a << 32 | b; }
  int32_t levelOf(int32_t vertex) const { return nesting_.vertices[vertex].level; }

  int32_t portOf(Vertex::Kind kind, int32_t level, int32_t bundle) {
    const auto [port, isNew] = ports_.try_emplace(keyOf(level, bundle), std::ssize(nesting_.vertices));
    if (isNew) nesting_.vertices.push_back({kind, level});
    return port->second;
  }

  int32_t legOf(const Leg& leg) {
    const auto next = static_cast<int32_t>(nesting_.legs.size());
    const bool mayBeShared = leg.to >= nesting_.nodeCount;
    const int32_t index =
        mayBeShared ? legs_.try_emplace(keyOf(leg.to, plan_.edges[leg.edge].bundle), next).first->second
                    : next;
    if (index == next) nesting_.legs.push_back(leg);
    return index;
  }

  const Plan& plan_;
  Nesting& nesting_;
  std::unordered_map<int64_t, int32_t> ports_;
  std::unordered_map<int64_t, int32_t> legs_;
};

void putPortsOutside(const Part& part, std::vector<Vertex>& vertices) {
  int32_t first = INT32_MAX;
  int32_t last = INT32_MIN;
  for (const int32_t v : part.vertices) {
    if (vertices[v].isPort()) continue;
    first = std::min(first, vertices[v].rank);
    last = std::max(last, vertices[v].rank);
  }
  for (const int32_t v : part.vertices) {
    Vertex& vertex = vertices[v];
    const int32_t rank = vertex.kind == Vertex::Entrance ? first - 1
                         : vertex.kind == Vertex::Exit   ? last + 1
                                                         : vertex.rank;
    vertex.rank = rank - first + 1;
  }
}

}  // namespace

Nesting::Nesting(const Plan& plan) : nodeCount(static_cast<int32_t>(plan.nodes.size())), depths({0}) {
  for (const Plan::Box& node : plan.nodes) vertices.push_back({Vertex::Box, node.level});
  for (size_t level = 1; level < plan.levels.size(); ++level) {
    vertices.push_back({Vertex::Frame, plan.levels[level].parent});
    depths.push_back(depths[plan.levels[level].parent] + 1);
  }
  Splitter splitter(plan, *this);
  legsOfEdge.resize(plan.edges.size());
  for (int32_t edge = 0; edge < std::ssize(plan.edges); ++edge) {
    if (!plan.edges[edge].stubbed) legsOfEdge[edge] = splitter.split(edge);
  }

  std::vector<Arc> arcs;
  std::vector<Arc> forward;
  for (const Leg& leg : legs) {
    arcs.push_back({leg.from, leg.to});
    if (!leg.outermost || !plan.edges[leg.edge].closesLoop) forward.push_back(arcs.back());
  }
  const std::vector<int32_t> ranks = ranksOf(withoutCycles(vertices.size(), forward));
  for (size_t v = 0; v < vertices.size(); ++v) vertices[v].rank = ranks[v];

  const std::vector<int32_t> partOf = Digraph(vertices.size(), arcs).components();
  for (std::vector<int32_t>& members : indicesByLabel(partOf)) {
    parts.push_back({vertices[members.front()].level, std::move(members)});
    putPortsOutside(parts.back(), vertices);
  }
  for (int32_t leg = 0; leg < std::ssize(legs); ++leg) parts[partOf[legs[leg].from]].legs.push_back(leg);
}

}  // namespace opscope::diagram
