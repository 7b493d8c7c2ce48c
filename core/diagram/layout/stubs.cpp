#include <cstdlib>

#include "diagram/layout/nesting.h"

namespace opscope::diagram {
namespace {

// In ranks. The skips of residual and densely connected networks are well below the first.
constexpr int32_t longestSpan = 64;
constexpr int32_t longestBusSpan = 16;
constexpr int32_t longestSpanOffBus = 3;
// So many legs of one bundle make a bus, such as an attention mask, and so many at one end of a box a hub.
constexpr int32_t busLegs = 8;
constexpr int32_t hubLegs = 48;
constexpr int64_t slotsPerLeg = 6;
constexpr int64_t spareSlots = 5000;
constexpr int mostRounds = 5;

std::vector<bool> legsAtHubs(const Nesting& nesting) {
  std::vector<int32_t> leaving(nesting.vertices.size());
  std::vector<int32_t> entering(nesting.vertices.size());
  for (const Leg& leg : nesting.legs) {
    ++leaving[leg.from];
    ++entering[leg.to];
  }
  std::vector<bool> marked;
  for (const Leg& leg : nesting.legs)
    marked.push_back(leaving[leg.from] > hubLegs || entering[leg.to] > hubLegs);
  return marked;
}

// The longest span at which the slots that legs need stay in proportion to the graph.
int32_t affordableSpan(const Nesting& nesting) {
  std::vector<int64_t> slots(longestSpan + 1);
  for (const Leg& leg : nesting.legs) {
    const int32_t span = std::abs(nesting.span(leg));
    if (span <= longestSpan) slots[span] += span;
  }
  int64_t left = slotsPerLeg * std::ssize(nesting.legs) + spareSlots;
  for (int32_t span = 1; span <= longestSpan; ++span) {
    left -= slots[span];
    if (left < 0) return span - 1;
  }
  return longestSpan;
}

std::vector<bool> longLegs(const Plan& plan, const Nesting& nesting) {
  // By bundle.
  std::vector<int32_t> farLegs(plan.edges.size());
  std::vector<int32_t> reach(plan.edges.size());
  for (const Leg& leg : nesting.legs) {
    const int32_t bundle = plan.edges[leg.edge].bundle;
    farLegs[bundle] += nesting.span(leg) > longestSpanOffBus ? 1 : 0;
    reach[bundle] = std::max(reach[bundle], nesting.span(leg));
  }
  const int32_t limit = affordableSpan(nesting);
  std::vector<bool> marked;
  for (const Leg& leg : nesting.legs) {
    const int32_t bundle = plan.edges[leg.edge].bundle;
    const bool longBus = farLegs[bundle] >= busLegs && reach[bundle] > longestBusSpan;
    marked.push_back(std::abs(nesting.span(leg)) > (longBus ? longestSpanOffBus : limit));
  }
  return marked;
}

bool stubAll(Plan& plan, const Nesting& nesting, const std::vector<bool>& legs) {
  bool any = false;
  for (size_t edge = 0; edge < plan.edges.size(); ++edge) {
    for (const int32_t leg : nesting.legsOfEdge[edge]) {
      if (legs[leg]) any = plan.edges[edge].stubbed = true;
    }
  }
  return any;
}

}  // namespace

// A stubbed edge no longer holds its ends in place, so the ranks are found anew after each round. Hubs go
// first, since they pull their many neighbours away from where those belong.
void chooseStubs(Plan& plan) {
  for (int round = 0; round < mostRounds; ++round) {
    const Nesting nesting(plan);
    if (!stubAll(plan, nesting, legsAtHubs(nesting)) && !stubAll(plan, nesting, longLegs(plan, nesting)))
      return;
  }
}

}  // namespace opscope::diagram
