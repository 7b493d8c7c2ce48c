#include "analysis/diff/comparison.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/causes.h"
#include "analysis/diff/measure.h"
#include "analysis/diff/paired_models.h"
#include "analysis/diff/wording.h"
#include "base/parallel.h"
#include "base/text.h"
#include "tensor/buffers.h"

namespace opscope {
namespace {

std::string nameOf(const TensorSource& source, size_t tensor) {
  return inQuotes(qualifiedName(*source.model, source.tensors[tensor].aliases[0]));
}

std::optional<NodeRef> firstNode(const SourceTensor& tensor) {
  return tensor.nodes.empty() ? std::nullopt : std::optional(tensor.nodes[0]);
}

// Puts what the three stages found into the models' terms.
class Reporter {
 public:
  Reporter(const ComparisonRequest& request, const PairedModels& models, const Measurements& measurements,
           const Judgement& judgement, const Task& task)
      : request_(request),
        a_(*models.a),
        b_(*models.b),
        pairing_(models.pairing),
        measurements_(measurements),
        pairs_(measurements.pairs),
        judgement_(judgement),
        task_(task),
        rowOf_(pairs_.size()) {}

  Comparison report() {
    result_.verdict = judgement_.verdict;
    refuseOtherInputs();
    listOutputs();
    requireOutputs();
    listPairs();
    if (result_.verdict >= Verdict::Degraded) explain();
    result_.tolerance = request_.policy.describe(result_.precision);
    result_.generatedInputs =
        std::ranges::count(a_.session.notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
    return std::move(result_);
  }

 private:
  void refuseOtherInputs() const {
    for (const PairMeasurement& pair : pairs_) {
      if (request_.dumpB && a_.tensors[pair.match.a].isInput && b_.tensors[pair.match.b].isInput &&
          standingOf(pair.own, pair.isLabel, {}) == Standing::Differs) {
        malformed("{}: the dump was made with other values of {} than A is given", request_.dumpB->location,
                  nameOf(b_, pair.match.b));
      }
    }
  }

  void listOutputs() {
    for (const OutputMatch& output : pairing_.outputs) {
      const size_t inA = output.a ? a_.outputs[*output.a].tensor : pairs_[*output.match].match.a;
      const size_t inB = output.b ? b_.outputs[*output.b].tensor : pairs_[*output.match].match.b;
      OutputReport report{
          .nameA = output.a ? a_.outputs[*output.a].name : qualifiedName(*a_.model, a_.tensors[inA].ref),
          .nameB = output.b ? b_.outputs[*output.b].name : qualifiedName(*b_.model, b_.tensors[inB].ref),
          .shapeA = a_.tensors[inA].shape,
          .shapeB = b_.tensors[inB].shape,
          .agrees = false};
      if (output.match) {
        const PairMeasurement& pair = pairs_[*output.match];
        const bool isExact = pair.isLabel && pair.precision == Precision::Full && !request_.policy.maxError;
        report.error = pair.asOutput;
        report.bound = isExact ? 0 : request_.policy.boundOn(pair.precision);
        report.agrees = outputAgrees(pair, request_.policy);
        result_.precision = std::max(result_.precision, pair.precision);
        if (pair.total.bothNan > 0 && pair.total.count == 0) {
          onlyNan_.push_back("output " + inQuotes(report.nameA) + " holds nothing but NaN in both models");
          continue;
        }
        if (pair.total.bothNan > 0)
          result_.notes.push_back(fmt::format("output {} holds {} NaN at the same places in both models",
                                              inQuotes(report.nameA), pair.total.bothNan));
      }
      result_.outputs.push_back(std::move(report));
    }
  }

  std::vector<std::string> uncompared(const TensorSource& source, std::optional<size_t> OutputMatch::*end,
                                      const std::string& side) const {
    std::vector<bool> isPaired(source.outputs.size());
    for (const OutputMatch& output : pairing_.outputs) {
      if (output.*end) isPaired[*(output.*end)] = true;
    }
    std::vector<std::string> reasons;
    for (const std::string& reason : source.missingOutputs) reasons.push_back(side + reason);
    for (size_t i = 0; i < isPaired.size(); ++i) {
      if (!isPaired[i])
        reasons.push_back(side + "output " + inQuotes(source.outputs[i].name) + " has no partner");
    }
    return reasons;
  }

  // One model may have outputs that the other leaves out, but none that both have may go unseen.
  void requireOutputs() {
    const std::vector<std::string> inA = uncompared(a_, &OutputMatch::a, "A: "),
                                   inB = uncompared(b_, &OutputMatch::b, "B: ");
    std::vector<std::string> reasons = onlyNan_;
    for (const std::vector<std::string>* more : {&inA, &inB})
      reasons.insert(reasons.end(), more->begin(), more->end());
    const bool isComplete = onlyNan_.empty() && !result_.outputs.empty() && (inA.empty() || inB.empty());
    if (!isComplete && result_.verdict < Verdict::Degraded) {
      constexpr size_t mostReasons = 4;
      reasons.resize(std::min(reasons.size(), mostReasons));
      unsupported("the outputs could not be compared: {}", joined(reasons, "; "));
    }
    for (const std::string& reason : reasons) result_.notes.push_back("not compared: " + reason);
  }

  bool isListed(size_t index) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    if (pair.isOutput || index == judgement_.culprit) return true;
    if (a_.tensors[pair.match.a].isInput && pair.total.changed == 0) return false;
    // An output that happens to equal another tensor is listed with its real partner.
    if (index + 1 < pairs_.size() && pairs_[index + 1].match.a == pair.match.a) return false;
    if (pair.match.byName && a_.model->formatId == b_.model->formatId) return true;
    return assessed.isOneTensor &&
           (pair.match.certainty != Certainty::ByPosition || assessed.standing == Standing::Agrees);
  }

