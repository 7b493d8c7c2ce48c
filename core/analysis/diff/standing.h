#pragma once

#include "analysis/diff/measurements.h"

// What one pair's figures say by themselves.
namespace opscope {

enum class Standing : uint8_t {
  Agrees,   // Its rounding explains its own error.
  Coarse,   // It does, but a step larger than the signal, or clipping, has lost much of the signal.
  Differs,  // It does not.
};

Standing standingOf(const OwnError& own, bool isLabel, const Policy& policy);

// With B's values for the pairs before it that disagree, or without them: whichever is less.
const OwnError& betterOwnError(const PairMeasurement& pair);

bool isFloat32Rounding(const Difference& figures);
// The rounding of its result explains it.
bool isOnlyRounded(const OwnError& own);
Precision excuseOf(const Rounded& rounded);
// Rounded weights or inner results explain it. `leeway` multiplies the noise that they are allowed.
bool isExcused(const OwnError& own, double leeway = 1);

// For an output. 0 where it must be exact, or where --rtol and --atol stand in for the bound.
double boundOn(const PairMeasurement& pair, const Policy& policy);
bool outputAgrees(const PairMeasurement& pair, const Policy& policy);

}  // namespace opscope
