#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "diagram/layout/layers.h"
#include "diagram/layout/piece.h"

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
constexpr size_t leastRanksToDrift = 100;
constexpr size_t widestGapToShift = 6;
constexpr double furthestDrift = 150;
constexpr double longestStepBack = 300;
constexpr int widthStep = 8;  // Widths are rounded up to this, so that more pieces are equal.

struct Band {
  int32_t first = 0;
  int32_t last = 0;
};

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

// Puts a piece below those before it: shifted so that the seam agrees, and mirrored if the seam agrees
// better so, or if that leads back to the middle.
void stitch(Layers& layers, Band band, const Positions& positions, bool isFirst) {
  const std::vector<int32_t>& seam = layers.ranks[band.first];
  const auto mean = [](auto first, size_t count) {
    return std::accumulate(first, first + count, 0.0) / static_cast<double>(count);
  };
  const double top = mean(positions.begin(), seam.size());
  const double drift = mean(positions.rbegin(), layers.ranks[band.last].size()) - top;
  double anchor = 0;
  double agreement = 0;
  for (size_t i = 0; i < seam.size() && !isFirst; ++i) {
    anchor += layers.slots[seam[i]].x / static_cast<double>(seam.size());
    agreement += layers.slots[seam[i]].x * (positions[i] - top);
  }
  const bool mirror = seam.size() > 1 ? agreement < 0 : drift * anchor > 1;
  // Edges bend at a wide seam anyway, so it is a place to lead a drifting graph back.
  if (seam.size() > 2)
    anchor -= std::clamp(anchor - std::clamp(anchor, -furthestDrift, furthestDrift), -longestStepBack,
                         longestStepBack);
  auto position = positions.begin();
  for (int32_t rank = band.first; rank <= band.last; ++rank) {
    for (const int32_t slot : layers.ranks[rank])
      layers.slots[slot].x = std::round(anchor + (*position++ - top) * (mirror ? -1 : 1));
  }
}

// Graphviz does not know where a frame's ports are. Boxes that have no other edge, such as inputs and
// outputs, can trade places to match them.
void matchPorts(Layers& layers) {
  std::vector<int32_t> degrees(layers.slots.size());
  for (const Segment& segment : layers.segments) {
    ++degrees[segment.upper];
    ++degrees[segment.lower];
  }
  std::map<std::pair<int32_t, bool>, std::vector<std::pair<double, int32_t>>> leavesByFrame;
  for (const Segment& segment : layers.segments) {
    if (degrees[segment.upper] == 1)
      leavesByFrame[{segment.lower, true}].emplace_back(segment.lowerX, segment.upper);
    if (degrees[segment.lower] == 1)
      leavesByFrame[{segment.upper, false}].emplace_back(segment.upperX, segment.lower);
  }
  for (auto& [frame, leaves] : leavesByFrame) {
    std::sort(leaves.begin(), leaves.end());
    if (leaves.front().first == leaves.back().first) continue;
    std::vector<double> places;
    for (const auto& leaf : leaves) places.push_back(layers.slots[leaf.second].x);
    std::sort(places.begin(), places.end());
    for (size_t i = 0; i < leaves.size(); ++i) layers.slots[leaves[i].second].x = places[i];
  }
}

// Orders each rank from left to right. Graphviz rounds, so spacing is made sure of here.
void settle(Layers& layers) {
  for (std::vector<int32_t>& rank : layers.ranks) {
    std::sort(rank.begin(), rank.end(), [&](int32_t a, int32_t b) {
      return std::pair(layers.slots[a].x, a) < std::pair(layers.slots[b].x, b);
    });
    for (size_t i = 1; i < rank.size(); ++i) {
      const Slot& left = layers.slots[rank[i - 1]];
      Slot& slot = layers.slots[rank[i]];
      slot.x = std::max(slot.x, left.x + (left.width + slot.width + slotSpacing) / 2);
    }
  }
}

// Where each block ends a little to the side of its start, a deep network runs off diagonally. It is led back
// at narrow gaps that no long edge passes straight through.
void stopDrift(Layers& layers) {
  const auto passesThrough = [&](int32_t index) {
    const Segment& segment = layers.segments[index];
    return layers.slots[segment.upper].vertex < 0 && layers.slots[segment.lower].vertex < 0;
  };
  double shift = 0;
  for (size_t rank = 1; rank < layers.ranks.size() && !layers.ranks[rank].empty(); ++rank) {
    const std::vector<int32_t>& gap = layers.gaps[rank - 1];
    if (gap.size() <= widestGapToShift && std::none_of(gap.begin(), gap.end(), passesThrough)) {
      const double left = layers.slots[layers.ranks[rank].front()].x + shift;
      const double right = layers.slots[layers.ranks[rank].back()].x + shift;
      if (left > furthestDrift) shift -= left;
      if (right < -furthestDrift) shift -= right;
    }
    for (const int32_t slot : layers.ranks[rank]) layers.slots[slot].x += shift;
  }
}

}  // namespace

void placeSlots(std::span<Layers> graphs, const Task& task) {
  Placed placed;
  const Positions chain(2);
  std::vector<std::vector<std::pair<Band, const Positions*>>> pieces(graphs.size());
  for (size_t i = 0; i < graphs.size(); ++i) {
    std::vector<int32_t> numbers(graphs[i].slots.size());
    for (const Band band : Cutter(graphs[i]).cut()) {
      pieces[i].emplace_back(band,
                             isChain(graphs[i], band) ? &chain : &placed[pieceOf(graphs[i], band, numbers)]);
    }
  }
  placeAll(placed, task);
  for (size_t i = 0; i < graphs.size(); ++i) {
    for (size_t k = 0; k < pieces[i].size(); ++k)
      stitch(graphs[i], pieces[i][k].first, *pieces[i][k].second, k == 0);
    matchPorts(graphs[i]);
    settle(graphs[i]);
    if (graphs[i].ranks.size() >= leastRanksToDrift) stopDrift(graphs[i]);
  }
}

}  // namespace opscope::diagram
