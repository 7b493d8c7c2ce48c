#include "diagram/groups/steps.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

namespace opscope::diagram {
namespace {

constexpr size_t longestPeriod = 1024;
constexpr int64_t leastBlockItems = 3;
constexpr size_t leastCountOfSmallBlocks = 12;
constexpr size_t leastCountAnywhere = 5;
constexpr size_t leastReach = 16;
constexpr size_t leastSharedSteps = 3;
constexpr int64_t dwarfingRatio = 16;
constexpr size_t leastHubDegree = 6;

// The path that holds the most items. Ties go by structure, so that like blocks choose alike.
std::vector<int32_t> spineOf(const std::vector<Unit>& units, const Dag& dag) {
  std::vector<int64_t> length(units.size());
  std::vector<int32_t> previous(units.size(), noId);
  const auto better = [&](int32_t a, int32_t b) {
    return b == noId || std::tie(length[a], units[a].structure) > std::tie(length[b], units[b].structure);
  };
  int32_t last = noId;
  for (const int32_t unit : dag.order) {
    for (const int32_t before : dag.graph.predecessors(unit)) {
      if (better(before, previous[unit])) previous[unit] = before;
    }
    length[unit] = units[unit].items + (previous[unit] == noId ? 0 : length[previous[unit]]);
    if (better(unit, last)) last = unit;
  }
  std::vector<int32_t> spine;
  for (; last != noId; last = previous[last]) spine.push_back(last);
  std::reverse(spine.begin(), spine.end());
  return spine;
}

// By unit: the first step that needs it, or for a dead end the last that it needs. noId if it is shared.
std::vector<int32_t> positionsAlong(const std::vector<Unit>& units, const std::vector<int32_t>& spine,
                                    const Dag& dag) {
  constexpr int32_t unplaced = INT32_MAX;
  std::vector<int32_t> position(dag.order.size(), unplaced);
  for (int32_t i = 0; i < std::ssize(spine); ++i) position[spine[i]] = i;
  std::vector<int32_t> users;
  for (size_t i = dag.order.size(); i-- > 0;) {
    const int32_t unit = dag.order[i];
    if (position[unit] != unplaced) continue;
    users.clear();
    for (const int32_t next : dag.graph.successors(unit)) {
      if (position[next] != unplaced) users.push_back(position[next]);
    }
    std::sort(users.begin(), users.end());
    users.erase(std::unique(users.begin(), users.end()), users.end());
    if (users.empty()) continue;
    // A small way into a large unit would make the first of several layers differ from the others.
    const bool leadsIn = users.front() != noId && dag.graph.predecessors(unit).empty() &&
                         units[spine[users.front()]].items >= dwarfingRatio * units[unit].items;
    position[unit] = users.size() >= leastSharedSteps || leadsIn ? noId : users.front();
  }
  std::vector<int32_t> apart;  // Neither before nor after anything that has a place.
  for (const int32_t unit : dag.order) {
    if (position[unit] != unplaced) continue;
    position[unit] = noId;
    for (const int32_t before : dag.graph.predecessors(unit))
      position[unit] = std::max(position[unit], position[before]);
    if (position[unit] == noId) apart.push_back(unit);
  }
  for (auto unit = apart.rbegin(); unit != apart.rend(); ++unit) {
    int32_t first = unplaced;
    for (const int32_t next : dag.graph.successors(*unit)) first = std::min(first, position[next]);
    if (first != unplaced) position[*unit] = first;
  }
  return position;
}

std::vector<Section> stepsAlongSpine(const std::vector<Unit>& units, const Dag& dag) {
  const std::vector<int32_t> spine = spineOf(units, dag);
  const std::vector<int32_t> position = positionsAlong(units, spine, dag);
  std::vector<Section> steps(spine.size());
  for (size_t i = 0; i < spine.size(); ++i) steps[i].units = {spine[i]};
  std::vector<int32_t> change(spine.size() + 2);
  for (int32_t unit = 0; unit < std::ssize(units); ++unit) {
    const int32_t own = position[unit];
    if (own == noId) continue;
    if (spine[own] != unit) steps[own].units.push_back(unit);
    const int32_t firstSkipped = own + (spine[own] == unit ? 2 : 1);
    int32_t reach = own;
    for (const int32_t next : dag.graph.successors(unit)) reach = std::max(reach, position[next]);
    if (reach < firstSkipped) continue;
    ++change[firstSkipped];
    --change[reach + 1];
  }
  for (size_t i = 1; i < steps.size(); ++i) {
    const Unit& unit = units[spine[i]];
    steps[i].skips = steps[i - 1].skips + change[i];
    steps[i].awkwardness = 2 * static_cast<int32_t>(commonPrefixLength(units[spine[i - 1]].name, unit.name)) +
                           (unit.follows ? 3 : 0);
  }
  return steps;
}

std::vector<Section> summed(std::vector<Section> steps, const std::vector<Unit>& units) {
  for (Section& step : steps) {
    for (const int32_t unit : step.units) {
      step.structure += scrambled(units[unit].structure);
      step.items += units[unit].items;
    }
  }
  return steps;
}

// One step for each connected part that is left without the hubs, with like parts side by side.
std::vector<Section> stepsOfParts(const std::vector<Unit>& units, const std::vector<Arc>& arcs,
                                  const std::vector<bool>& hubs) {
  std::vector<Arc> kept;
  for (const Arc& arc : arcs) {
    if (!hubs[arc.from] && !hubs[arc.to]) kept.push_back(arc);
  }
  std::vector<Section> steps;
  for (const std::vector<int32_t>& part : indicesByLabel(Digraph(units.size(), kept).components())) {
    if (!hubs[part.front()]) steps.push_back({{part.rbegin(), part.rend()}});
  }
  steps = summed(std::move(steps), units);
  std::unordered_map<uint64_t, size_t> firstSeen;
  for (const Section& step : steps) firstSeen.emplace(step.structure, firstSeen.size());
  std::stable_sort(steps.begin(), steps.end(), [&](const Section& a, const Section& b) {
    return firstSeen[a.structure] < firstSeen[b.structure];
  });
  return steps;
}

std::vector<bool> hubsOf(const Digraph& graph) {
  const auto degree = [&](int32_t unit) {
    return graph.successors(unit).size() + graph.predecessors(unit).size();
  };
  size_t threshold = leastHubDegree;
  for (int32_t unit = 0; unit < graph.size(); ++unit) threshold = std::max(threshold, degree(unit) / 2);
  std::vector<bool> hubs(graph.size());
  for (int32_t unit = 0; unit < graph.size(); ++unit) hubs[unit] = degree(unit) >= threshold;
  return hubs;
}

// A stretch [first, end) in which each step is like the one a period later.
struct Stretch {
  size_t first = 0;
  size_t end = 0;
  size_t period = 0;
};

// A stretch of two periods holds a multiple of the period in its first, so only those steps are tried.
std::vector<Stretch> periodicStretches(const std::vector<Section>& steps) {
  std::vector<Stretch> stretches;
  for (size_t period = 1; period <= std::min(longestPeriod, steps.size() / 2); ++period) {
    const auto recurs = [&](size_t i) {
      return i + period < steps.size() && steps[i].structure == steps[i + period].structure;
    };
    const auto explains = [&](const Stretch& known) {
      return period % known.period == 0 && 2 * (known.end - known.first) > steps.size();
    };
    if (!stretches.empty() && explains(stretches.back())) continue;
    for (size_t probe = 0; probe + period < steps.size(); probe += period) {
      if (!recurs(probe)) continue;
      size_t first = probe;
      size_t last = probe;
      while (first > 0 && recurs(first - 1)) --first;
      while (recurs(last + 1)) ++last;
      if (last + 1 - first >= period) stretches.push_back({first, last + 1 + period, period});
      probe = last / period * period;
    }
  }
  return stretches;
}

// A run inside a residual branch would be cut across the skip, while there are clean cuts nearby.
bool hasCleanerCutNearby(const std::vector<Section>& steps, const Run& run) {
  const size_t reach = 2 * run.period + leastReach;
  const auto first = steps.begin() + static_cast<ptrdiff_t>(std::max(run.first, reach + 1) - reach);
  const auto last = steps.begin() + static_cast<ptrdiff_t>(std::min(run.end() + reach, steps.size()));
  const int32_t skips = steps[run.first + run.period].skips;
  return run.count < leastCountAnywhere &&
         std::any_of(first, last, [&](const Section& step) { return step.skips < skips; });
}

// Where in its period a block starts is free: take the cleanest cut.
Run bestRunIn(const std::vector<Section>& steps, const Stretch& stretch, size_t leastCount) {
  Run best;
  const auto cost = [&](const Run& run) {
    const Section& cut = steps[run.first + run.period];
    return std::tuple(cut.skips, SIZE_MAX - run.count, cut.awkwardness);
  };
  for (size_t first = stretch.first; first < std::min(stretch.end, stretch.first + stretch.period); ++first) {
    const Run run = {first, stretch.period, (stretch.end - first) / stretch.period};
    if (run.count >= leastCount && (best.count == 0 || cost(run) < cost(best))) best = run;
  }
  return best.count == 0 || hasCleanerCutNearby(steps, best) ? Run() : best;
}

}  // namespace

size_t commonPrefixLength(std::string_view a, std::string_view b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

std::vector<Section> stepsOf(const std::vector<Unit>& units, const std::vector<Arc>& arcs) {
  std::vector<Section> parts = stepsOfParts(units, arcs, std::vector<bool>(units.size()));
  const auto holdsMost = [&](const Section& step) { return 2 * step.units.size() > units.size(); };
  if (std::none_of(parts.begin(), parts.end(), holdsMost)) return parts;

  const Dag dag = withoutCycles(units.size(), arcs);
  std::vector<Section> steps = summed(stepsAlongSpine(units, dag), units);
  if (std::none_of(steps.begin(), steps.end(), holdsMost)) return steps;
  // The graph is wide rather than long: many branches between a few hubs.
  parts = stepsOfParts(units, arcs, hubsOf(dag.graph));
  return parts.size() > 1 ? parts : steps;
}

std::vector<Run> findRepeats(const std::vector<Section>& steps, size_t leastCount) {
  std::vector<int64_t> itemsBefore = {0};
  for (const Section& step : steps) itemsBefore.push_back(itemsBefore.back() + step.items);
  const auto itemsIn = [&](size_t first, size_t count) {
    return itemsBefore[first + count] - itemsBefore[first];
  };
  // Many repeats of one block tell more than two of a long stretch that holds them.
  const auto worth = [&](const Stretch& s) {
    const size_t count = (s.end - s.first) / s.period;
    return static_cast<double>(count) * std::log2(itemsIn(s.first, s.period) + 0.5);
  };

  std::vector<Stretch> stretches = periodicStretches(steps);
  std::stable_sort(stretches.begin(), stretches.end(),
                   [&](const Stretch& a, const Stretch& b) { return worth(a) > worth(b); });
  std::map<size_t, Run> chosen;  // By end.
  for (Stretch stretch : stretches) {
    // Keep to the first gap between the runs that are chosen already.
    auto next = chosen.upper_bound(stretch.first);
    for (; next != chosen.end() && next->second.first <= stretch.first; ++next) stretch.first = next->first;
    if (next != chosen.end()) stretch.end = std::min(stretch.end, next->second.first);
    const Run run = bestRunIn(steps, stretch, leastCount);
    const bool isLong = run.count >= leastCountOfSmallBlocks;
    if (run.count > 0 && (isLong || itemsIn(run.first, run.period) >= leastBlockItems))
      chosen[run.end()] = run;
  }
  std::vector<Run> runs;
  runs.reserve(chosen.size());
  for (const auto& entry : chosen) runs.push_back(entry.second);
  return runs;
}

}  // namespace opscope::diagram
