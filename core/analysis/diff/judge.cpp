#include "analysis/diff/judge.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace opscope {
namespace {

bool isFloat32Rounding(const Difference& figures) {
  return figures.withinElements &&
         figures.error <= threshold::float32Elements.atol + threshold::float32Noise * figures.signal;
}

// The precision whose noise a node may have. A quantized result on the way has a step that nothing here
// bounds.
Precision excuseOf(const Rounded& rounded) {
  return std::max({rounded.weightsA, rounded.weightsB,
                   rounded.inside == Precision::Quantized ? Precision::FewBits : rounded.inside});
}

bool isOnlyRounded(const OwnError& own) {
  const Difference& figures = own.inRange;
  const Rounded& rounded = own.rounded;
  if (isFloat32Rounding(figures)) return true;
  if (rounded.step > 0) return figures.largest <= threshold::stepsBetweenKernels * rounded.step;
  return rounded.result != Precision::Full && figures.relative() <= allowanceOf(rounded.result).result;
}

// `leeway` multiplies the noise that is allowed.
bool isExcused(const OwnError& own, double leeway = 1) {
  const Difference& figures = own.inRange;
  const Precision excuse = excuseOf(own.rounded);
  if (excuse == Precision::Full) return false;
  const Allowance allowed = allowanceOf(excuse);
  const double scaling = std::abs(figures.gain - 1);
  const double ofResult =
      own.rounded.step > 0 ? own.rounded.step : allowanceOf(own.rounded.result).result * figures.signal;
  const bool isScaled = scaling > allowed.gain && scaling > threshold::gainOverNoise * figures.afterGain() &&
                        scaling * figures.signal > ofResult;
  return !isScaled && std::isfinite(figures.error) &&
         figures.error <= leeway * allowed.noise * figures.signal + ofResult;
}

class Judge {
 public:
  Judge(const Measurements& measurements, const Policy& policy)
      : measurements_(measurements),
        pairs_(measurements.pairs),
        policy_(policy),
        assessed_(result_.assessments) {
    for (const PairMeasurement& pair : pairs_) {
      assessed_.push_back({betterOwnError(pair), &betterOwnError(pair) != &pair.own});
      if (!pair.isOutput || outputAgrees(pair, policy)) continue;
      outputFails_ = true;
      labelFails_ = labelFails_ || pair.isLabel;
    }
  }

  Judgement judge() {
    weighExcuses();
    for (size_t i = 0; i < pairs_.size(); ++i)
      assessed_[i].standing = standingOf(assessed_[i].own, pairs_[i].isLabel, policy_);
    findUndoneDifferences();
    findLookalikes();
    findShares();
    for (size_t i = 0; i < pairs_.size() && !result_.culprit; ++i) {
      if (isAtFault(i)) result_.culprit = i;
    }
    chooseSuspectsToTry();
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
  // A precision's allowance must suit its worst layers. What this model's other layers do says more.
  void weighExcuses() {
    std::map<std::tuple<Precision, Precision, Precision>, std::vector<size_t>> peers;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const Rounded& rounded = assessed_[i].own.rounded;
      if (excuseOf(rounded) != Precision::Full && pairs_[i].total.signal > 0)
        peers[{rounded.weightsA, rounded.weightsB, rounded.inside}].push_back(i);
    }
    for (const auto& [kind, members] : peers)
      sharesRounding(members) ? withdrawExcuses(members) : chooseLookUps(members);
    for (size_t i = 0; i < pairs_.size(); ++i) {
      Rounded& rounded = assessed_[i].own.rounded;
      if (pairs_[i].filesDiffer == true)
        rounded.weightsA = rounded.weightsB = rounded.inside = Precision::Full;
    }
  }

  // Two models may hold the same rounded weights, as when one is converted from the other. Most layers then
  // agree as if nothing were rounded, and the rest have no excuse.
  bool sharesRounding(const std::vector<size_t>& peers) const {
    const Rounded& kind = assessed_[peers[0]].own.rounded;
    const bool isAlike = kind.weightsA == kind.weightsB;
    const size_t exact = std::ranges::count_if(peers, [&](size_t i) {
      const OwnError& own = assessed_[i].own;
      return own.rounded.hasOneStep ? isAlike && isOnlyRounded(own) : isFloat32Rounding(own.figures);
    });
    // Inner results that only one model rounds may be exact by chance, as zeros and ones are.
    return peers.size() >= threshold::fewestPeers && 2 * exact > peers.size() &&
           (isAlike || kind.inside == Precision::Full);
  }

  void withdrawExcuses(const std::vector<size_t>& peers) {
    for (const size_t i : peers) {
      Rounded& rounded = assessed_[i].own.rounded;
      rounded.weightsA = rounded.weightsB = Precision::Full;
      if (rounded.hasOneStep) rounded.inside = Precision::Full;
    }
  }

  void chooseLookUps(std::vector<size_t> peers) {
    const auto errorOf = [&](size_t i) { return assessed_[i].own.inRange.relative(); };
    std::ranges::stable_sort(peers, std::greater(), errorOf);
    const double usual = peers.size() < threshold::fewestPeers ? 0 : errorOf(peers[peers.size() / 2]);
    peers.resize(std::min(peers.size(), threshold::mostFileChecks));
    for (const size_t i : peers) {
      if (!pairs_[i].filesDiffer && errorOf(i) > threshold::standsOut * usual &&
          !isOnlyRounded(assessed_[i].own) && !policy_.choosesElements())
        result_.worthLookingUp.push_back(i);
    }
  }

