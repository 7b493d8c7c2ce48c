#include "analysis/diff/measure.h"

#include <algorithm>

namespace opscope {
namespace {

// The runs of A.
constexpr int plain = 0;
constexpr int fed = 1;       // Each paired tensor is replaced by B's.
constexpr int bridging = 2;  // Only those that agree are.

std::vector<Precision> precisionOnTheWay(const TensorSource& source) {
  std::vector<Precision> found;
  for (const SourceTensor& tensor : source.tensors) {
    Precision coarsest = std::max({tensor.weights, tensor.inside, tensor.stored});
    for (const size_t parent : tensor.parents) coarsest = std::max(coarsest, found[parent]);
    found.push_back(coarsest);
  }
  return found;
}

bool haveOneStep(const Grid& a, const Grid& b) {
  return a.step > 0 && std::abs(a.step - b.step) <= threshold::equal * a.step;
}

Rounded together(Rounded later, const Rounded& earlier) {
  later.weightsA = std::max(later.weightsA, earlier.weightsA);
  later.weightsB = std::max(later.weightsB, earlier.weightsB);
  later.inside = std::max({later.inside, earlier.inside, earlier.result});
  return later;
}

}  // namespace

Measurer::Measurer(EngineSource& a, TensorSource& b, const Pairing& pairing, const Policy& policy,
                   const Task& task)
    : a_(a),
      b_(b),
      pairing_(pairing),
      policy_(policy),
      task_(task),
      leader_(a.tensors.size()),
      partnerOfB_(b.tensors.size(), SIZE_MAX),
      disagrees_(pairing.matches.size()) {
  plan();
  chooseProbes();
}

void Measurer::plan() {
  const std::vector<Precision> wayA = precisionOnTheWay(a_), wayB = precisionOnTheWay(b_);
  for (const Match& match : pairing_.matches) {
    // Of two pairs with one tensor of A, the first is by value or name, and the second an output's.
    if (!leader_[match.a]) leader_[match.a] = result.pairs.size();
    partnerOfB_[match.b] = std::min(partnerOfB_[match.b], match.a);
    result.pairs.push_back({.match = match,
                            .precision = std::max(wayA[match.a], wayB[match.b]),
                            .isLabel = a_.tensors[match.a].isLabel() || b_.tensors[match.b].isLabel()});
  }
  for (const auto& [copy, original] : pairing_.copiesInB) partnerOfB_[copy] = partnerOfB_[original];
  std::vector<bool> isRead(a_.tensors.size());
  for (const SourceOutput& output : a_.outputs) isRead[output.tensor] = true;
  for (const SourceTensor& tensor : a_.tensors) {
    for (const size_t parent : tensor.parents) isRead[parent] = true;
  }
  for (size_t i = 0; i < result.pairs.size(); ++i) {
    PairMeasurement& pair = result.pairs[i];
    std::vector<size_t> passed;
    for (const size_t before : a_.nearest(
             pair.match.a, [&](size_t other) { return leader_[other].has_value(); }, &passed))
      pair.boundary.push_back(*leader_[before]);
    pair.decides = !isRead[pair.match.a];
    pair.isInLoop = a_.tensors[pair.match.a].iteration > 0;
    pair.followsUnseenIterations = !b_.hasEveryIteration && std::ranges::any_of(passed, [&](size_t other) {
      return !a_.tensors[other].isLastIteration;
    });
    pair.own.rounded = roundedBefore(i);
  }
}

void Measurer::chooseProbes() {
  for (const OutputMatch& output : pairing_.outputs) {
    result.hasMisshapenOutput = result.hasMisshapenOutput || !output.match;
    if (!output.match) continue;
    result.pairs[*output.match].isOutput = true;
    outputNames_[*output.match] = output.a ? a_.outputs[*output.a].name : b_.outputs[*output.b].name;
  }
  std::vector<bool> decidesLabel(result.pairs.size());
  for (size_t i = result.pairs.size(); i-- > 0;) {
    const PairMeasurement& pair = result.pairs[i];
    const bool isEnd = pair.isOutput || pair.decides;
    if (isEnd || (decidesLabel[i] && !pair.isLabel && pair.match.certainty != Certainty::ByPosition))
      result.probes.push_back(i);
    // A quantized probability of 0 or 1 hides as much as a label does.
    const bool hides = pair.isLabel || (pair.isOutput && pair.own.rounded.step > 0);
    if (!hides || !(isEnd || decidesLabel[i])) continue;
    for (const size_t before : pair.boundary) decidesLabel[before] = true;
  }
  std::reverse(result.probes.begin(), result.probes.end());
}

Rounded Measurer::roundedBefore(size_t index) const {
  const PairMeasurement& pair = result.pairs[index];
  const SourceTensor &endA = a_.tensors[pair.match.a], &endB = b_.tensors[pair.match.b];
  Rounded rounded{.result = std::max(endA.stored, endB.stored),
                  .step = std::max(endA.grid.step, endB.grid.step),
                  .hasOneStep = haveOneStep(endA.grid, endB.grid)};
  const auto gather = [&](const TensorSource& source, size_t end,
                          const std::function<bool(size_t)>& isPaired) {
    std::vector<size_t> passed;
    source.nearest(end, isPaired, &passed);
    Precision weights = Precision::Full;
    for (const size_t other : passed) {
      const SourceTensor& tensor = source.tensors[other];
      weights = std::max(weights, tensor.weights);
      rounded.hasProduct = rounded.hasProduct || tensor.isProduct;
      rounded.inside = std::max(rounded.inside, tensor.inside);
      // What is only moved on its way to the result is not rounded a second time.
      if (other != end && !haveOneStep(tensor.grid, source.tensors[end].grid))
        rounded.inside = std::max(rounded.inside, tensor.stored);
    }
    return weights;
  };
  rounded.weightsA = gather(a_, pair.match.a, [&](size_t other) { return leader_[other].has_value(); });
  // A guess that A's way does not lead through must not hide B's weights.
  ptrdiff_t guessesLeft = threshold::reach;
  rounded.weightsB = gather(b_, pair.match.b, [&](size_t other) {
    if (partnerOfB_[other] >= pair.match.a) return false;
    const size_t before = *leader_[partnerOfB_[other]];
    return result.pairs[before].match.certainty != Certainty::ByPosition ||
           std::ranges::count(pair.boundary, before) > 0 || --guessesLeft < 0;
  });
  // Products with 8-bit weights may round their inputs too, and a loop carries each step that goes the other
  // way on.
  if (pair.followsUnseenIterations && rounded.weightsA >= Precision::Quantized)
    rounded.inside = std::max(rounded.inside, Precision::Quantized);
  for (const size_t before : pair.boundary) {
    // B's values are rounded where A takes them in a coarser form.
    const Match& match = result.pairs[before].match;
    const SourceTensor &inA = a_.tensors[match.a], &inB = b_.tensors[match.b];
    if (inA.quantization.empty() ? precisionOf(inA.dtype) > inB.stored : !haveOneStep(inA.grid, inB.grid))
      rounded.inside = std::max(rounded.inside, inA.stored);
  }
  return rounded;
}

OrderedTensor Measurer::takeFromB(const TensorReader& reader, size_t pair) const {
  const Match& match = result.pairs[pair].match;
  const OrderedTensor values = reader(match.b).transposed(match.permutation);
  const Ints& shape = a_.tensors[match.a].shape;
  return values.shape() == shape ? values : OrderedTensor::rowMajor(values.inRowMajor().reshaped(shape));
}

OwnError Measurer::measureOwn(size_t index, const OrderedTensor& ofA, const Tensor& ofB,
                              const Difference* known) const {
  const PairMeasurement& pair = result.pairs[index];
  OwnError own{.figures = known != nullptr ? *known : measureDifference(ofA.data, ofB, policy_.elements()),
               .rounded = pair.own.rounded};
  own.inRange = own.figures;
  const Grid &gridA = a_.tensors[pair.match.a].grid, &gridB = b_.tensors[pair.match.b].grid;
  if (gridB.step > 0 &&
      (own.figures.lowest < gridB.lowest - gridB.step || own.figures.highest > gridB.highest + gridB.step)) {
    const auto [clamped, share] = clampedTo(ofA.data, gridB);
    own.inRange = measureDifference(clamped, ofB, policy_.elements());
    own.saturation = share;
  } else if (gridA.step > 0 && !own.rounded.hasOneStep && own.figures.largest > gridA.step) {
    const auto [clamped, share] = clampedTo(ofB, gridA);
    own.inRange = measureDifference(ofA.data, clamped, policy_.elements());
    own.saturation = share;
  }
  return own;
}

// Then A's node gives B's result on B's inputs, and need not be run on them.
bool Measurer::isComputedAlike(size_t index) const {
  const PairMeasurement& pair = result.pairs[index];
  const SourceTensor &inA = a_.tensors[pair.match.a], &inB = b_.tensors[pair.match.b];
  const bool isAlone = leader_[pair.match.a] == index && !pair.isOutput &&
                       (index + 1 == result.pairs.size() || result.pairs[index + 1].match.a != pair.match.a);
  if (inA.recipe.empty() || inA.recipe != inB.recipe || !isAlone || !pair.match.permutation.empty())
    return false;
  if (!inA.quantization.empty() || !inB.quantization.empty()) return false;
  return std::ranges::equal(inA.parents, inB.parents, [&](size_t a, size_t b) {
    if (!leader_[a] || disagrees_[*leader_[a]] || a_.tensors[a].quantization != b_.tensors[b].quantization)
      return false;
    const Match& match = result.pairs[*leader_[a]].match;
    return match.b == b && match.permutation.empty();
  });
}

void Measurer::measurePair(size_t index, EngineSource::Replay& replay, const OrderedTensor& ofB) {
  PairMeasurement& pair = result.pairs[index];
  const size_t a = pair.match.a;
  const bool isAlike = isComputedAlike(index);
  if (isAlike) replay.skip(a, fed);
  const OrderedTensor ofA = replay.value(a, plain);
  const bool isEqual =
      isAlike && std::ranges::all_of(pair.boundary, [&](size_t before) {
        const PairMeasurement& parent = result.pairs[before];
        return parent.total.changed == 0 && parent.total.count == product(a_.tensors[parent.match.a].shape);
      });
  const OrderedTensor laid = isEqual ? ofA : ofB.laidOutLike(ofA);
  pair.total = measureDifference(ofA.data, laid.data, policy_.elements());
  const auto ownIn = [&](int run) {
    if (replay.isSame(a, run, plain)) return measureOwn(index, ofA, laid.data, &pair.total);
    const OrderedTensor values = replay.value(a, run);
    return measureOwn(index, values, laid.laidOutLike(values).data, nullptr);
  };
  const Difference none{.count = pair.total.count, .signal = pair.total.signal};
  pair.own = isAlike ? OwnError{none, none, 0, pair.own.rounded} : ownIn(fed);
  if (!replay.isSame(a, fed, bridging)) {
    pair.bridged = ownIn(bridging);
    for (const size_t before : pair.boundary) {
      const PairMeasurement& skipped = result.pairs[before];
      if (disagrees_[before])
        pair.bridged->rounded =
            together(pair.bridged->rounded, skipped.bridged.value_or(skipped.own).rounded);
    }
  }
  disagrees_[index] = standingOf(betterOwnError(pair), pair.isLabel, policy_) != Standing::Agrees;
  if (disagrees_[index] && !replay.isSame(a, fed, plain))
    pair.inherited =
        measureDifference(ofA.data, replay.value(a, fed).laidOutLike(ofA).data, policy_.elements()).error;
  if (!std::ranges::binary_search(result.probes, index)) return;
  const Tensor valuesA = ofA.inRowMajor(), valuesB = laid.inRowMajor();
  pair.asOutput = measureOutput(valuesA, valuesB, pair.total, pair.isLabel, pair.precision);
  if (pair.isOutput && !pair.isLabel)
    pair.asOutput->logits = compareAsLogits(outputNames_.at(index), valuesA, valuesB);
}

void Measurer::handOn(size_t index, EngineSource::Replay& replay, const OrderedTensor& ofB) {
  const PairMeasurement& pair = result.pairs[index];
  const size_t a = pair.match.a;
  // While the models are equal, the runs are one.
  pair.total.changed == 0 ? replay.share(a, fed, plain) : replay.replace(a, fed, ofB);
  if (!disagrees_[index]) replay.share(a, bridging, fed);
}

void Measurer::measurePairs() {
  std::vector<size_t> inA, inB;
  for (const Match& match : pairing_.matches) {
    inA.push_back(match.a);
    inB.push_back(match.b);
  }
  EngineSource::Replay replay(a_, inA, bridging + 1, task_);
  const TensorReader readB = b_.read(inB, task_);
  OrderedTensor leading;
  for (size_t i = 0; i < inA.size(); ++i) {
    task_.report("Comparing", static_cast<double>(i) / static_cast<double>(inA.size()));
    const OrderedTensor ofB = takeFromB(readB, i);
    measurePair(i, replay, ofB);
    if (leader_[inA[i]] == i) leading = ofB;
    if (i + 1 == inA.size() || inA[i + 1] != inA[i])
      handOn(*leader_[inA[i]], replay, std::exchange(leading, {}));
    replay.release(inA[i]);
  }
  if (!replay.failures().empty()) {
    notes.push_back(
        "A cannot run on some of B's values, so there a node's own error includes what it inherits: " +
        replay.failures()[0]);
  }
}

}  // namespace opscope
