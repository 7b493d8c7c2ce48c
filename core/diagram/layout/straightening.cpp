#include <algorithm>
#include <cmath>

#include "diagram/layout/stitching.h"

namespace opscope::diagram {
namespace {

constexpr int mostPasses = 4;
constexpr size_t leastRanksToDrift = 100;
constexpr double driftPerWeight = 75;
constexpr double longestStepBack = 300;

// How far to the right of its start a segment ends.
double slantOf(const Layers& layers, const Segment& segment) {
  return layers.slots[segment.lower].x + segment.lowerX - layers.slots[segment.upper].x - segment.upperX;
}

class Straightener {
 public:
  explicit Straightener(Layers& layers)
      : layers_(layers), segmentsOf_(layers.slots.size()), places_(layers.slots.size()) {
    for (const Segment& segment : layers.segments) {
      segmentsOf_[segment.upper].push_back(&segment);
      segmentsOf_[segment.lower].push_back(&segment);
    }
    for (const std::vector<int32_t>& rank : layers.ranks) {
      for (size_t place = 0; place < rank.size(); ++place) places_[rank[place]] = place;
    }
  }

  bool pass() {
    bool moved = false;
    std::vector<bool> seen(layers_.slots.size());
    for (const std::vector<int32_t>& rank : layers_.ranks) {
      for (const int32_t top : rank) {
        if (seen[top]) continue;
        followRun(top, seen);
        const double shift = bestShift();
        for (const int32_t slot : run_) layers_.slots[slot].x += shift;
        moved = moved || shift != 0;
      }
    }
    return moved;
  }

 private:
  // A run is a line of slots that straight segments join.
  void followRun(int32_t top, std::vector<bool>& seen) {
    run_ = {top};
    pulls_.clear();
    const Segment* entered = nullptr;
    for (size_t i = 0; i < run_.size(); ++i) {
      const int32_t slot = run_[i];
      seen[slot] = true;
      const Segment* left = nullptr;
      for (const Segment* segment : segmentsOf_[slot]) {
        const bool leaves = segment->upper == slot;
        const double slant = slantOf(layers_, *segment);
        if (leaves && slant == 0 && left == nullptr && !seen[segment->lower]) {
          left = segment;
          run_.push_back(segment->lower);
        } else if (segment != entered) {
          pulls_.push_back({leaves ? slant : -slant, segment->weight});
        }
      }
      entered = left;
    }
  }

  // As far as the run's neighbours allow.
  double bestShift() {
    double shift = bestMove(pulls_);
    for (const int32_t index : run_) {
      const RankPlace& slot = layers_.slots[index];
      const std::vector<int32_t>& rank = layers_.ranks[slot.rank];
      const size_t place = places_[index];
      if (shift < 0 && place > 0) shift = std::max(shift, -roomBetween(layers_.slots[rank[place - 1]], slot));
      if (shift > 0 && place + 1 < rank.size())
        shift = std::min(shift, roomBetween(slot, layers_.slots[rank[place + 1]]));
    }
    return shift;
  }

  Layers& layers_;
  std::vector<std::vector<const Segment*>> segmentsOf_;  // By slot.
  std::vector<size_t> places_;                           // By slot, in its rank.
  std::vector<int32_t> run_;
  std::vector<Pull> pulls_;  // Of the run's other segments.
};

}  // namespace

double bestMove(std::vector<Pull>& pulls) {
  std::ranges::sort(pulls, {}, &Pull::distance);
  int64_t balance = 0;  // The weight on the left, less that on the right.
  for (const Pull& pull : pulls) balance -= pull.weight;
  double move = 0;
  for (const Pull& pull : pulls) {
    if (balance < 0)
      move = pull.distance;
    else if (balance == 0 && move < 0)
      move = std::min(pull.distance, 0.0);
    balance += 2 * pull.weight;
  }
  return move;
}

// All below a gap is pulled toward the middle, the harder the further out it is. So it moves first where that
// straightens edges, and bends a long edge last.
void stopDrift(Layers& layers) {
  if (layers.ranks.size() < leastRanksToDrift) return;
  double shift = 0;
  std::vector<Pull> pulls;
  for (size_t rank = 1; rank < layers.ranks.size() && !layers.ranks[rank].empty(); ++rank) {
    const std::vector<int32_t>& slots = layers.ranks[rank];
    const double back =
        -shift - std::clamp(-shift, layers.slots[slots.front()].x, layers.slots[slots.back()].x);
    pulls = {{std::clamp(back, -longestStepBack, longestStepBack),
              static_cast<int64_t>(std::abs(back) / driftPerWeight)}};
    for (const int32_t index : layers.gaps[rank - 1])
      pulls.push_back({-slantOf(layers, layers.segments[index]) - shift, layers.segments[index].weight});
    shift += bestMove(pulls);
    for (const int32_t slot : slots) layers.slots[slot].x += shift;
  }
}

void straighten(Layers& layers) {
  Straightener straightener(layers);
  for (int pass = 0; pass < mostPasses; ++pass) {
    if (!straightener.pass()) return;
  }
}

}  // namespace opscope::diagram
