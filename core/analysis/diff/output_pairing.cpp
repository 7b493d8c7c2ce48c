#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/diff/pairing.h"
#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

class OutputPairer {
 public:
  OutputPairer(const Sketched& a, const Sketched& b, bool inputsMoved, Pairing& pairing)
      : a_(a),
        b_(b),
        outputsA_(a.source.outputs),
        outputsB_(b.source.outputs),
        inputsMoved_(inputsMoved),
        pairing_(pairing),
        takenA_(outputsA_.size()),
        takenB_(outputsB_.size()) {
    for (size_t i = 0; i < pairing.matches.size(); ++i) {
      matchOfA_.emplace(pairing.matches[i].a, i);
      matchOfB_.insert_or_assign(pairing.matches[i].b, i);
    }
    for (const auto& [copy, original] : pairing.copiesInB) {
      if (matchOfB_.contains(original)) matchOfB_.emplace(copy, matchOfB_.at(original));
    }
  }

  void pair() {
    pairByName(false);
    if (!a_.sketches.empty()) pairByValue();
    pairByName(true);
    // With outputs left over on one side, those that are unlike in name and value need not belong together.
    if (std::ranges::count(takenA_, false) != std::ranges::count(takenB_, false)) pairWithInnerTensors();
    pairByOrder();
    sortMatches();
  }

 private:
  const Ints& shapeA(size_t output) const { return a_.source.tensors[outputsA_[output].tensor].shape; }
  const Ints& shapeB(size_t output) const { return b_.source.tensors[outputsB_[output].tensor].shape; }

  // Nothing if the shapes differ by more than axes of size 1, or a move of the channels.
  std::optional<Link> fit(size_t inA, size_t inB) const {
    const Ints &wanted = a_.source.tensors[inA].shape, &shape = b_.source.tensors[inB].shape;
    // Where the shape does not show a move, something else must.
    const bool layoutsDiffer =
        inputsMoved_ || (shape.size() > 3 && a_.source.model->formatId != b_.source.model->formatId);
    const std::vector<Ints> layouts = layoutsOf(shape);
    std::optional<Link> best;
    for (size_t i = 0; i < layouts.size(); ++i) {
      const bool fits = i == 0 ? withoutOnes(shape) == withoutOnes(wanted)
                               : movesChannels(layouts[i]) && reordered(shape, layouts[i]) == wanted &&
                                     (layoutsDiffer || !best);
      if (!fits) continue;
      const double apart =
          a_.sketches.empty() ? HUGE_VAL : a_.sketches[inA][0].distanceTo(b_.sketches[inB][i]);
      if (!best || apart < std::min(best->distance, threshold::similar)) best = {apart, layouts[i]};
    }
    return best;
  }

  std::optional<size_t> addMatch(size_t inA, size_t inB) {
    const std::optional<Link> link = fit(inA, inB);
    if (!link) return std::nullopt;
    std::vector<Match>& matches = pairing_.matches;
    if (const auto known = matchOfA_.find(inA); known != matchOfA_.end() && matches[known->second].b == inB) {
      matches[known->second].permutation = link->permutation;
      matches[known->second].certainty = Certainty::Sure;
      return known->second;
    }
    matches.push_back({inA, inB, link->permutation, Certainty::Sure});
    return matches.size() - 1;
  }

  void add(size_t i, size_t k) {
    takenA_[i] = takenB_[k] = true;
    pairing_.outputs.push_back({i, k, addMatch(outputsA_[i].tensor, outputsB_[k].tensor)});
  }

  // A signature's key comes before the tensor's own name.
  void pairByName(bool numbered) {
    const auto namesOf = [](const TensorSource& source, const SourceOutput& output) {
      return std::array{bareName(output.name), bareName(qualifiedName(*source.model, output.ref))};
    };
    for (const auto& [ofA, ofB] : {std::pair(0, 0), {0, 1}, {1, 0}}) {
      std::map<std::string, size_t> byName;
      for (size_t k = 0; k < outputsB_.size(); ++k) byName.emplace(namesOf(b_.source, outputsB_[k])[ofB], k);
      for (size_t i = 0; i < outputsA_.size(); ++i) {
        const auto found = byName.find(namesOf(a_.source, outputsA_[i])[ofA]);
        if (found != byName.end() && !takenA_[i] && !takenB_[found->second] &&
            isConvertersNumbering(found->first) == numbered)
          add(i, found->second);
      }
    }
  }

