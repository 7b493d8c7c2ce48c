#pragma once

#include <span>

#include "diagram/layout/nesting.h"

// From here on, x runs across the flow and y along it, whichever way the picture is turned.
namespace opscope::diagram {

inline constexpr double slotSpacing = 18;

// The room that a vertex takes.
struct Footprint {
  Size size;
  double axis = 0;  // From its left side to where its edges mostly are. For a port, from its frame's.
};

// A place in a rank: a vertex, or a point on the way of a long leg.
struct RankPlace {
  int32_t vertex = -1;
  int32_t rank = 0;
  double width = 0;  // A box's may take in room for labels.
  double axis = 0;   // From its vertex's left side to its x.
  double x = 0;
};

// How much nearer two neighbours in a rank could be.
inline double roomBetween(const RankPlace& left, const RankPlace& right) {
  return right.x - left.x - (left.width + right.width) / 2 - slotSpacing;
}

// Joins slots of neighbouring ranks.
struct Segment {
  int32_t upper = 0;
  int32_t lower = 0;
  int32_t leg = 0;     // The first that takes it.
  int32_t weight = 0;  // How much it wants to be straight.
  // A backward leg turns around above its target and below its source. The slot at the tip of a turn only
  // keeps its two sides together.
  bool inTurn = false;
  // Until it is routed, these are relative to the slots: where a frame's port is.
  double upperX = 0;
  double lowerX = 0;
};

// Consecutive ranks.
struct Band {
  int32_t first = 0;
  int32_t last = 0;
};

// A part with every leg cut into segments.
struct Layers {
  Layers(const Plan& plan, const Nesting& nesting, const Part& part,
         const std::vector<Footprint>& footprints);

  // The bands between ranks of one slot, which have no bearing on each other's layout.
  std::vector<Band> sections() const;
  bool isChain(Band band) const;

  std::vector<RankPlace> slots;  // The part's vertices come first, in its order.
  std::vector<Segment> segments;
  std::vector<std::vector<int32_t>> ranks;  // Slots. The first and last may be empty.
  std::vector<std::vector<int32_t>> gaps;   // The segments below each rank.
  // For each of the part's legs, its segments from the top down. A backward leg has one more at each end:
  // first that down to its target, and last that down from its source.
  std::vector<std::vector<int32_t>> ways;
};

// Sorts each rank from left to right, so that few segments cross.
void orderRanks(Layers& layers, const Task& task);

// Gives every slot its x, in that order. Graphviz places each distinct piece of all these graphs once.
void placeSlots(std::span<Layers> graphs, const Task& task);

}  // namespace opscope::diagram