  TensorPair rowFor(size_t index) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    const SourceTensor &inA = a_.tensors[pair.match.a], &inB = b_.tensors[pair.match.b];
    OwnError inAll{pair.total, pair.total, 0, assessed.own.rounded};
    inAll.rounded.inside = pair.precision;
    return {
        .a = inA.ref,
        .b = inB.ref,
        .nodeA = firstNode(inA),
        .nodeB = firstNode(inB),
        .certainty = pair.match.certainty,
        .permutation = pair.match.permutation,
        .isOutput = pair.isOutput,
        .total = pair.total,
        .own = assessed.own.figures,
        .totalIsWithin = pair.isOutput ? outputAgrees(pair, request_.policy)
                                       : standingOf(inAll, pair.isLabel, request_.policy) == Standing::Agrees,
        .ownIsWithin = assessed.standing == Standing::Agrees,
        .saturation = assessed.own.rounded.step > 0 ? std::optional(assessed.own.saturation) : std::nullopt};
  }

  void listPairs() {
    std::map<std::pair<TensorRef, TensorRef>, size_t> rows;
    std::vector<bool> isPairedA(a_.tensors.size()), isPairedB(b_.tensors.size());
    std::vector<size_t> harmless;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      if (!isListed(i)) continue;
      isPairedA[pairs_[i].match.a] = isPairedB[pairs_[i].match.b] = true;
      const TensorPair row = rowFor(i);
      const auto [entry, isNew] = rows.try_emplace({row.a, row.b}, result_.pairs.size());
      if (isNew) result_.pairs.push_back(row);
      TensorPair& kept = result_.pairs[rowOf_[i] = entry->second];
      if (row.own.relative() > kept.own.relative()) kept = row;
      if (judgement_.assessments[i].standing == Standing::Differs &&
          i < judgement_.culprit.value_or(SIZE_MAX))
        harmless.push_back(i);
    }
    for (const auto& [copy, original] : pairing_.copiesInB) isPairedB[copy] = isPairedB[original];
    result_.unpairedA = unpaired(a_, isPairedA);
    result_.unpairedB = unpaired(b_, isPairedB);
    if (harmless.empty() || (result_.verdict == Verdict::Diverges && !judgement_.culprit)) return;
    result_.notes.push_back(
        fmt::format("{} differs from its partner too, but too little of that reaches the outputs{}",
                    nameOf(a_, pairs_[harmless[0]].match.a),
                    harmless.size() > 1 ? fmt::format("; likewise {} more", harmless.size() - 1) : ""));
  }

