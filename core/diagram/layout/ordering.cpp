#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "diagram/layout/layers.h"

// Orders the ranks of a whole graph for few crossings. Barycentre sweeps run from several shuffled starts. In
// a deep graph each try is good in some stretches and bad in others, so the result is spliced from the best
// stretches of all of them.
namespace opscope::diagram {
namespace {

constexpr int sweepsPerTry = 6;
constexpr int roughSweeps = 4;  // The first of a try, which are not worth polishing.
constexpr int64_t leastTries = 2;
constexpr int mostVainTries = 12;  // In a row.
constexpr int64_t slotsOfAllTries = 60'000;
constexpr size_t mostEndsToInsert = 32;

// Where a segment is in its upper rank, and in its lower.
using Ends = std::pair<float, float>;

// Sorts by the lower end, and counts the pairs that were the other way around.
int64_t inversions(std::span<Ends> ends) {
  const auto byLower = [](const Ends& a, const Ends& b) { return a.second < b.second; };
  int64_t count = 0;
  if (ends.size() <= mostEndsToInsert) {
    for (size_t i = 1; i < ends.size(); ++i) {
      for (size_t k = i; k > 0 && byLower(ends[k], ends[k - 1]); --k, ++count)
        std::swap(ends[k], ends[k - 1]);
    }
    return count;
  }
  const auto middle = ends.begin() + std::ssize(ends) / 2;
  count = inversions({ends.begin(), middle}) + inversions({middle, ends.end()});
  for (auto end = middle; end != ends.end(); ++end)
    count += middle - std::upper_bound(ends.begin(), middle, *end, byLower);
  std::inplace_merge(ends.begin(), middle, ends.end(), byLower);
  return count;
}

enum Side : uint8_t { Above, Below };

// A segment as one of its slots sees it. A frame's ports are less than half a place from its middle.
struct Tie {
  int32_t other = 0;
  float ownPort = 0;
  float otherPort = 0;
};

// The slots of a band are numbered rank after rank.
struct Order {
  std::vector<int32_t> slots;   // Rank after rank, from left to right.
  std::vector<int32_t> places;  // By slot: its place in its rank.
};

class Orderer {
 public:
  // `numbers` is scratch space, by slot.
  Orderer(Layers& layers, Band band, std::vector<int32_t>& numbers) : layers_(layers), band_(band) {
    for (int32_t rank = band.first; rank <= band.last; ++rank) {
      for (const int32_t slot : layers.ranks[rank]) {
        numbers[slot] = static_cast<int32_t>(originals_.size());
        originals_.push_back(slot);
      }
      starts_.push_back(static_cast<int32_t>(originals_.size()));
    }
    for (auto& ties : ties_) ties.resize(originals_.size());
    for (int32_t rank = band.first; rank < band.last; ++rank) {
      for (const int32_t index : layers.gaps[rank]) tie(layers.segments[index], numbers);
    }
  }

  void run(const Task& task) {
    Order order = {std::vector<int32_t>(originals_.size()), std::vector<int32_t>(originals_.size())};
    start(order, 0);
    best_ = order;
    for (int32_t gap = 0; gap + 1 < rankCount(); ++gap) {
      bestCrossings_.push_back(crossings(gap, order, order));
      pairs_.push_back(bestCrossings_.back() + crossings(gap, order, order, -1));
    }
    const int64_t tries = std::max(leastTries, slotsOfAllTries / std::ssize(originals_));
    for (int attempt = 0, vain = 0; attempt < tries && vain < mostVainTries && bestTotal() > 0; ++attempt) {
      const int64_t before = bestTotal();
      tryOnce(order, attempt, task);
      vain = bestTotal() < before ? 0 : vain + 1;
    }
    for (int32_t rank = 0; rank < rankCount(); ++rank) {
      std::ranges::transform(rankOf(best_, rank), layers_.ranks[band_.first + rank].begin(),
                             [&](int32_t slot) { return originals_[slot]; });
    }
  }

 private:
  int32_t rankCount() const { return static_cast<int32_t>(starts_.size()) - 1; }
  int64_t bestTotal() const { return std::reduce(bestCrossings_.begin(), bestCrossings_.end()); }

