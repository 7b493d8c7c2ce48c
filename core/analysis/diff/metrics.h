#pragma once

#include "analysis/diff/policy.h"
#include "tensor/tensor.h"

namespace opscope {

// How B's tensor differs from A's, in real values. Places that both mask, or where both hold the same NaN or
// Inf, are left out; where only one does, the error is infinite or as large as the mask.
struct Difference {
  int64_t count = 0;    // Of the elements that were not left out.
  int64_t bothNan = 0;  // Or +Inf.
  double signal = 0;    // The root mean square of A,
  double error = 0;     // and of B - A.
  double largest = 0;
  double gain = 1;  // The factor on A that comes nearest to B.
  double cosine = 1;
  double lowest = 0;  // Of A.
  double highest = 0;
  double changed = 0;   // The share of elements that differ at all.
  double vanished = 0;  // Of A's elements that are not zero, the share that are in B.
  bool masksDiffer = false;
  bool withinElements = true;  // The ElementTolerance that it was measured with.

  double relative() const;       // The error as a share of the signal.
  double signalToNoise() const;  // In decibels; infinite if they are equal.
  double afterGain() const;      // What is left of `relative` once A is scaled by the gain.
};

// The tensors have the same number of elements.
Difference measureDifference(const Tensor& a, const Tensor& b, const ElementTolerance& tolerance);

// Whether the figures leave out a place that holds these values. A tensor of nothing but round negative
// numbers is no mask, so such tensors are measured with `roundMasks` off.
bool isLeftOut(double a, double b, bool roundMasks);

// As float32, with the share of elements that lay more than a step outside.
std::pair<Tensor, double> clampedTo(const Tensor& real, const Grid& grid);

}  // namespace opscope
