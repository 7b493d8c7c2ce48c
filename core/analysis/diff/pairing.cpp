#include "analysis/diff/pairing.h"

#include <algorithm>

#include "analysis/diff/pairing_side.h"

namespace opscope {
namespace {

using Place = PairingSide::Place;

bool isTie(double distance, double best) {
  return distance <= threshold::tie * best + threshold::tieRounding;
}

// A tensor of B that one of A could be.
struct Rival {
  size_t b;
  double distance;
  size_t layout = 0;

  bool isEqual() const { return distance < threshold::equal; }
};

// By tensor of B and layout. Each layout samples other elements, so their distances do not compare closely.
using Nearest = std::vector<std::vector<double>>;

class Pairer {
 public:
  Pairer(const Sketched& a, const Sketched& b, const Namesakes& names)
      : sketchedA_(a),
        sketchedB_(b),
        a_(a),
        b_(b),
        names_(names),
        matchOf_(a_.tensors.size()),
        holder_(b_.tensors.size()),
        claimant_(b_.tensors.size()) {}

  Pairing pair() {
    if (!names_.suffice) findRivals();
    const bool namesDecide = names_.suffice || (names_.decide && !valuesContradictNames());
    for (size_t a = 0; a < a_.tensors.size(); ++a) {
      if (names_.inB[a] && (namesDecide || a_.tensors[a].isInput))
        add(a, *names_.inB[a], Certainty::Sure, true);
    }
    if (!names_.suffice) pairTheRest();
    Pairing result{
        .copiesInB = {copies_.begin(), copies_.end()}, .isMaskInA = a_.isMask, .isMaskInB = b_.isMask};
    for (const std::optional<Match>& match : matchOf_) {
      if (match) result.matches.push_back(*match);
    }
    return result;
  }

 private:
  Rival rivalAt(size_t a, size_t b) const {
    Rival best{b, HUGE_VAL};
    for (size_t layout = 0; layout < sketchedB_.sketches[b].size(); ++layout) {
      const double apart = sketchedA_.sketches[a][0].distanceTo(sketchedB_.sketches[b][layout]);
      if (apart < best.distance) best = {b, apart, layout};
    }
    return best;
  }

  double distance(size_t a, size_t b) const { return rivalAt(a, b).distance; }

  bool isFree(size_t b) const { return !b_.isPaired(b) || copies_.contains(b); }

  void add(size_t a, size_t b, Certainty certainty, bool byName = false) {
    const bool liesAlike = names_.suffice && a_.tensors[a].shape == b_.tensors[b].shape;
    matchOf_[a] = {a, b, liesAlike ? Ints() : linkOf(sketchedA_, a, sketchedB_, b).permutation, certainty,
                   byName};
    // A node that has lost its effect gives a copy, but is not meant to.
    if (copies_.erase(b) > 0 && certainty == Certainty::ByPosition) b_.group[b].reset();
    if (!b_.isPaired(b)) b_.group[b] = groups_++;
    a_.group[a] = b_.group[b];
    holder_[b] = a;
  }

  void findCopies(size_t a) {
    const size_t original = matchOf_[a]->b;
    const double apart = distance(a, original);
    for (std::vector<size_t> pending = {original}; !pending.empty();) {
      const size_t parent = pending.back();
      pending.pop_back();
      for (const size_t b : b_.children[parent]) {
        const SourceTensor& tensor = b_.tensors[b];
        const bool couldBe = tensor.isAvailable && tensor.parents.size() == 1 &&
                             product(tensor.shape) == product(a_.tensors[a].shape);
        if (b_.isPaired(b) || !couldBe || distance(a, b) != apart) continue;
        b_.group[b] = b_.group[parent];
        copies_.emplace(b, parent);
        pending.push_back(b);
      }
    }
  }

  // The tensors of B of the same size at about the same depth.
  std::span<const size_t> withinReachOf(size_t a) const {
    const int64_t size = product(a_.tensors[a].shape);
    if (!b_.bySize.contains(size)) return {};
    const std::vector<size_t>&own = a_.bySize.at(size), &all = b_.bySize.at(size);
    const ptrdiff_t middle =
        (std::ranges::lower_bound(own, a) - own.begin()) * std::ssize(all) / std::ssize(own);
    return {all.begin() + std::max<ptrdiff_t>(middle - threshold::reach, 0),
            all.begin() + std::min(middle + threshold::reach, std::ssize(all))};
  }

