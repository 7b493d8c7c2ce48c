#include "diagram/layout/stitching.h"

#include <cmath>

namespace opscope::diagram {
namespace {

// Puts a piece below those before it, shifted so that most of the segments above the seam keep their course.
void append(Layers& layers, const PlacedBand& piece, std::span<const int32_t> gapAbove) {
  const auto endOf = [&](int32_t segment) { return layers.slots[layers.segments[segment].lower].x; };
  std::vector<Pull> pulls;
  for (const int32_t segment : gapAbove) pulls.push_back({endOf(segment), layers.segments[segment].weight});
  const Positions& positions = *piece.positions;
  size_t first = 0;
  for (int32_t rank = piece.band.first; rank <= piece.band.last; ++rank) {
    const std::vector<int32_t>& slots = layers.ranks[rank];
    for (size_t i = 0; i < slots.size(); ++i) {
      const double x = std::round(positions[first + i] - positions.front());
      layers.slots[slots[piece.mirrored ? slots.size() - 1 - i : i]].x = piece.mirrored ? -x : x;
    }
    first += slots.size();
  }
  for (size_t i = 0; i < pulls.size(); ++i) pulls[i].distance -= endOf(gapAbove[i]);
  const double shift = bestMove(pulls);
  for (int32_t rank = piece.band.first; rank <= piece.band.last; ++rank) {
    for (const int32_t slot : layers.ranks[rank]) layers.slots[slot].x += shift;
  }
}

// Graphviz rounds, so spacing is made sure of here.
void keepApart(Layers& layers) {
  for (const std::vector<int32_t>& rank : layers.ranks) {
    for (size_t i = 1; i < rank.size(); ++i) {
      RankPlace& slot = layers.slots[rank[i]];
      slot.x -= std::min(0.0, roomBetween(layers.slots[rank[i - 1]], slot));
    }
  }
}

}  // namespace

void stitch(Layers& layers, const std::vector<PlacedBand>& pieces) {
  append(layers, pieces.front(), {});
  for (const PlacedBand& piece : std::span(pieces).subspan(1))
    append(layers, piece, layers.gaps[piece.band.first - 1]);
  keepApart(layers);
  straighten(layers);
  stopDrift(layers);
}

}  // namespace opscope::diagram
