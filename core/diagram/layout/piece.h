#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/task.h"

namespace opscope::diagram {

// A few consecutive ranks, as numbers alone. Equal pieces are laid out once.
struct Piece {
  std::vector<int32_t> rankSizes;
  std::vector<int32_t> widths;  // By slot, rank after rank.
  std::vector<int32_t>
      joins;  // Three for each: the upper slot, the lower, and how much it wants to be straight.

  auto operator<=>(const Piece&) const = default;
};

using Positions = std::vector<double>;  // The middle of each slot.

// Runs opscope-layout on the pieces, in parallel. A piece on which Graphviz fails gets nothing.
std::vector<std::optional<Positions>> placeWithGraphviz(const std::vector<const Piece*>& pieces,
                                                        const Task& task);

// Near-linear and less good: for pieces that are too wide to cut and too large for Graphviz.
Positions placeBySweeps(const Piece& piece, const Task& task);

}  // namespace opscope::diagram