  // Those that tie for the nearest. It also notes how near A comes to each tensor of B.
  std::vector<Rival> nearestTo(size_t a, Nearest& nearestToB) const {
    const SourceTensor& tensor = a_.tensors[a];
    const Sketch& sketch = sketchedA_.sketches[a][0];
    const int64_t size = product(tensor.shape);
    // A tensor of one repeated value equals every other such, so it tells nothing.
    const bool isUniform = sketch.spread == 0 && (size > 1 || sketch.energy == 0);
    if (isUniform && !tensor.isInput) return {};
    const double limit =
        size >= threshold::fewestForSimilarity && !tensor.isLabel() ? threshold::similar : threshold::equal;
    std::vector<Rival> rivals;
    double least = limit;
    for (const size_t b : withinReachOf(a)) {
      if (b_.tensors[b].isLabel() != tensor.isLabel() || (isUniform && !b_.tensors[b].isInput)) continue;
      const Rival rival = rivalAt(a, b);
      nearestToB[b][rival.layout] = std::min(nearestToB[b][rival.layout], rival.distance);
      least = std::min(least, rival.distance);
      if (rival.distance < limit && isTie(rival.distance, least)) rivals.push_back(rival);
    }
    std::erase_if(rivals, [&](const Rival& rival) { return !isTie(rival.distance, least); });
    return rivals;
  }

  // For each tensor of A, those of B that are nearest to it and have none nearer.
  void findRivals() {
    Nearest nearestToB;
    for (const std::vector<Sketch>& layouts : sketchedB_.sketches)
      nearestToB.emplace_back(layouts.size(), HUGE_VAL);
    for (size_t a = 0; a < a_.tensors.size(); ++a) rivals_.push_back(nearestTo(a, nearestToB));
    for (size_t a = 0; a < a_.tensors.size(); ++a) {
      std::erase_if(rivals_[a], [&](const Rival& rival) {
        return !isTie(rival.distance, nearestToB[rival.b][rival.layout]);
      });
      for (const Rival& rival : rivals_[a]) claimant_[rival.b] = claimant_[rival.b].value_or(a);
    }
  }

  // Numbered names can all be off by one, and so follow each other as they should.
  bool valuesContradictNames() const {
    double named = 0;
    double elsewhere = 0;
    for (size_t a = 0; a < a_.tensors.size(); ++a) {
      if (!names_.inB[a]) continue;
      named += 1;
      elsewhere +=
          !rivals_[a].empty() && rivals_[a][0].isEqual() && distance(a, *names_.inB[a]) > threshold::equal
              ? 1
              : 0;
    }
    return elsewhere > threshold::mostCrossedNames && named - elsewhere < threshold::consistentNames * named;
  }

  // In A's order, so that each pair gives the next its place. A tensor of B that values claim for another is
  // taken by position only once that claim has come to nothing.
  void pairTheRest() {
    for (size_t a = 0; a < a_.tensors.size(); ++a) {
      if (!matchOf_[a] && !pairByValue(a)) pairByPosition(a, false);
      if (matchOf_[a]) findCopies(a);
    }
    for (size_t a = 0; a < a_.tensors.size(); ++a) {
      if (!matchOf_[a]) pairByPosition(a, true);
      if (matchOf_[a]) findCopies(a);
    }
  }

  // A namesake; else one that follows the same pairs; else one that is free; else its parent's; else the same
  // shape; else the earliest.
  Rival breakTie(size_t a, const std::optional<Place>& place) const {
    const auto merit = [&](const Rival& rival) {
      const size_t b = rival.b;
      const bool follows = place && (isFree(b) ? b_.placeOf(b) == place : place->contains(*b_.group[b]));
      const bool isParents = !isFree(b) && std::ranges::count(a_.tensors[a].parents, *holder_[b]) > 0;
      return std::tuple(names_.inB[a] == b, follows, isFree(b), isParents,
                        a_.tensors[a].shape == b_.tensors[b].shape);
    };
    return std::ranges::max(rivals_[a], {}, merit);
  }