  void findUndoneDifferences() {
    // By pair: the largest total error that the pairs after it bear out.
    std::vector<std::optional<double>> ceilings(pairs_.size());
    for (size_t i = pairs_.size(); i-- > 0;) {
      const PairMeasurement& pair = pairs_[i];
      Assessment& assessed = assessed_[i];
      double ceiling = pair.isOutput ? HUGE_VAL : ceilings[i].value_or(HUGE_VAL);
      if (pair.total.relative() > ceiling) {
        assessed.isOneTensor = false;
      } else if (assessed.standing != Standing::Agrees && pair.total.relative() < threshold::lostSignal &&
                 assessed.own.figures.error > threshold::undone * pair.total.error) {
        ceiling = threshold::undone * std::max(pair.total.relative(), threshold::float32Noise);
        assessed.own = {pair.total, pair.total, assessed.own.saturation, assessed.own.rounded};
        assessed.own.rounded.inside = pair.precision;
        assessed.standing = standingOf(assessed.own, pair.isLabel, policy_);
      } else {
        ceiling = HUGE_VAL;
      }
      for (const size_t before : pair.boundary)
        ceilings[before] = std::max(ceilings[before].value_or(0), ceiling);
    }
  }

  // A real difference lives on in the next pairs: they agree better on B's value for it than on A's.
  void findLookalikes() {
    std::vector<std::optional<bool>> livesOn(pairs_.size());
    for (size_t i = pairs_.size(); i-- > 0;) {
      const PairMeasurement& pair = pairs_[i];
      Assessment& assessed = assessed_[i];
      if (assessed.standing != Standing::Agrees && !pair.isOutput && livesOn[i] == false)
        assessed.isOneTensor = false;
      bool bearsOut = true;
      if (pair.bridged) {
        const Difference &with = pair.own.figures, &without = pair.bridged->figures;
        const bool isWorseWithout =
            without.error > threshold::livesOn * with.error && without.relative() > threshold::faintestEffect;
        // A pair that disagrees either way speaks against none. A label can stay as it is, however wrong the
        // numbers that decide it.
        const bool isBetterWithout = with.error > threshold::livesOn * without.error;
        bearsOut = assessed.standing != Standing::Agrees
                       ? assessed.isOneTensor
                       : isWorseWithout || (pair.isLabel && !isBetterWithout);
      }
      for (const size_t before : pair.boundary) livesOn[before] = livesOn[before].value_or(false) || bearsOut;
    }
  }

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
      for (size_t k = 0; k < effects.size(); ++k) {
        const double error = errorAt(probes[k]), effect = std::fmin(effects[k], 1.0);
        const bool isUndone = effect > threshold::undone * error;
        if (error > 0 && !isUndone && (outputFails_ || effect > threshold::faintestEffect))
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

  // Neither precision nor a slip in pairing can explain its error.
  bool isFlagrant(size_t i) const {
    const Assessment& assessed = assessed_[i];
    const bool isPairedSurely =
        pairs_[i].match.byName ||
        assessed.own.figures.error >= threshold::beyondMispairing * pairs_[i].total.error;
    return assessed.isOneTensor && assessed.standing == Standing::Differs && isPairedSurely &&
           !isExcused(assessed.own, threshold::flagrant);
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
      const bool isEvident =
          i == result_.culprit && std::pow(assessed_[i].share, 2) >= threshold::evidentShare;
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

const OwnError& betterOwnError(const PairMeasurement& pair) {
  return pair.bridged && pair.bridged->inRange.error < pair.own.inRange.error ? *pair.bridged : pair.own;
}

Standing standingOf(const OwnError& own, bool isLabel, const Policy& policy) {
  const Difference& figures = own.figures;
  const Precision excuse = excuseOf(own.rounded);
  if (isLabel && (excuse == Precision::Full || policy.choosesElements()))
    return figures.changed == 0 ? Standing::Agrees : Standing::Differs;
  if (isLabel) return figures.changed <= allowanceOf(excuse).noise ? Standing::Agrees : Standing::Coarse;
  if (policy.choosesElements()) return figures.withinElements ? Standing::Agrees : Standing::Differs;
  if (!isOnlyRounded(own) && !isExcused(own)) return Standing::Differs;
  const bool isCoarse = own.rounded.step > figures.signal || own.saturation > 0;
  return isCoarse && figures.relative() > threshold::lostSignal ? Standing::Coarse : Standing::Agrees;
}

bool outputAgrees(const PairMeasurement& pair, const Policy& policy) {
  const double error = pair.asOutput->worst(), bound = policy.boundOn(pair.precision);
  if (pair.isLabel) return error <= (pair.precision == Precision::Full && !policy.maxError ? 0 : bound);
  if (policy.choosesElements() && !pair.total.withinElements) return false;
  return (policy.choosesElements() && !policy.maxError) || error <= bound;
}

Judgement judge(const Measurements& measurements, const Policy& policy) {
  return Judge(measurements, policy).judge();
}

}  // namespace opscope
