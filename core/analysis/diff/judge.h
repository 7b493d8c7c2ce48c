#pragma once

#include "analysis/diff/standing.h"

// The third stage: a pure function of the measurements and the policy.
namespace opscope {

struct Assessment {
  OwnError own;
  bool isBridged = false;  // That is without B's values for the pairs before it that disagree.
  Standing standing = Standing::Agrees;
  // False where what follows shows that a difference was none: the two were different tensors all along, such
  // as a convolution without its bias and with it, or the next nodes undo it or ignore it.
  bool isOneTensor = true;
  // The share of an output's error that its own error causes alone: measured if it was tried, else estimated.
  double share = 0;

  bool isSuspect() const { return isOneTensor && standing != Standing::Agrees; }
};

struct Judgement {
  Verdict verdict = Verdict::Same;
  // The pair at fault, or for Degraded the one that contributes most. Nothing if only a shape differs.
  std::optional<size_t> culprit;
  std::vector<Assessment> assessments;  // By pair.
  std::vector<size_t> worthLookingUp;   // Pairs for which it would help to know `filesDiffer`.
  std::vector<size_t> worthTrying;      // Pairs whose effects would make the judgement surer, in order.
};

Judgement judge(const Measurements& measurements, const Policy& policy);

// Each pair's standing in the light of its peers and of the pairs after it. Fills `assessments`, but for
// their shares, and `worthLookingUp`.
Judgement assessPairs(const Measurements& measurements, const Policy& policy);

// By pair, from each one's own and total error: its share of the squared error at the probes, weighted so.
std::vector<double> estimateShares(const Measurements& measurements,
                                   const std::vector<Assessment>& assessments, std::vector<double> weights);

}  // namespace opscope