  // The nearest first. Only outputs of about the same size and magnitude are tried, so time stays linear.
  void pairByValue() {
    using Key = std::tuple<int64_t, double, size_t>;
    const auto keyOf = [](const Sketched& side, size_t output) {
      const size_t tensor = side.source.outputs[output].tensor;
      return Key(product(side.source.tensors[tensor].shape), side.sketches[tensor][0].energy, output);
    };
    std::vector<Key> keys;
    for (size_t k = 0; k < outputsB_.size(); ++k) {
      if (!takenB_[k]) keys.push_back(keyOf(b_, k));
    }
    std::ranges::sort(keys);
    std::vector<std::tuple<double, bool, size_t, size_t>> links;
    for (size_t i = 0; i < outputsA_.size(); ++i) {
      if (takenA_[i]) continue;
      const ptrdiff_t middle = std::ranges::lower_bound(keys, keyOf(a_, i)) - keys.begin();
      const ptrdiff_t end = std::min(middle + threshold::outputReach, std::ssize(keys));
      for (ptrdiff_t at = std::max<ptrdiff_t>(middle - threshold::outputReach, 0); at < end; ++at) {
        const size_t k = std::get<2>(keys[at]);
        const std::optional<Link> link = fit(outputsA_[i].tensor, outputsB_[k].tensor);
        if (link && link->distance < threshold::similar) links.emplace_back(link->distance, i != k, i, k);
      }
    }
    std::ranges::sort(links);
    for (const auto& [distance, isCrossed, i, k] : links) {
      if (takenA_[i] || takenB_[k]) continue;
      add(i, k);
      if (outputsA_.size() > 1 && isConvertersNumbering(outputsB_[k].name) &&
          isConvertersNumbering(outputsA_[i].name) &&
          bareName(outputsA_[i].name) != bareName(outputsB_[k].name)) {
        pairing_.notes.push_back(fmt::format("output {} of A is {} in B, by its values",
                                             inQuotes(outputsA_[i].name), inQuotes(outputsB_[k].name)));
      }
    }
  }

  // One model may end where the other goes on.
  void pairWithInnerTensors() {
    const auto addInner = [&](OutputMatch output, size_t match, size_t inA, size_t inB) {
      if (pairing_.matches[match].certainty == Certainty::ByPosition) return false;
      output.match = addMatch(inA, inB);
      if (output.match) pairing_.outputs.push_back(output);
      return output.match.has_value();
    };
    for (size_t i = 0; i < outputsA_.size(); ++i) {
      const auto found = matchOfA_.find(outputsA_[i].tensor);
      if (!takenA_[i] && found != matchOfA_.end())
        takenA_[i] = addInner({.a = i}, found->second, found->first, pairing_.matches[found->second].b);
    }
    for (size_t k = 0; k < outputsB_.size(); ++k) {
      const auto found = matchOfB_.find(outputsB_[k].tensor);
      if (!takenB_[k] && found != matchOfB_.end())
        takenB_[k] = addInner({.b = k}, found->second, pairing_.matches[found->second].a, found->first);
    }
  }

  // Among those of one size; then, if as many are left on each side, whatever their sizes.
  void pairByOrder() {
    for (const bool bySize : {true, false}) {
      if (!bySize && std::ranges::count(takenA_, false) != std::ranges::count(takenB_, false)) return;
      std::multimap<int64_t, size_t> free;
      for (size_t k = 0; k < outputsB_.size(); ++k) {
        if (!takenB_[k]) free.emplace(bySize ? product(shapeB(k)) : 0, k);
      }
      for (size_t i = 0; i < outputsA_.size(); ++i) {
        const int64_t size = bySize ? product(shapeA(i)) : 0;
        const auto found = free.lower_bound(size);
        if (takenA_[i] || found == free.end() || found->first != size) continue;
        add(i, found->second);
        free.erase(found);
      }
    }
  }

  void sortMatches() {
    std::vector<Match>& matches = pairing_.matches;
    std::vector<size_t> order(matches.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) { return matches[i].a; });
    std::vector<size_t> placeOf(order.size());
    for (size_t i = 0; i < order.size(); ++i) placeOf[order[i]] = i;
    std::ranges::stable_sort(matches, {}, &Match::a);
    for (OutputMatch& output : pairing_.outputs) {
      if (output.match) output.match = placeOf[*output.match];
    }
    std::ranges::stable_sort(pairing_.outputs, {},
                             [](const OutputMatch& output) { return output.a.value_or(SIZE_MAX); });
  }

  const Sketched& a_;
  const Sketched& b_;
  const std::vector<SourceOutput>& outputsA_;
  const std::vector<SourceOutput>& outputsB_;
  bool inputsMoved_;
  Pairing& pairing_;
  std::vector<bool> takenA_;
  std::vector<bool> takenB_;
  std::map<size_t, size_t> matchOfA_;  // By tensor.
  std::map<size_t, size_t> matchOfB_;
};

}  // namespace

void pairOutputs(const Sketched& a, const Sketched& b, bool inputsMoved, Pairing& pairing) {
  OutputPairer(a, b, inputsMoved, pairing).pair();
}

}  // namespace opscope