  // A few outliers can make the tensors of many layers alike. So short of an equal one, the one that the same
  // op computes from the same pairs comes before a nearer one elsewhere.
  std::optional<Rival> chooseByValue(size_t a) const {
    const std::optional<Place> place = a_.placeOf(a);
    std::optional<Rival> nearest = rivals_[a].empty() ? std::nullopt : std::optional(breakTie(a, place));
    // Where A multiplies no matrices after its last pairs, B's partner cannot lie behind a product.
    if (nearest && !nearest->isEqual() && isFree(nearest->b) && !a_.endsProduct(a) && a_.placeOf(a, true) &&
        !b_.placeOf(nearest->b, true))
      nearest.reset();
    if (!place || place->empty() || (nearest && isFree(nearest->b) && b_.placeOf(nearest->b) == place))
      return nearest;
    std::optional<Rival> inPlace;
    for (const size_t b : withinReachOf(a)) {
      if (b_.isPaired(b) || b_.placeOf(b) != place) continue;
      const double apart = distance(a, b);
      // A quantizer replaces a product's op, and leaves the next nodes as they are.
      const bool replacesProduct = nearest && apart < threshold::similar && a_.tensors[a].isProduct &&
                                   !b_.isPlumbing(b) && b_.endsProduct(b);
      if (a_.opOf(a) != b_.opOf(b) && !replacesProduct) continue;
      const bool isSiblings = claimant_[b] && *claimant_[b] != a && a_.placeOf(*claimant_[b]) == place;
      if ((apart < threshold::similar || !isSiblings) &&
          (!inPlace || std::min(apart, threshold::similar) < std::min(inPlace->distance, threshold::similar)))
        inPlace = {b, apart};
    }
    return !inPlace || (nearest && nearest->isEqual() && !inPlace->isEqual()) ? nearest : inPlace;
  }

  // One of the next few has a partner by value at this one's place, so this one needs none.
  bool isFusedWithNext(size_t a) const {
    const std::optional<Place> place = a_.placeOf(a);
    for (size_t next = a + 1, end = a + a_.lengthOfChain(a); place && next < end; ++next) {
      if (std::ranges::any_of(rivals_[next], [&](const Rival& rival) {
            return isFree(rival.b) && b_.placeOf(rival.b) == place;
          }))
        return true;
    }
    return false;
  }

  bool pairByValue(size_t a) {
    const std::optional<Rival> chosen = chooseByValue(a);
    if (!chosen || (chosen->distance >= threshold::similar && isFusedWithNext(a))) return false;
    // A fused node gives what the last of A's nodes does, though the one before may be nearly as close.
    const std::optional<size_t> before = holder_[chosen->b];
    if (before && !chosen->isEqual() && distance(*before, chosen->b) != chosen->distance) {
      if (matchOf_[*before]->byName || a_.tensors[*before].isInput ||
          std::ranges::count(a_.tensors[a].parents, *before) == 0)
        return false;
      matchOf_[*before].reset();
      a_.group[*before].reset();
    }
    if (chosen->distance >= threshold::similar) {
      add(endOfFusion(a, chosen->b), chosen->b, Certainty::ByPosition);
    } else {
      add(a, chosen->b, chosen->isEqual() ? Certainty::Sure : Certainty::Likely);
    }
    return true;
  }

  // B's node may do the work of the next few of A's too. Even unrelated values are nearest where the bias and
  // the activation are the same.
  size_t endOfFusion(size_t first, size_t b) const {
    const size_t length = a_.lengthOfChain(first);
    // Where one op stands in both models, B's next node is taken to stand for A's, whatever its op.
    if (length == 1 || (a_.opOf(first) == b_.opOf(b) && b_.lengthOfChain(b) > 1)) return first;
    const Ints permutation = linkOf(sketchedA_, first, sketchedB_, b).permutation;
    const Sketch& ofB = *std::ranges::find(sketchedB_.sketches[b], permutation, &Sketch::permutation);
    const auto errorAt = [&](size_t a) { return sketchedA_.sketches[a][0].squaredErrorTo(ofB); };
    size_t nearest = first;
    for (size_t a = first + 1, end = first + length; a < end && rivals_[a].empty(); ++a) {
      if (errorAt(a) < errorAt(nearest)) nearest = a;
    }
    return nearest;
  }

