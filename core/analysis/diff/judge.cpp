#include "analysis/diff/judge.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace opscope {
namespace {

class Judge {
 public:
  Judge(const Measurements& measurements, const Policy& policy)
      : measurements_(measurements),
        pairs_(measurements.pairs),
        policy_(policy),
        result_(assessPairs(measurements, policy)),
        assessed_(result_.assessments) {
    for (const PairMeasurement& pair : pairs_) {
      labelFails_ = labelFails_ || (pair.decides && pair.isLabel && pair.total.changed > 0);
      if (!pair.isOutput || outputAgrees(pair, policy)) continue;
      outputFails_ = true;
      labelFails_ = labelFails_ || pair.isLabel;
    }
  }

  Judgement judge() {
    findShares();
    for (size_t i = 0; i < pairs_.size() && !result_.culprit; ++i) {
      if (isAtFault(i)) result_.culprit = i;
    }
    chooseSuspectsToTry();
    if (result_.culprit && pairs_[*result_.culprit].followsUnseenIterations) findFaultInLastIteration();
    if (!result_.culprit && outputFails_) findFaultBeneathNoise();
    if (result_.culprit || measurements_.hasMisshapenOutput) {
      result_.verdict = Verdict::Diverges;
    } else if (outputFails_) {
      result_.verdict = Verdict::Degraded;
      findMainContributor();
    } else {
      result_.verdict = isSame() ? Verdict::Same : Verdict::Close;
    }
    return std::move(result_);
  }

 private:
  // If an output is past its bound, only what makes it so counts. Past the whole signal, all errors are
  // alike.
  double errorAt(size_t probe) const {
    const PairMeasurement& pair = pairs_[probe];
    const bool counts = outputFails_ ? (pair.isOutput ? !outputAgrees(pair, policy_) : labelFails_)
                                     : pair.asOutput->worst() > threshold::faintestEffect;
    return counts && assessed_[probe].isOneTensor ? std::fmin(pair.asOutput->worst(), 1.0) : 0;
  }

  void findShares() {
    const std::vector<size_t>& probes = measurements_.probes;
    std::vector<double> weights(pairs_.size());
    double largest = 0;
    for (const size_t probe : probes) largest = std::max(largest, errorAt(probe));
    if (largest == 0) return;
    hasError_ = true;
    for (const size_t probe : probes) weights[probe] = std::pow(errorAt(probe) / largest, 2);
    const std::vector<double> estimates = estimateShares(measurements_, assessed_, weights);
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const std::vector<double>& effects = pairs_[i].effects;
      double& share = assessed_[i].share = effects.empty() ? std::sqrt(std::min(estimates[i], 1.0)) : 0;
      // Any change to a half-precision result makes all that follows round differently.
      const Precision stored = assessed_[i].own.rounded.result;
      const bool isHalf = stored == Precision::Float16 || stored == Precision::BFloat16;
      const double faintest =
          isHalf ? threshold::rerounding * allowanceOf(stored).output : threshold::faintestEffect;
      for (size_t k = 0; k < effects.size(); ++k) {
        const double error = errorAt(probes[k]), effect = std::fmin(effects[k], 1.0);
        const bool isUndone = effect > threshold::undone * error;
        if (error > 0 && !isUndone && (outputFails_ || effect > faintest))
          share = std::max(share, std::min(effect / error, 1.0));
      }
    }
  }

  bool couldBeAtFault(size_t i) const {
    const Assessment& assessed = assessed_[i];
    return assessed.isSuspect() &&
           (assessed.standing == Standing::Differs || (outputFails_ && !pairs_[i].isLabel));
  }

  bool isAtFault(size_t i) const {
    const Assessment& assessed = assessed_[i];
    if (!couldBeAtFault(i)) return false;
    // What an output's shape has hidden cannot be weighed, and what the user's tolerance refuses need not be.
    if (policy_.choosesElements() || measurements_.hasMisshapenOutput || measurements_.probes.empty())
      return assessed.standing == Standing::Differs;
    if (assessed.standing == Standing::Coarse) return assessed.share >= threshold::coarseShare;
    return assessed.share >= (isFlagrant(i) ? threshold::unexcusedShare : threshold::excusedShare);
  }

  // Neither precision nor a slip in pairing can explain its error. A constant that differs may be a
  // quantizer's correction, so the files alone do not make it so.
  bool isFlagrant(size_t i) const {
    const Assessment& assessed = assessed_[i];
    const bool isPairedSurely =
        pairs_[i].match.byName ||
        assessed.own.figures.error >= threshold::beyondMispairing * pairs_[i].total.error;
    return assessed.isOneTensor && assessed.standing == Standing::Differs && isPairedSurely &&
           !isExcused(pairs_[i].filesDiffer == true ? pairs_[i].own : assessed.own, threshold::flagrant);
  }

