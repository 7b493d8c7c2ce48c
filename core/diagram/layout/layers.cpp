#include "diagram/layout/layers.h"

#include <unordered_map>
#include <utility>

namespace opscope::diagram {
namespace {

class Weaver {
 public:
  explicit Weaver(Layers& layers) : layers_(layers) {}

  // The legs of a bundle branch off one trunk, which is as long as the longest of them needs.
  std::vector<int32_t> forward(int32_t leg, int32_t bundle, int32_t from, int32_t to) {
    const auto length = static_cast<size_t>(rankOf(to) - rankOf(from) - 1);
    if (length == 0) return {join(leg, from, to)};
    std::vector<int32_t>& trunk = trunks_[bundle];
    while (trunk.size() < length) trunk.push_back(extend(leg, trunk.empty() ? from : endOf(trunk)));
    std::vector<int32_t> way(trunk.begin(), trunk.begin() + static_cast<ptrdiff_t>(length));
    way.push_back(join(leg, endOf(way), to));
    return way;
  }

  std::vector<int32_t> backward(int32_t leg, int32_t from, int32_t to) {
    const int32_t tip = addWaypoint(rankOf(to) - 1);
    std::vector<int32_t> way = {join(leg, tip, to), extend(leg, tip)};
    while (rankOf(endOf(way)) <= rankOf(from)) way.push_back(extend(leg, endOf(way)));
    way.push_back(join(leg, from, endOf(way)));
    for (const size_t i : {size_t{0}, size_t{1}, way.size() - 2, way.size() - 1})
      layers_.segments[way[i]].inTurn = true;
    return way;
  }

 private:
  int32_t rankOf(int32_t slot) const { return layers_.slots[slot].rank; }
  int32_t endOf(const std::vector<int32_t>& way) const { return layers_.segments[way.back()].lower; }

  int32_t addWaypoint(int32_t rank) {
    layers_.slots.push_back({.rank = rank});
    return static_cast<int32_t>(layers_.slots.size()) - 1;
  }

  int32_t join(int32_t leg, int32_t upper, int32_t lower) {
    layers_.segments.push_back({upper, lower, leg});
    return static_cast<int32_t>(layers_.segments.size()) - 1;
  }

  int32_t extend(int32_t leg, int32_t slot) { return join(leg, slot, addWaypoint(rankOf(slot) + 1)); }

  Layers& layers_;
  std::unordered_map<int32_t, std::vector<int32_t>> trunks_;
};

// Long edges want most to be straight. So does the longest path, as the spine of the picture, which side
// branches would otherwise push further and further aside.
void weighSegments(Layers& layers) {
  const auto boxes = [&](int32_t slot) { return layers.slots[slot].vertex < 0 ? 0 : 1; };
  std::vector<int32_t> lengths(layers.slots.size());
  std::vector<Segment*> arrivals(layers.slots.size());
  for (const std::vector<int32_t>& gap : layers.gaps) {
    for (const int32_t index : gap) {
      Segment& segment = layers.segments[index];
      segment.weight = boxes(segment.upper) + boxes(segment.lower) == 0 ? 3 : 2;
      const int32_t length = lengths[segment.upper] + 1 + boxes(segment.lower);
      if (length <= lengths[segment.lower]) continue;
      lengths[segment.lower] = length;
      arrivals[segment.lower] = &segment;
    }
  }
  for (Segment* segment = arrivals[std::ranges::max_element(lengths) - lengths.begin()]; segment != nullptr;
       segment = arrivals[segment->upper])
    ++segment->weight;
}

}  // namespace

Layers::Layers(const Plan& plan, const Nesting& nesting, const Part& part,
               const std::vector<Footprint>& footprints) {
  int32_t lastRank = 0;
  for (const int32_t v : part.vertices) {
    const Vertex& vertex = nesting.vertices[v];
    slots.push_back({v, vertex.rank, footprints[v].size.width, footprints[v].size.width / 2});
    if (!vertex.isPort()) lastRank = std::max(lastRank, vertex.rank + 1);
  }
  const auto slotOf = [&](int32_t vertex) {
    return static_cast<int32_t>(std::lower_bound(part.vertices.begin(), part.vertices.end(), vertex) -
                                part.vertices.begin());
  };
  Weaver weaver(*this);
  for (const int32_t index : part.legs) {
    const Leg& leg = nesting.legs[index];
    ways.push_back(nesting.span(leg) > 0
                       ? weaver.forward(index, plan.edges[leg.edge].bundle, slotOf(leg.from), slotOf(leg.to))
                       : weaver.backward(index, slotOf(leg.from), slotOf(leg.to)));
  }
  ranks.resize(lastRank + 1);
  gaps.resize(lastRank + 1);
  for (int32_t slot = 0; slot < std::ssize(slots); ++slot) ranks[slots[slot].rank].push_back(slot);
  for (int32_t i = 0; i < std::ssize(segments); ++i) gaps[slots[segments[i].upper].rank].push_back(i);

  // A frame that has its rank to itself stands so that its edges reach it straight.
  for (RankPlace& slot : slots) {
    if (slot.vertex >= 0 && ranks[slot.rank].size() == 1) slot.axis = footprints[slot.vertex].axis;
  }
  const auto offset = [&](const RankPlace& slot, int32_t port) {
    return slot.vertex < 0 || port < 0 ? 0 : footprints[port].axis - slot.axis;
  };
  for (Segment& segment : segments) {
    segment.upperX = offset(slots[segment.upper], nesting.legs[segment.leg].fromPort);
    segment.lowerX = offset(slots[segment.lower], nesting.legs[segment.leg].toPort);
  }
  weighSegments(*this);
}

std::vector<Band> Layers::sections() const {
  std::vector<Band> bands;
  int32_t first = ranks.front().empty() ? 1 : 0;
  const auto last = static_cast<int32_t>(ranks.size()) - (ranks.back().empty() ? 2 : 1);
  for (int32_t rank = first + 1; rank < last; ++rank) {
    if (ranks[rank].size() == 1) bands.push_back({std::exchange(first, rank), rank});
  }
  bands.push_back({first, last});
  return bands;
}

bool Layers::isChain(Band band) const {
  return band.last - band.first <= 1 && ranks[band.first].size() == 1 && ranks[band.last].size() == 1;
}

}  // namespace opscope::diagram