  // Sibling branches, such as attention's three projections, share their place but not what they lead to.
  bool leadAlike(size_t a, size_t b) const {
    const std::vector<size_t>& next = a_.children[a];
    return next.size() != 1 || !matchOf_[next[0]] || b_.leadsTo(b, matchOf_[next[0]]->b);
  }

  // One with the same op if there is one, else the first of the same kind.
  std::optional<size_t> findAtSamePlace(size_t a, bool loosely, bool evenIfClaimed) const {
    const std::optional<Place> place = a_.placeOf(a, loosely);
    if (!place) return std::nullopt;
    std::optional<size_t> found;
    for (const size_t b : withinReachOf(a)) {
      const SourceTensor& tensor = b_.tensors[b];
      const bool isCopy = b_.isPaired(b);
      if (!isFree(b) || (claimant_[b] && !isCopy && !evenIfClaimed) || tensor.isInput ||
          tensor.isLabel() != a_.tensors[a].isLabel())
        continue;
      const bool isSameOp = a_.opOf(a) == b_.opOf(b);
      if (!isSameOp && (found || isCopy || a_.isPlumbing(a) || b_.isPlumbing(b))) continue;
      if (b_.placeOf(b, loosely) != place || (!isSameOp && a_.endsProduct(a) != b_.endsProduct(b))) continue;
      if (!leadAlike(a, b)) continue;
      found = b;
      if (isSameOp) break;
    }
    return found;
  }

  // Values cannot pair the very node that is wrong, nor what follows it.
  void pairByPosition(size_t a, bool evenIfClaimed) {
    if (a_.tensors[a].isInput || isFusedWithNext(a)) return;
    std::optional<size_t> b = findAtSamePlace(a, false, evenIfClaimed);
    if (!b && !a_.isPlumbing(a)) b = findAtSamePlace(a, true, evenIfClaimed);
    if (b) add(endOfFusion(a, *b), *b, Certainty::ByPosition);
  }

  const Sketched& sketchedA_;
  const Sketched& sketchedB_;
  PairingSide a_;
  PairingSide b_;
  const Namesakes& names_;
  std::vector<std::optional<Match>> matchOf_;  // By tensor of A.
  std::vector<std::vector<Rival>> rivals_;
  std::vector<std::optional<size_t>> holder_;    // By tensor of B: the latest of A's that it is paired with.
  std::vector<std::optional<size_t>> claimant_;  // The first of A's that has it among its rivals.
  std::map<size_t, size_t> copies_;              // As Pairing::copiesInB.
  size_t groups_ = 0;
};

}  // namespace

Link linkOf(const Sketched& a, size_t inA, const Sketched& b, size_t inB) {
  const Ints &shapeA = a.source.tensors[inA].shape, &shapeB = b.source.tensors[inB].shape;
  const std::vector<Ints> layouts = layoutsOf(shapeB);
  // Where values cannot tell, the first layout that gives A's shape is the likely one.
  std::optional<std::pair<double, bool>> least;
  Link best;
  for (size_t i = 0; i < layouts.size(); ++i) {
    const double apart = a.sketches.empty() ? HUGE_VAL : a.sketches[inA][0].distanceTo(b.sketches[inB][i]);
    const std::pair cost(std::min(apart, threshold::similar),
                         withoutOnes(reordered(shapeB, layouts[i])) != withoutOnes(shapeA));
    if (least && cost >= *least) continue;
    least = cost;
    best = {apart, layouts[i]};
  }
  return best;
}

Pairing pairTensors(const Sketched& a, const Sketched& b, const Namesakes& names, bool inputsMoved) {
  Pairing pairing = Pairer(a, b, names).pair();
  pairOutputs(a, b, inputsMoved, pairing);
  return pairing;
}

}  // namespace opscope
