#include "analysis/diff/blame.h"

#include <algorithm>
#include <map>
#include <set>

namespace opscope {
namespace {

struct Trust {
  std::vector<bool> isPaired;   // By tensor: it is one tensor with its partner,
  std::vector<bool> agrees;     // and adds no error of its own.
  std::vector<bool> isCleared;  // It agrees well, or feeds such a pair, as a shared mask does.
};

// `end`, and the tensors that lead to it one by one.
std::vector<bool> lineTo(size_t end, const TensorSource& source) {
  std::vector<bool> line(source.tensors.size());
  line[end] = true;
  while (source.tensors[end].parents.size() == 1) {
    end = source.tensors[end].parents[0];
    line[end] = true;
  }
  return line;
}

Trust trustIn(size_t end, const TensorSource& source, size_t Match::*side, const Pairing& pairing,
              const Judgement& judgement) {
  const size_t count = source.tensors.size();
  Trust trust{std::vector<bool>(count), std::vector<bool>(count), std::vector<bool>(count)};
  const double sought =
      judgement.culprit ? judgement.assessments[*judgement.culprit].own.figures.relative() : 1;
  const bool isBridged = judgement.culprit && judgement.assessments[*judgement.culprit].isBridged;
  std::vector<bool> isFed(count);  // What follows it was computed from B's values, so says nothing of it.
  const std::vector<bool> leadsToEnd = lineTo(end, source);
  for (size_t i = 0; i < pairing.matches.size(); ++i) {
    const Assessment& assessed = judgement.assessments[i];
    const Match& match = pairing.matches[i];
    // After the culprit in A but not in B: these are its wrong values, reshaped, and vouch for nothing.
    if (judgement.culprit && i > *judgement.culprit && leadsToEnd[match.*side]) continue;
    const bool agrees = assessed.standing == Standing::Agrees;
    isFed[match.*side] = true;
    if (!assessed.isOneTensor || (!agrees && (isBridged || match.certainty == Certainty::ByPosition)))
      continue;
    trust.isPaired[match.*side] = true;
    if (!agrees || i == judgement.culprit) continue;
    trust.agrees[match.*side] = true;
    if (assessed.own.figures.relative() < threshold::clearing * std::min(sought, 1.0))
      trust.isCleared[match.*side] = true;
  }
  for (size_t i = 0; side == &Match::b && i < pairing.copiesInB.size(); ++i) {
    const auto [copy, original] = pairing.copiesInB[i];
    isFed[copy] = true;
    trust.isPaired[copy] = trust.isPaired[original];
    trust.agrees[copy] = trust.agrees[original];
  }
  for (size_t i = count; i-- > 0;) {
    if (!trust.isCleared[i]) continue;
    for (const size_t parent : source.tensors[i].parents)
      trust.isCleared[parent] = trust.isCleared[parent] || !isFed[parent];
  }
  return trust;
}

std::optional<NodeRef> nodeOf(const TensorSource& source, size_t index) {
  if (!source.tensors[index].nodes.empty()) return source.tensors[index].nodes[0];
  // An input is answered for by the first node that reads it.
  for (const SourceTensor& tensor : source.tensors) {
    if (!tensor.nodes.empty() && std::ranges::count(tensor.parents, index) > 0) return tensor.nodes[0];
  }
  return std::nullopt;
}

// Several unpaired branches may meet before the first pair that differs. The one that went wrong is the one
// that had got furthest: the others only wait for it.
size_t firstOf(const std::vector<size_t>& region, const TensorSource& source,
               const std::function<bool(size_t)>& counts) {
  struct Way {
    size_t latestPair = 0;
    bool isBehindSuspect = false;
  };
  std::map<size_t, Way> ways;
  std::optional<size_t> first;
  for (const size_t index : region) {
    Way way;
    for (const size_t parent : source.tensors[index].parents) {
      const auto inner = ways.find(parent);
      way.latestPair = std::max(way.latestPair, inner == ways.end() ? parent : inner->second.latestPair);
      way.isBehindSuspect =
          way.isBehindSuspect || (inner != ways.end() && (inner->second.isBehindSuspect || counts(parent)));
    }
    ways[index] = way;
    if (counts(index) && !way.isBehindSuspect && (!first || way.latestPair > ways.at(*first).latestPair))
      first = index;
  }
  return first.value_or(region.back());
}

}  // namespace

Suspects suspectsBefore(size_t end, const TensorSource& source, size_t Match::*side, const Pairing& pairing,
                        const Judgement& judgement) {
  const Trust trust = trustIn(end, source, side, pairing, judgement);
  if (trust.agrees[end]) {
    // Here this model does nothing where the other does something. A node that passes the tensor on may be
    // meant.
    const auto isEnd = [&](const SourceOutput& output) { return output.tensor == end; };
    const TensorRef& last = source.tensors[end].aliases.back();
    const NodeId producer = valueAt(*source.model, last).producer;
    const bool isPassedOn = producer != noId && std::ranges::none_of(source.outputs, isEnd);
    return {isPassedOn ? NodeRef{last.scope, producer} : nodeOf(source, end), {end}};
  }
  std::vector<size_t> region;
  source.nearest(
      end, [&](size_t other) -> bool { return trust.isPaired[other]; }, &region);
  std::ranges::sort(region);
  const std::vector<bool>& isMask = side == &Match::a ? pairing.isMaskInA : pairing.isMaskInB;
  const auto isSuspect = [&](size_t index) {
    return index == end || (!trust.isCleared[index] && !source.tensors[index].nodes.empty());
  };
  // Masks and a quantizer's steps have no partner in most conversions, so that is nothing against them.
  const auto isMainSuspect = [&](size_t index) {
    const SourceTensor& tensor = source.tensors[index];
    return isSuspect(index) && !isMask[index] && !tensor.nodes.empty() &&
           !changesEncoding(nodeAt(*source.model, tensor.nodes[0])) &&
           (!tensor.isAvailable || product(tensor.shape) > 1 || product(source.tensors[end].shape) == 1);
  };
  const size_t first = std::ranges::any_of(region, isMainSuspect) ? firstOf(region, source, isMainSuspect)
                                                                  : firstOf(region, source, isSuspect);
  std::erase_if(region, [&](size_t index) { return !isSuspect(index); });
  return {nodeOf(source, first), region};
}

std::optional<size_t> findRangeSetter(size_t culprit, const Measurements& measurements,
                                      const TensorSource& b) {
  const std::vector<PairMeasurement>& pairs = measurements.pairs;
  const Grid& grid = b.tensors[pairs[culprit].match.b].grid;
  const auto needsRange = [&](const PairMeasurement& pair) {
    const bool holdsMasks = pair.total.count < product(b.tensors[pair.match.b].shape);
    const double span = std::max(pair.total.highest - pair.total.lowest, pair.total.largest);
    return holdsMasks || span > threshold::usedRange * (grid.highest - grid.lowest);
  };
  if (grid.step == 0 || needsRange(pairs[culprit])) return std::nullopt;
  std::set<size_t> sharing = {culprit};
  for (size_t i = culprit + 1; i < pairs.size(); ++i) {
    const bool follows =
        std::ranges::any_of(pairs[i].boundary, [&](size_t before) { return sharing.contains(before); });
    if (!follows || b.tensors[pairs[i].match.b].grid.step != grid.step) continue;
    if (needsRange(pairs[i])) return i;
    sharing.insert(i);
  }
  return std::nullopt;
}

std::optional<size_t> findMainReader(size_t input, const Measurements& measurements) {
  const std::vector<PairMeasurement>& pairs = measurements.pairs;
  std::optional<size_t> main;
  for (size_t i = input + 1; i < pairs.size(); ++i) {
    if (std::ranges::count(pairs[i].boundary, input) > 0 &&
        (!main || pairs[i].total.error > pairs[*main].total.error))
      main = i;
  }
  return main;
}

}  // namespace opscope
