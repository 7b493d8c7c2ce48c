#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "diagram/layout/stitching.h"

// Cuts layered graphs into pieces, has each distinct piece placed, and stitches them. Neighbouring pieces
// share a rank, the seam. The work budget is counted in slots, so no result depends on timing.
namespace opscope::diagram {
namespace {

constexpr int64_t preferredSlots = 400;
// A seam of two slots can always be matched by mirroring. A wider one may cost crossings, so those are rarer.
constexpr int64_t leastSlots = 100;
constexpr int64_t leastSlotsByWideSeam = 250;
constexpr size_t mostGraphvizSlots = 1200;
constexpr size_t mostGraphvizJoins = 1600;
constexpr size_t widestSeam = 16;
constexpr int widthStep = 8;  // Widths are rounded up to this, so that more pieces are equal.

class Cutter {
 public:
  explicit Cutter(const Layers& layers) : layers_(layers), slotsBefore_({0}) {
    for (const std::vector<int32_t>& rank : layers.ranks)
      slotsBefore_.push_back(slotsBefore_.back() + std::ssize(rank));
  }

  // A rank of one slot costs nothing to cut at.
  std::vector<Band> cut() {
    int32_t first = widthOf(0) == 0 ? 1 : 0;
    const auto last = static_cast<int32_t>(layers_.ranks.size()) - (layers_.ranks.back().empty() ? 2 : 1);
    for (int32_t rank = first + 1; rank < last; ++rank) {
      if (widthOf(rank) == 1) divide({std::exchange(first, rank), rank});
    }
    divide({first, last});
    return std::move(bands_);
  }

 private:
  size_t widthOf(int32_t rank) const { return layers_.ranks[rank].size(); }
  int64_t slotsIn(Band band) const { return slotsBefore_[band.last + 1] - slotsBefore_[band.first]; }

  // Cuts at all of the narrowest ranks, so that a repeated structure gives repeated pieces.
  void divide(Band band) {
    const auto leavesEnough = [&](int32_t rank) {
      return std::min(slotsIn({band.first, rank}), slotsIn({rank, band.last})) >=
             (widthOf(rank) <= 2 ? leastSlots : leastSlotsByWideSeam);
    };
    size_t narrowest = SIZE_MAX;
    for (int32_t rank = band.first + 1; rank < band.last && slotsIn(band) > preferredSlots; ++rank) {
      if (leavesEnough(rank)) narrowest = std::min(narrowest, widthOf(rank));
    }
    if (narrowest > widestSeam) {
      bands_.push_back(band);
      return;
    }
    for (int32_t rank = band.first + 1; rank < band.last; ++rank) {
      if (widthOf(rank) == narrowest && leavesEnough(rank)) divide({std::exchange(band.first, rank), rank});
    }
    divide(band);
  }

  const Layers& layers_;
  std::vector<int64_t> slotsBefore_;
  std::vector<Band> bands_;
};

bool isChain(const Layers& layers, Band band) {
  return band.last - band.first <= 1 && layers.ranks[band.first].size() == 1 &&
         layers.ranks[band.last].size() == 1;
}

// `numbers` is scratch space, by slot.
Piece pieceOf(const Layers& layers, Band band, std::vector<int32_t>& numbers) {
  Piece piece;
  for (int32_t rank = band.first; rank <= band.last; ++rank) {
    const std::vector<int32_t>& slots = layers.ranks[rank];
    piece.rankSizes.push_back(static_cast<int32_t>(slots.size()));
    for (const int32_t slot : slots) {
      numbers[slot] = static_cast<int32_t>(piece.widths.size());
      const double width = slots.size() == 1 ? 0 : layers.slots[slot].width;
      piece.widths.push_back(static_cast<int32_t>(std::ceil(width / widthStep)) * widthStep);
    }
  }
  for (int32_t rank = band.first; rank < band.last; ++rank) {
    for (const int32_t index : layers.gaps[rank]) {
      const Segment& segment = layers.segments[index];
      const int waypoints =
          (layers.slots[segment.upper].vertex < 0 ? 1 : 0) + (layers.slots[segment.lower].vertex < 0 ? 1 : 0);
      // Long edges stay straight, and chains of boxes do not give way to the ends of one.
      constexpr std::array weights = {2, 1, 4};
      piece.joins.insert(piece.joins.end(),
                         {numbers[segment.upper], numbers[segment.lower], weights[waypoints]});
    }
  }
  return piece;
}

using Placed = std::map<Piece, Positions>;

void placeAll(Placed& placed, const Task& task) {
  std::vector<const Piece*> small;
  for (const auto& [piece, positions] : placed) {
    if (piece.widths.size() <= mostGraphvizSlots && piece.joins.size() <= 3 * mostGraphvizJoins)
      small.push_back(&piece);
  }
  std::vector<std::optional<Positions>> results = placeWithGraphviz(small, task);
  size_t next = 0;
  for (auto& [piece, positions] : placed) {
    std::optional<Positions> result;
    if (next < small.size() && small[next] == &piece) result = std::move(results[next++]);
    positions = result ? std::move(*result) : placeBySweeps(piece, task);
  }
}

}  // namespace

void placeSlots(std::span<Layers> graphs, const Task& task) {
  Placed placed;
  const Positions chain(2);
  std::vector<std::vector<PlacedBand>> pieces(graphs.size());
  for (size_t i = 0; i < graphs.size(); ++i) {
    std::vector<int32_t> numbers(graphs[i].slots.size());
    for (const Band band : Cutter(graphs[i]).cut()) {
      pieces[i].emplace_back(band,
                             isChain(graphs[i], band) ? &chain : &placed[pieceOf(graphs[i], band, numbers)]);
    }
  }
  placeAll(placed, task);
  for (size_t i = 0; i < graphs.size(); ++i) stitch(graphs[i], pieces[i]);
}

}  // namespace opscope::diagram
