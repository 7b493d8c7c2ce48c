#include "analysis/diff/standing.h"

#include <algorithm>
#include <cmath>

namespace opscope {

// Where large terms cancel, little but their rounding is left. That is no multiple of the result, however
// small.
bool isFloat32Rounding(const Difference& figures) {
  const bool isScaled = figures.count >= threshold::fewestForSimilarity &&
                        figures.afterGain() < threshold::leftUnexplained * figures.relative();
  return figures.withinElements && figures.error <= (isScaled ? 0 : threshold::float32Elements.atol) +
                                                        threshold::float32Noise * figures.signal;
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

bool isExcused(const OwnError& own, double leeway) {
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

double boundOn(const PairMeasurement& pair, const Policy& policy) {
  return pair.isLabel && pair.precision == Precision::Full && !policy.maxError
             ? 0
             : policy.boundOn(pair.precision);
}

bool outputAgrees(const PairMeasurement& pair, const Policy& policy) {
  const double error = pair.asOutput->worst(), bound = boundOn(pair, policy);
  if (pair.isLabel) return error <= bound;
  if (policy.choosesElements() && !pair.total.withinElements) return false;
  return (policy.choosesElements() && !policy.maxError) || error <= bound;
}

}  // namespace opscope
