#pragma once

#include "diagram/layout/layers.h"
#include "diagram/layout/piece.h"

namespace opscope::diagram {

// The ranks of one piece.
struct Band {
  int32_t first = 0;
  int32_t last = 0;
};

using PlacedBand = std::pair<Band, const Positions*>;

// Gives every slot its x from the pieces, which are in order, and sorts each rank by it.
void stitch(Layers& layers, const std::vector<PlacedBand>& pieces);

}  // namespace opscope::diagram
