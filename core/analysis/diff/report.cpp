#include "analysis/diff/report.h"

#include <algorithm>

#include "analysis/diff/runtime_findings.h"
#include "base/text.h"

namespace opscope {
namespace {

class Reporter {
 public:
  Reporter(const ComparisonRequest& request, const Evidence& evidence)
      : request_(request),
        a_(*evidence.models.a),
        b_(*evidence.models.b),
        pairing_(evidence.models.pairing),
        pairs_(evidence.measurements.pairs),
        judgement_(evidence.judgement),
        rowOf_(pairs_.size()) {}

  Comparison report(const Evidence& evidence, const Task& task) {
    result_.verdict = judgement_.verdict;
    refuseOtherInputs();
    listOutputs();
    requireOutputs();
    listPairs(task);
    if (result_.verdict >= Verdict::Degraded)
      result_.firstDivergence = explainDivergence(evidence, result_.precision, task);
    if (judgement_.culprit) result_.firstDivergence->pair = rowOf_[*judgement_.culprit];
    if (result_.verdict != Verdict::Diverges) reportDoubt(evidence.models);
    result_.tolerance = request_.policy.describe(result_.precision);
    result_.generatedInputs =
        std::ranges::count(a_.session.notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
    return std::move(result_);
  }

 private:
  void reportDoubt(const PairedModels& models) {
    std::optional<Divergence> doubt = findDoubt(models);
    if (!doubt) return;
    const auto row = std::ranges::find_if(result_.pairs, [&](const TensorPair& pair) {
      return pair.nodeA == doubt->a || pair.nodeB == doubt->b;
    });
    if (row != result_.pairs.end()) doubt->pair = row - result_.pairs.begin();
    result_.verdict = Verdict::Diverges;
    result_.firstDivergence = std::move(doubt);
  }

  void refuseOtherInputs() const {
    for (const PairMeasurement& pair : pairs_) {
      if (request_.dumpB && a_.tensors[pair.match.a].isInput && b_.tensors[pair.match.b].isInput &&
          standingOf(pair.own, pair.isLabel, {}) == Standing::Differs) {
        malformed("{}: the dump was made with other values of {} than A is given", request_.dumpB->location,
                  b_.nameOf(pair.match.b));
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
        report.error = pair.asOutput;
        report.bound = boundOn(pair, request_.policy);
        report.agrees = outputAgrees(pair, request_.policy);
        result_.precision = std::max(result_.precision, pair.precision);
        if (pair.total.bothNan > 0 && pair.total.count == 0) {
          onlyNan_.push_back("output " + inQuotes(report.nameA) +
                             " holds nothing but NaN or Inf in both models");
          continue;
        }
        if (pair.total.bothNan > 0)
          result_.notes.push_back(
              fmt::format("output {} holds {} NaN or Inf at the same places in both models",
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
    result_.uncomparedOutputs = reasons.size();
  }

  bool isListed(size_t index) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    if (pair.isOutput || index == judgement_.culprit) return true;
    if (a_.tensors[pair.match.a].isInput && pair.total.changed == 0) return false;
    // An output that happens to equal another tensor is listed with its real partner.
    if (index + 1 < pairs_.size() && pairs_[index + 1].match.a == pair.match.a) return false;
    if (pair.match.byName && a_.model->formatId == b_.model->formatId) return true;
    // A difference may be the pairing's if that is a guess, or if it is small beside the noise.
    const bool isInDoubt = pair.match.certainty == Certainty::ByPosition ||
                           (pair.match.certainty == Certainty::Likely &&
                            assessed.own.figures.error < threshold::beyondMispairing * pair.total.error);
    return assessed.isOneTensor && (assessed.standing == Standing::Agrees || !isInDoubt);
  }

  // A source gives strings as whole numbers, and only where they are an output.
  bool holdsStrings(const PairMeasurement& pair, const Task& task) const {
    const SourceTensor& tensor = a_.tensors[pair.match.a];
    if (!pair.isOutput || tensor.dtype != DType::Int64) return false;
    const DType declared = valueAt(*a_.model, tensor.ref).declared.dtype;
    return (declared != DType::Unknown ? declared : a_.session.run({tensor.ref}, task)[0].dtype()) ==
           DType::String;
  }

  TensorPair rowFor(size_t index, const Task& task) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    const SourceTensor &inA = a_.tensors[pair.match.a], &inB = b_.tensors[pair.match.b];
    OwnError inAll{pair.total, pair.total, 0, assessed.own.rounded};
    inAll.rounded.inside = pair.precision;
    return {
        .a = inA.ref,
        .b = inB.ref,
        .nodeA = inA.node(),
        .nodeB = inB.node(),
        .certainty = pair.match.certainty,
        .permutation = pair.match.permutation,
        .isOutput = pair.isOutput,
        .holdsStrings = holdsStrings(pair, task),
        .total = pair.total,
        .own = assessed.own.figures,
        .totalIsWithin = pair.isOutput ? outputAgrees(pair, request_.policy)
                                       : standingOf(inAll, pair.isLabel, request_.policy) == Standing::Agrees,
        .ownIsWithin = assessed.standing == Standing::Agrees,
        .saturation = assessed.own.rounded.step > 0 ? std::optional(assessed.own.saturation) : std::nullopt};
  }

  void listPairs(const Task& task) {
    std::map<std::pair<TensorRef, TensorRef>, size_t> rows;
    std::vector<bool> isPairedA(a_.tensors.size()), isPairedB(b_.tensors.size());
    std::vector<size_t> harmless;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      if (!isListed(i)) continue;
      isPairedA[pairs_[i].match.a] = isPairedB[pairs_[i].match.b] = true;
      const TensorPair row = rowFor(i, task);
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
    if (judgement_.culprit)
      std::erase_if(harmless,
                    [&](size_t i) { return pairs_[i].isInLoop || rowOf_[i] == rowOf_[*judgement_.culprit]; });
    if (harmless.empty() || (result_.verdict == Verdict::Diverges && !judgement_.culprit)) return;
    result_.notes.push_back(
        fmt::format("{} differs from its partner too, but too little of that reaches the outputs{}",
                    a_.nameOf(pairs_[harmless[0]].match.a),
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

  const ComparisonRequest& request_;
  EngineSource& a_;
  TensorSource& b_;
  const Pairing& pairing_;
  const std::vector<PairMeasurement>& pairs_;
  const Judgement& judgement_;
  std::vector<size_t> rowOf_;  // By pair: where the result lists it.
  std::vector<std::string> onlyNan_;
  Comparison result_;
};

}  // namespace

Comparison reportOn(const ComparisonRequest& request, const Evidence& evidence, const Task& task) {
  return Reporter(request, evidence).report(evidence, task);
}

}  // namespace opscope
