#include <algorithm>

#include "analysis/diff/causes.h"
#include "analysis/diff/report.h"
#include "analysis/diff/runtime_findings.h"
#include "analysis/diff/wording.h"
#include "base/text.h"

namespace opscope {
namespace {

class Explainer {
 public:
  explicit Explainer(const Evidence& evidence)
      : a_(*evidence.models.a),
        b_(*evidence.models.b),
        pairing_(evidence.models.pairing),
        measurements_(evidence.measurements),
        pairs_(measurements_.pairs),
        judgement_(evidence.judgement) {}

  Divergence explain(Precision weights, const Task& task) const {
    Divergence found;
    const auto misshapen =
        std::ranges::find_if(pairing_.outputs, [](const OutputMatch& output) { return !output.match; });
    const std::optional<size_t> culprit = judgement_.culprit;
    const size_t endA = culprit ? pairs_[*culprit].match.a : a_.outputs[*misshapen->a].tensor;
    const size_t endB = culprit ? pairs_[*culprit].match.b : b_.outputs[*misshapen->b].tensor;
    Suspects inA = suspectsBefore(endA, a_, &Match::a, pairing_, judgement_);
    Suspects inB = suspectsBefore(endB, b_, &Match::b, pairing_, judgement_);
    // A runtime leaves out what it has fused into the first node. Hooks only show that a result is wrong.
    if (b_.hasOnlyModuleResults && a_.tensors[endA].node() && b_.tensors[endB].node()) {
      inA.first = a_.tensors[endA].node();
      inB.first = b_.tensors[endB].node();
    }
    found.a = inA.first.value_or(NodeRef());
    found.b = inB.first.value_or(NodeRef());
    if (culprit) {
      const Assessment& assessed = judgement_.assessments[*culprit];
      weights = std::max(assessed.own.rounded.weightsA, assessed.own.rounded.weightsB);
      found.reason = reasonFor(*culprit);
      found.causes = findSwap(*culprit);
      if (!found.causes.empty()) return found;
      if (!pairs_[*culprit].isLabel) found.causes = findCausesInValues(assessed, a_, inA, b_, inB);
      passBlameOn(*culprit, found);
      admitGap(inB, endB, found);
    } else {
      found.reason = fmt::format("output {} has the shape {}, but {} has {}",
                                 inQuotes(a_.outputs[*misshapen->a].name), toString(a_.tensors[endA].shape),
                                 inQuotes(b_.outputs[*misshapen->b].name), toString(b_.tensors[endB].shape));
    }
    if (a_.tensors[endA].isInput) return found;
    if (const std::optional<FileCause> cause = findCauseInFiles(a_, inA, b_, inB, weights, task)) {
      std::tie(found.a, found.b) = std::tie(cause->a, cause->b);
      found.causes.insert(found.causes.begin(), cause->texts.begin(), cause->texts.end());
    }
    for (const std::vector<std::string>& causes :
         {runtimeCauses(a_, inA.tensors, "A: ", task), runtimeCauses(b_, inB.tensors, "B: ", task)})
      found.causes.insert(found.causes.begin(), causes.begin(), causes.end());
    return found;
  }

 private:
  std::string reasonFor(size_t index) const {
    const PairMeasurement& pair = pairs_[index];
    const Assessment& assessed = judgement_.assessments[index];
    const Difference& own = assessed.own.figures;
    const SourceTensor& inA = a_.tensors[pair.match.a];
    std::string reason =
        fmt::format("on equal inputs, {} and {} ", a_.nameOf(pair.match.a), b_.nameOf(pair.match.b));
    reason += pair.isLabel ? fmt::format("differ in {} of their elements", percent(own.changed))
                           : fmt::format("differ by {} of the signal, and by up to {:.3g}",
                                         percent(own.relative()), own.largest);
    if (inA.iteration > 0 || !inA.isLastIteration)
      reason += fmt::format(", in iteration {}", inA.iteration + 1);
    if (!pair.effects.empty() && judgement_.verdict == Verdict::Degraded)
      reason += fmt::format("; that alone moves the outputs by {}", percent(std::ranges::max(pair.effects)));
    return reason;
  }

  // Where a dump lacks the tensors between some nodes, nothing tells them apart.
  void admitGap(const Suspects& inB, size_t endB, Divergence& found) const {
    const auto unseen =
        std::ranges::count_if(inB.tensors, [&](size_t index) { return !b_.tensors[index].isAvailable; });
    if (unseen == 0) return;
    found.causes.push_back(fmt::format(
        "the dump lacks {} of the tensors that lead to {}, so the fault may be in any of their nodes too",
        unseen, b_.nameOf(endB)));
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
      found.a = a_.tensors[pairs_[*setter].match.a].node().value_or(found.a);
      found.b = b_.tensors[pairs_[*setter].match.b].node().value_or(found.b);
      found.causes.push_back(
          fmt::format("that range is set by {}, which shares its scale", b_.nameOf(pairs_[*setter].match.b)));
    } else if (const std::optional<size_t> reader =
                   a_.tensors[match.a].isInput ? findMainReader(culprit, measurements_) : std::nullopt) {
      std::vector<size_t> passed;
      a_.nearest(
          pairs_[*reader].match.a, [&](size_t other) { return other <= match.a; }, &passed);
      std::erase_if(
          passed, [&](size_t other) { return std::ranges::count(a_.tensors[other].parents, match.a) == 0; });
      if (!passed.empty()) found.a = a_.tensors[std::ranges::min(passed)].node().value_or(found.a);
    }
  }

  TensorSource& a_;
  TensorSource& b_;
  const Pairing& pairing_;
  const Measurements& measurements_;
  const std::vector<PairMeasurement>& pairs_;
  const Judgement& judgement_;
};

}  // namespace

Divergence explainDivergence(const Evidence& evidence, Precision precision, const Task& task) {
  return Explainer(evidence).explain(precision, task);
}

}  // namespace opscope