  std::span<int32_t> rankOf(Order& order, int32_t rank) const {
    return {order.slots.begin() + starts_[rank], order.slots.begin() + starts_[rank + 1]};
  }

  void renumber(Order& order, int32_t rank) const {
    for (int32_t place = starts_[rank]; place < starts_[rank + 1]; ++place)
      order.places[order.slots[place]] = place - starts_[rank];
  }

  static float farEnd(const Order& order, const Tie& tie) {
    return static_cast<float>(order.places[tie.other]) + tie.otherPort;
  }

  void tie(const Segment& segment, const std::vector<int32_t>& numbers) {
    const auto port = [&](int32_t slot, double x) {
      return static_cast<float>(x / (2 * layers_.slots[slot].width + 1));
    };
    const float upperPort = port(segment.upper, segment.upperX);
    const float lowerPort = port(segment.lower, segment.lowerX);
    ties_[Below][numbers[segment.upper]].push_back({numbers[segment.lower], upperPort, lowerPort});
    ties_[Above][numbers[segment.lower]].push_back({numbers[segment.upper], lowerPort, upperPort});
    mayMirror_ = mayMirror_ && upperPort == 0 && lowerPort == 0;
  }

  // Between a rank as in `upper` and the next as in `lower`, which is mirrored if `sign` is -1.
  int64_t crossings(int32_t gap, const Order& upper, const Order& lower, float sign = 1) {
    ends_.clear();
    for (int32_t place = starts_[gap]; place < starts_[gap + 1]; ++place) {
      const std::vector<Tie>& ties = ties_[Below][upper.slots[place]];
      for (const Tie& tie : ties) ends_.emplace_back(tie.ownPort, sign * farEnd(lower, tie));
      if (ties.size() > 1) std::sort(ends_.end() - std::ssize(ties), ends_.end());
    }
    return inversions(ends_);
  }

  void tryOnce(Order& order, int attempt, const Task& task) {
    start(order, attempt);
    for (int pass = 0; pass < sweepsPerTry && bestTotal() > 0; ++pass) {
      task.throwIfCancelled();
      sweep(order, (attempt + pass) % 2 == 0 ? Below : Above);
      if (pass < roughSweeps) continue;
      transpose(order);
      splice(order);
    }
  }

  // The first try starts from the file's order. Later ones shuffle ranks of one size alike, so that repeated
  // blocks tend to be drawn alike.
  void start(Order& order, int attempt) const {
    for (int32_t rank = 0; rank < rankCount(); ++rank) {
      const std::span<int32_t> slots = rankOf(order, rank);
      std::iota(slots.begin(), slots.end(), starts_[rank]);
      // std::shuffle differs between libraries.
      std::minstd_rand random(attempt * 7919 + slots.size());
      for (size_t i = 1; attempt > 0 && i < slots.size(); ++i) std::swap(slots[i], slots[random() % (i + 1)]);
      renumber(order, rank);
    }
  }

  // Sorts each rank by the mean place of its neighbours on one side. A slot that has none stays where it is.
  void sweep(Order& order, Side side) {
    for (int32_t step = 1; step < rankCount(); ++step) {
      const int32_t rank = side == Above ? step : rankCount() - 1 - step;
      moving_.clear();
      for (const int32_t slot : rankOf(order, rank)) {
        const std::vector<Tie>& ties = ties_[side][slot];
        float sum = 0;
        for (const Tie& tie : ties) sum += farEnd(order, tie);
        if (!ties.empty())
          moving_.emplace_back(sum / static_cast<float>(ties.size()), order.places[slot], slot);
      }
      std::sort(moving_.begin(), moving_.end());
      auto next = moving_.begin();
      for (int32_t& slot : rankOf(order, rank)) {
        if (!ties_[side][slot].empty()) slot = std::get<2>(*next++);
      }
      renumber(order, rank);
    }
  }

