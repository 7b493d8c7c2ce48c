#pragma once

#include "analysis/weights/weight_comparison.h"

namespace opscope {

struct MeasuredWeights {
  TensorPair pair;
  WeightChange change;
  bool isLabel = false;           // Both hold integers, which must be equal.
  bool isRoundingHidden = false;  // The values are rounded further than their type shows,
  bool provesRounding = false;    // and are too many and too varied to be so by chance.
  Verdict verdict = Verdict::Same;
};

// Leaves the pair's names and the verdict to the caller. Throws if both hold nothing but NaN.
MeasuredWeights measureWeights(const Tensor& a, const Tensor& b, const Policy& policy);

// Takes a change for rounding if a weight is in blocks of another type than its partner, and has moved no
// further than those explain.
void findQuantizing(const Weight& a, const Weight& b, const Tensor& valuesOfA, MeasuredWeights& measured);

}  // namespace opscope