  static std::vector<TensorRef> unpaired(const TensorSource& source, const std::vector<bool>& isPaired) {
    std::vector<TensorRef> refs;
    for (size_t i = 0; i < source.tensors.size(); ++i) {
      const SourceTensor& tensor = source.tensors[i];
      if (!isPaired[i] && tensor.isAvailable && tensor.isLastIteration && !tensor.isInput)
        refs.push_back(tensor.ref);
    }
    return refs;
  }

  std::string reasonFor(size_t index) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    const Difference& own = assessed.own.figures;
    const SourceTensor& inA = a_.tensors[pair.match.a];
    std::string reason =
        fmt::format("on equal inputs, {} and {} ", nameOf(a_, pair.match.a), nameOf(b_, pair.match.b));
    reason += pair.isLabel ? fmt::format("differ in {} of their elements", percent(own.changed))
                           : fmt::format("differ by {} of the signal, and by up to {:.3g}",
                                         percent(own.relative()), own.largest);
    if (inA.iteration > 0 || !inA.isLastIteration)
      reason += fmt::format(", in iteration {}", inA.iteration + 1);
    if (!pair.effects.empty() && result_.verdict == Verdict::Degraded)
      reason += fmt::format("; that alone moves the outputs by {}", percent(std::ranges::max(pair.effects)));
    return reason;
  }

  // An output that holds what the other model calls something else.
  std::vector<std::string> findSwap(size_t index) const {
    const Match& match = pairs_[index].match;
    for (size_t i = 0; i < pairs_.size() && pairs_[index].isOutput; ++i) {
      const Match& other = pairs_[i].match;
      if (other.b != match.b || other.a == match.a || judgement_.assessments[i].standing != Standing::Agrees)
        continue;
      for (const SourceOutput& output : a_.outputs) {
        if (output.tensor == other.a) return {"this output of B holds what A calls " + inQuotes(output.name)};
      }
    }
    return {};
  }

  void passBlameOn(size_t culprit, Divergence& found) const {
    const Match& match = pairs_[culprit].match;
    if (const std::optional<size_t> setter = findRangeSetter(culprit, measurements_, b_)) {
      found.a = firstNode(a_.tensors[pairs_[*setter].match.a]).value_or(found.a);
      found.b = firstNode(b_.tensors[pairs_[*setter].match.b]).value_or(found.b);
      found.causes.push_back(fmt::format("that range is set by {}, which shares its scale",
                                         nameOf(b_, pairs_[*setter].match.b)));
    } else if (const std::optional<size_t> reader =
                   a_.tensors[match.a].isInput ? findMainReader(culprit, measurements_) : std::nullopt) {
      std::vector<size_t> passed;
      a_.nearest(
          pairs_[*reader].match.a, [&](size_t other) { return other <= match.a; }, &passed);
      std::erase_if(
          passed, [&](size_t other) { return std::ranges::count(a_.tensors[other].parents, match.a) == 0; });
      if (!passed.empty()) found.a = firstNode(a_.tensors[std::ranges::min(passed)]).value_or(found.a);
    }
  }

  void explain() {
    Divergence& found = result_.firstDivergence.emplace();
    const auto misshapen =
        std::ranges::find_if(pairing_.outputs, [](const OutputMatch& output) { return !output.match; });
    const std::optional<size_t> culprit = judgement_.culprit;
    const size_t endA = culprit ? pairs_[*culprit].match.a : a_.outputs[*misshapen->a].tensor;
    const size_t endB = culprit ? pairs_[*culprit].match.b : b_.outputs[*misshapen->b].tensor;
    const Suspects inA = suspectsBefore(endA, a_, &Match::a, pairing_, judgement_);
    const Suspects inB = suspectsBefore(endB, b_, &Match::b, pairing_, judgement_);
    found.a = inA.first.value_or(NodeRef());
    found.b = inB.first.value_or(NodeRef());
    Precision weights = result_.precision;
    if (culprit) {
      const Assessment& assessed = judgement_.assessments[*culprit];
      weights = std::max(assessed.own.rounded.weightsA, assessed.own.rounded.weightsB);
      found.pair = rowOf_[*culprit];
      found.reason = reasonFor(*culprit);
      found.causes = findSwap(*culprit);
      if (!found.causes.empty()) return;
      if (!pairs_[*culprit].isLabel) found.causes = findCausesInValues(assessed, a_, inA, b_, inB);
    } else {
      found.reason = fmt::format("output {} has the shape {}, but {} has {}",
                                 inQuotes(a_.outputs[*misshapen->a].name), toString(a_.tensors[endA].shape),
                                 inQuotes(b_.outputs[*misshapen->b].name), toString(b_.tensors[endB].shape));
    }
    if (culprit) passBlameOn(*culprit, found);
    if (const std::optional<FileCause> cause = findCauseInFiles(a_, inA, b_, inB, weights, task_)) {
      std::tie(found.a, found.b) = std::tie(cause->a, cause->b);
      found.causes.insert(found.causes.begin(), cause->texts.begin(), cause->texts.end());
    }
  }

  const ComparisonRequest& request_;
  EngineSource& a_;
  TensorSource& b_;
  const Pairing& pairing_;
  const Measurements& measurements_;
  const std::vector<PairMeasurement>& pairs_;
  const Judgement& judgement_;
  const Task& task_;
  std::vector<size_t> rowOf_;  // By pair: where the result lists it.
  std::vector<std::string> onlyNan_;
  Comparison result_;
};

