#include "diagram/layout/stitching.h"

#include <cmath>
#include <numeric>

namespace opscope::diagram {
namespace {

constexpr size_t leastRanksToDrift = 100;
constexpr size_t widestGapToUncross = 24;
constexpr size_t widestGapToShift = 6;
constexpr double furthestDrift = 150;
constexpr double longestStepBack = 300;

// Puts a piece below those before it: shifted so that the seam agrees, and mirrored if the seam agrees
// better so, or if that leads back to the middle.
void append(Layers& layers, Band band, const Positions& positions, bool isFirst) {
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

int crossingsIn(const Layers& layers, const std::vector<int32_t>& gap) {
  int crossings = 0;
  for (size_t i = 0; i < gap.size(); ++i) {
    const Segment& a = layers.segments[gap[i]];
    for (size_t k = 0; k < i; ++k) {
      const Segment& b = layers.segments[gap[k]];
      const double above = layers.slots[a.upper].x + a.upperX - layers.slots[b.upper].x - b.upperX;
      const double below = layers.slots[a.lower].x + a.lowerX - layers.slots[b.lower].x - b.lowerX;
      crossings += above * below < 0 ? 1 : 0;
    }
  }
  return crossings;
}

// Swaps slots of `rank` whose segments are all in `gap`, while that uncrosses it.
void uncross(Layers& layers, std::vector<int32_t> rank, const std::vector<int32_t>& gap,
             const std::vector<bool>& tied) {
  std::erase_if(rank, [&](int32_t slot) { return tied[slot]; });
  for (int before = INT32_MAX, crossings = crossingsIn(layers, gap); crossings < before;) {
    before = crossings;
    for (size_t i = 0; i < rank.size() && crossings > 0; ++i) {
      for (size_t k = 0; k < i; ++k) {
        std::swap(layers.slots[rank[i]].x, layers.slots[rank[k]].x);
        const int after = crossingsIn(layers, gap);
        if (after >= crossings) std::swap(layers.slots[rank[i]].x, layers.slots[rank[k]].x);
        crossings = std::min(crossings, after);
      }
    }
  }
}

// Graphviz does not know where a frame's ports are. Inputs and outputs can trade places to match them.
void matchPorts(Layers& layers) {
  std::vector<bool> tiedAbove(layers.slots.size());
  std::vector<bool> tiedBelow(layers.slots.size());
  for (const Segment& segment : layers.segments) tiedBelow[segment.upper] = tiedAbove[segment.lower] = true;
  const auto meetsPort = [&](int32_t index) {
    return layers.segments[index].upperX != 0 || layers.segments[index].lowerX != 0;
  };
  for (size_t rank = 0; rank < layers.gaps.size(); ++rank) {
    const std::vector<int32_t>& gap = layers.gaps[rank];
    if (gap.size() > widestGapToUncross || std::none_of(gap.begin(), gap.end(), meetsPort)) continue;
    uncross(layers, layers.ranks[rank], gap, tiedAbove);
    uncross(layers, layers.ranks[rank + 1], gap, tiedBelow);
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

void stitch(Layers& layers, const std::vector<PlacedBand>& pieces) {
  for (size_t i = 0; i < pieces.size(); ++i) append(layers, pieces[i].first, *pieces[i].second, i == 0);
  matchPorts(layers);
  settle(layers);
  if (layers.ranks.size() >= leastRanksToDrift) stopDrift(layers);
}

}  // namespace opscope::diagram