  // A node that is wrong in the last iteration was wrong in the earlier ones too.
  void findFaultInLastIteration() {
    for (size_t i = *result_.culprit; i < pairs_.size(); ++i) {
      if (!pairs_[i].isInLoop || pairs_[i].followsUnseenIterations || !couldBeAtFault(i)) continue;
      result_.culprit = i;
      return;
    }
  }

  // In a model that noise alone takes far past the bound, even a plain fault is a small share of the error.
  void findFaultBeneathNoise() {
    double error = 0;
    for (const size_t probe : measurements_.probes) error = std::max(error, errorAt(probe));
    for (size_t i = 0; i < pairs_.size() && !result_.culprit; ++i) {
      const double faintest = threshold::noticeableShare * allowanceOf(pairs_[i].precision).output;
      if (isFlagrant(i) && !pairs_[i].effects.empty() && assessed_[i].share * error >= faintest)
        result_.culprit = i;
    }
  }

  // Those up to the first that is at fault as things stand.
  void chooseSuspectsToTry() {
    if (!hasError_ || policy_.choosesElements() || measurements_.hasMisshapenOutput) return;
    size_t tried = 0;
    std::vector<size_t> untried;
    for (size_t i = 0; i < pairs_.size() && i <= result_.culprit.value_or(SIZE_MAX); ++i) {
      if (!couldBeAtFault(i)) continue;
      // An estimate alone raises no alarm, and says nothing of an infinite error.
      const bool isEvident = i == result_.culprit && outputFails_ &&
                             std::isfinite(assessed_[i].own.figures.error) &&
                             std::pow(assessed_[i].share, 2) >= threshold::evidentShare;
      tried += pairs_[i].effects.empty() ? 0 : 1;
      if (pairs_[i].effects.empty() && !isEvident) untried.push_back(i);
    }
    if (tried >= threshold::mostSuspectsTried) return;
    std::ranges::stable_sort(untried, std::greater(), [&](size_t i) { return assessed_[i].share; });
    untried.resize(std::min(untried.size(), threshold::trialsAtOnce));
    std::ranges::sort(untried);
    result_.worthTrying = untried;
  }

  void findMainContributor() {
    std::vector<size_t> ranked;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      if (assessed_[i].isOneTensor && assessed_[i].own.figures.changed > 0) ranked.push_back(i);
    }
    if (ranked.empty()) {
      result_.culprit = *std::ranges::find_if(measurements_.probes, [&](size_t probe) {
        return pairs_[probe].isOutput && !outputAgrees(pairs_[probe], policy_);
      });
      return;
    }
    // A measured share is worth more than an estimate, once those with the largest estimates have been tried.
    const auto wasTried = [&](size_t i) { return !pairs_[i].effects.empty(); };
    const bool hasTried =
        std::ranges::any_of(ranked, [&](size_t i) { return wasTried(i) && !couldBeAtFault(i); });
    std::ranges::stable_sort(ranked, std::greater(), [&](size_t i) { return assessed_[i].share; });
    result_.culprit = hasTried ? *std::ranges::find_if(ranked, wasTried) : ranked[0];
    if (hasTried || !result_.worthTrying.empty() || ranked.size() == 1) return;
    std::erase_if(ranked, [&](size_t i) { return wasTried(i); });
    if (ranked.empty()) return;
    // The estimate overlooks a small branch beside outliers, so the largest own error is tried as well; and
    // small values beside large ones, so that of an output that fails in a part.
    std::set<size_t> chosen = {
        *std::ranges::max_element(ranked, {}, [&](size_t i) { return assessed_[i].own.figures.relative(); })};
    const auto failsInPart = std::ranges::find_if(
        ranked, [&](size_t i) { return pairs_[i].isOutput && pairs_[i].asOutput->worstPart; });
    if (failsInPart != ranked.end()) chosen.insert(*failsInPart);
    for (size_t i = 0; i < ranked.size() && chosen.size() < threshold::trialsAtOnce; ++i)
      chosen.insert(ranked[i]);
    result_.worthTrying.assign(chosen.begin(), chosen.end());
  }

  bool isSame() const {
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const PairMeasurement& pair = pairs_[i];
      const bool isRounded = pair.precision != Precision::Full || policy_.choosesElements();
      if (isRounded && assessed_[i].isOneTensor && !isFloat32Rounding(assessed_[i].own.figures)) return false;
      if (pair.isOutput && pair.asOutput->worst() > allowanceOf(Precision::Full).output) return false;
    }
    return true;
  }

  const Measurements& measurements_;
  const std::vector<PairMeasurement>& pairs_;
  const Policy& policy_;
  Judgement result_;
  std::vector<Assessment>& assessed_;
  bool outputFails_ = false;
  bool labelFails_ = false;
  bool hasError_ = false;  // At a probe that counts.
};

}  // namespace

Judgement judge(const Measurements& measurements, const Policy& policy) {
  return Judge(measurements, policy).judge();
}

}  // namespace opscope