bool lookUp(size_t pair, const PairedModels& models, Judgement judgement, const Task& task) {
  const Match& match = models.pairing.matches[pair];
  const Rounded& rounded = judgement.assessments[pair].own.rounded;
  judgement.culprit = pair;
  return filesDiffer(*models.a, suspectsBefore(match.a, *models.a, &Match::a, models.pairing, judgement),
                     *models.b, suspectsBefore(match.b, *models.b, &Match::b, models.pairing, judgement),
                     std::max(rounded.weightsA, rounded.weightsB), task);
}

OrderedTensor fetchLast(TensorSource& source, const TensorRef& ref, const Task& task) {
  for (size_t i = source.tensors.size(); i-- > 0;) {
    if (source.tensors[i].ref == ref) return source.read({i}, task)(i);
  }
  malformed("with these inputs the tensor is not computed");
}

}  // namespace

Comparison compareModels(const ComparisonRequest& request, std::vector<std::string>& notes,
                         const Task& task) {
  const ThreadCount threads(request.options.execution.threads);
  const BufferReuse reuse;
  const PairedModels models(request, notes, task);
  Measurer measurer(*models.a, *models.b, models.pairing, request.policy, task);
  measurer.measurePairs();
  Judgement judgement = judge(measurer.result, request.policy);
  while (!judgement.worthLookingUp.empty() || !judgement.worthTrying.empty()) {
    if (judgement.worthLookingUp.empty()) measurer.tryOut(judgement.worthTrying, judgement.assessments);
    for (const size_t pair : judgement.worthLookingUp)
      measurer.result.pairs[pair].filesDiffer = lookUp(pair, models, judgement, task);
    judgement = judge(measurer.result, request.policy);
  }
  Comparison result = Reporter(request, models, measurer.result, judgement, task).report();
  for (const std::vector<std::string>* more :
       {&std::as_const(measurer.notes), &models.pairing.notes, &std::as_const(notes)})
    result.notes.insert(result.notes.begin(), more->begin(), more->end());
  return result;
}

PairValues valuesOf(const ComparisonRequest& request, const TensorPair& pair, const Task& task) {
  std::vector<std::string> notes;
  const PairedModels models(request, notes, task);
  const Tensor a = fetchLast(*models.a, pair.a, task).inRowMajor();
  const Tensor b =
      fetchLast(*models.b, pair.b, task).transposed(pair.permutation).inRowMajor().reshaped(a.shape());
  std::vector<double> difference = a.toDoubles();
  const std::vector<double> subtrahend = b.toDoubles();
  std::transform(difference.begin(), difference.end(), subtrahend.begin(), difference.begin(), std::minus());
  return {
      a, b,
      Tensor::fromDoubles(a.dtype() == DType::Float64 ? a.dtype() : DType::Float32, a.shape(), difference)};
}

}  // namespace opscope
