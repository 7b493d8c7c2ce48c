#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace opscope::diagram {

struct Arc {
  int32_t from = 0;
  int32_t to = 0;
};

// Adjacency lists over the vertices 0 to size - 1, in the order of the arcs.
class Digraph {
 public:
  Digraph(size_t size, std::span<const Arc> arcs);

  int32_t size() const { return static_cast<int32_t>(out_.starts.size()) - 1; }
  std::span<const int32_t> successors(int32_t vertex) const { return out_.of(vertex); }
  std::span<const int32_t> predecessors(int32_t vertex) const { return in_.of(vertex); }

  // For each vertex, the number of its connected component. They are numbered by their first vertices.
  std::vector<int32_t> components() const;

 private:
  struct Lists {
    Lists(size_t size, std::span<const Arc> arcs, int32_t Arc::*key, int32_t Arc::*entry);
    std::span<const int32_t> of(int32_t vertex) const {
      return {entries.data() + starts[vertex], entries.data() + starts[vertex + 1]};
    }

    std::vector<int32_t> starts;
    std::vector<int32_t> entries;
  };

  Lists out_;
  Lists in_;
};

// A graph without the arcs that close its cycles.
struct Dag {
  Digraph graph;
  std::vector<int32_t> order;  // Every arc of `graph` leads forward in it.
};

Dag withoutCycles(size_t size, std::span<const Arc> arcs);
std::vector<int32_t> depthsIn(const Dag& dag);  // By vertex: the most arcs on a path to it.
std::vector<int32_t> positionsIn(std::span<const int32_t> order);  // By vertex.

// By arc: whether it is `optional`, and the others lead from its start to its end as well. No way leads into
// a `blocked` vertex. Each search is bounded, so a long way around may be missed.
std::vector<bool> impliedArcs(std::span<const Arc> arcs, const std::vector<bool>& optional,
                              const std::vector<bool>& blocked);

// The indices that hold each label, for labels from 0 up. Negative labels are left out.
std::vector<std::vector<int32_t>> indicesByLabel(std::span<const int32_t> labels);

}  // namespace opscope::diagram
