#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/diff/judge.h"

namespace opscope {
namespace {

class Assessor {
 public:
  Assessor(const Measurements& measurements, const Policy& policy)
      : pairs_(measurements.pairs), policy_(policy) {}

  Judgement assess() {
    for (const PairMeasurement& pair : pairs_)
      assessed_.push_back({betterOwnError(pair), &betterOwnError(pair) != &pair.own});
    weighExcuses();
    for (size_t i = 0; i < pairs_.size(); ++i)
      assessed_[i].standing = standingOf(assessed_[i].own, pairs_[i].isLabel, policy_);
    findCorrections();
    findUndoneDifferences();
    findLookalikes();
    return std::move(result_);
  }

 private:
  // A precision's allowance must suit its worst layers. What this model's other layers do says more.
  void weighExcuses() {
    std::map<std::tuple<Precision, Precision, Precision, bool>, std::vector<size_t>> peers;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const Rounded& rounded = assessed_[i].own.rounded;
      if (excuseOf(rounded) != Precision::Full && pairs_[i].total.signal > 0)
        peers[{rounded.weightsA, rounded.weightsB, rounded.inside, rounded.hasProduct}].push_back(i);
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
    // What only one model rounds may be exact by chance, as zeros, ones and halves are, but not a product's
    // weights.
    return peers.size() >= threshold::fewestPeers && 2 * exact > peers.size() &&
           (isAlike || (kind.hasProduct && kind.inside == Precision::Full));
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

  // Noise can hide that a pair is one small step apart, such as a bias. The next pair then seems to differ by
  // that step, but comes nearer for it, which no fault does.
  void findCorrections() {
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const PairMeasurement& pair = pairs_[i];
      const bool followsGuess = std::ranges::any_of(pair.boundary, [&](size_t before) {
        return pairs_[before].match.certainty != Certainty::Sure &&
               assessed_[before].standing == Standing::Agrees;
      });
      if (followsGuess && !pair.isLabel && pair.inherited &&
          std::max(pair.total.error, pair.own.figures.error) < *pair.inherited)
        assessed_[i].standing = Standing::Agrees;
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

  const std::vector<PairMeasurement>& pairs_;
  const Policy& policy_;
  Judgement result_;
  std::vector<Assessment>& assessed_ = result_.assessments;
};

}  // namespace

Judgement assessPairs(const Measurements& measurements, const Policy& policy) {
  return Assessor(measurements, policy).assess();
}

}  // namespace opscope
