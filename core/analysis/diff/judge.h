#pragma once

#include "analysis/diff/measurements.h"

// The third stage: a pure function of the measurements and the policy.
namespace opscope {

enum class Standing : uint8_t {
  Agrees,   // Its rounding explains its own error.
  Coarse,   // It does, but a step larger than the signal, or clipping, has lost much of the signal.
  Differs,  // It does not.
};

Standing standingOf(const OwnError& own, bool isLabel, const Policy& policy);

// With B's values for the pairs before it that disagree, or without them: whichever is less.
const OwnError& betterOwnError(const PairMeasurement& pair);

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

// Whether an output is within its bound.
bool outputAgrees(const PairMeasurement& pair, const Policy& policy);

// By pair, from each one's own and total error: its share of the squared error at the probes, weighted so.
std::vector<double> estimateShares(const Measurements& measurements,
                                   const std::vector<Assessment>& assessments, std::vector<double> weights);

}  // namespace opscope