  // Whether two neighbours should trade places. They do even where that only moves a crossing, which may then
  // meet another and cancel.
  bool shouldSwap(const Order& order, int32_t left, int32_t right) const {
    int now = 0;
    int swapped = 0;
    for (const auto& ties : ties_) {
      for (const Tie& a : ties[left]) {
        for (const Tie& b : ties[right]) {
          now += farEnd(order, a) > farEnd(order, b) ? 1 : 0;
          swapped += farEnd(order, a) < farEnd(order, b) ? 1 : 0;
        }
      }
    }
    return swapped < now || (now > 0 && swapped == now);
  }

  void transpose(Order& order) const {
    for (const bool downward : {true, false}) {
      for (int32_t step = 0; step < rankCount(); ++step) {
        const std::span<int32_t> slots = rankOf(order, downward ? step : rankCount() - 1 - step);
        for (size_t i = 1; i < slots.size(); ++i) {
          if (!shouldSwap(order, slots[i - 1], slots[i])) continue;
          std::swap(order.places[slots[i - 1]], order.places[slots[i]]);
          std::swap(slots[i - 1], slots[i]);
        }
      }
    }
  }

  // How the best way to a rank comes from the rank above: from its best order so far (0) or its new one (1).
  struct Choice {
    int64_t crossings = 0;  // In the gap between.
    uint8_t from = 0;
    bool mirrors = false;
  };

  // Takes each rank from the best order so far or from `order`, as it is or mirrored, for the fewest
  // crossings.
  void splice(Order& order) {
    const std::array<Order*, 2> orders = {&best_, &order};
    std::vector<std::array<Choice, 2>> steps(rankCount());
    std::array<int64_t, 2> totals = {0, 0};
    for (int32_t gap = 0; gap + 1 < rankCount(); ++gap) {
      std::array<int64_t, 2> next = {INT64_MAX, INT64_MAX};
      for (const uint8_t to : {0, 1}) {
        for (const uint8_t from : {0, 1}) {
          if (totals[from] >= next[to]) continue;
          const int64_t plain =
              from + to == 0 ? bestCrossings_[gap] : crossings(gap, *orders[from], *orders[to]);
          const int64_t least = mayMirror_ ? std::min(plain, pairs_[gap] - plain) : plain;
          if (totals[from] + least >= next[to]) continue;
          next[to] = totals[from] + least;
          steps[gap + 1][to] = {least, from, least < plain};
        }
      }
      totals = next;
    }
    adopt(order, steps, totals[1] < totals[0] ? 1 : 0);
  }

  // Follows the steps up from the last rank.
  void adopt(Order& order, const std::vector<std::array<Choice, 2>>& steps, uint8_t choice) {
    bool mirrored = false;
    for (int32_t rank = rankCount() - 1; rank >= 0; --rank) {
      if (choice == 1) std::ranges::copy(rankOf(order, rank), rankOf(best_, rank).begin());
      if (mirrored) std::ranges::reverse(rankOf(best_, rank));
      renumber(best_, rank);
      const Choice& step = steps[rank][choice];
      if (rank > 0) bestCrossings_[rank - 1] = step.crossings;
      choice = step.from;
      mirrored = mirrored != step.mirrors;
    }
  }

  Layers& layers_;
  Band band_;
  std::vector<int32_t> originals_;                     // By slot: its index in `layers_`.
  std::vector<int32_t> starts_ = {0};                  // By rank: its first slot.
  std::array<std::vector<std::vector<Tie>>, 2> ties_;  // By side and slot.
  bool mayMirror_ = true;                              // The inside of a frame cannot be mirrored with it.
  Order best_;
  std::vector<int64_t> bestCrossings_;  // By gap.
  std::vector<int64_t> pairs_;          // By gap: the pairs of segments that can cross.
  std::vector<Ends> ends_;
  std::vector<std::tuple<float, int32_t, int32_t>> moving_;
};

}  // namespace

void orderRanks(Layers& layers, const Task& task) {
  std::vector<int32_t> numbers(layers.slots.size());
  for (const Band band : layers.sections()) {
    if (!layers.isChain(band)) Orderer(layers, band, numbers).run(task);
  }
}

}  // namespace opscope::diagram
