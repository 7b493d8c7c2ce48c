#pragma once

#include "diagram/layout/layout.h"

// A plan taken apart into flat graphs, one for each level.
namespace opscope::diagram {

struct Vertex {
  enum Kind : uint8_t {
    Box,
    Frame,
    Entrance,  // Where a bundle crosses the top of its level's frame.
    Exit,      // Likewise the bottom.
  };

  Kind kind = Box;
  int32_t level = 0;  // That it is in.
  int32_t rank = 0;

  bool isPort() const { return kind == Entrance || kind == Exit; }
};

// The stretch of an edge within one level. Edges of one bundle share legs.
struct Leg {
  int32_t from = 0;
  int32_t to = 0;
  // Where an end is a frame, the port inside that the edge goes on from or to.
  int32_t fromPort = -1;
  int32_t toPort = -1;
  int32_t edge = 0;        // The first that takes it.
  bool outermost = false;  // Of that edge's legs.
};

// A connected part of a level.
struct Part {
  int32_t level = 0;
  std::vector<int32_t> vertices;
  std::vector<int32_t> legs;
};

struct Nesting {
  explicit Nesting(const Plan& plan);

  int32_t frameVertex(int32_t level) const { return nodeCount + level - 1; }
  int32_t span(const Leg& leg) const { return vertices[leg.to].rank - vertices[leg.from].rank; }

  int32_t nodeCount = 0;
  std::vector<int32_t> depths;   // By level.
  std::vector<Vertex> vertices;  // The plan's nodes, then its frames, then ports.
  std::vector<Leg> legs;
  std::vector<std::vector<int32_t>> legsOfEdge;  // From source to target.
  std::vector<Part> parts;                       // In each, rank 0 and the last are for ports alone.
};

}  // namespace opscope::diagram
