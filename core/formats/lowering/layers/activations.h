#pragma once

#include "engine/builder.h"

// Activations and small elementwise formulas that are not one primitive. NaN passes through all of them.
// Floats narrower than 32 bits are computed in float32 and rounded once.
namespace opscope {

// x as float32 if it is a narrower float, else x itself.
Value widened(Value x);

// Runs a formula of several steps on the widened x, and rounds its result to x's type.
template <class Formula>
Value computeWide(Value x, const Formula& formula) {
  return x.builder().cast(formula(widened(x)), x.dtype());
}

// These give Bool, and take integers too.
Value isNan(Value x);
Value isInf(Value x, bool positive = true, bool negative = true);
Value isFinite(Value x);

Value relu(Value x);
Value relu6(Value x);
Value sigmoid(Value x);
Value leakyRelu(Value x, double alpha);
Value prelu(Value x, Value slope);                 // The slope broadcasts as in numpy.
Value thresholdedRelu(Value x, double threshold);  // 0 up to and at the threshold.
Value elu(Value x, double alpha = 1);
Value selu(Value x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
Value celu(Value x, double alpha = 1);
Value gelu(Value x, bool tanhApproximation);
Value swish(Value x, double beta = 1);  // x * sigmoid(beta * x)
// alpha * x + beta, clamped to [0, 1]. The defaults are MobileNet's relu6(x + 3) / 6.
Value hardSigmoid(Value x, double alpha = 1.0 / 6, double beta = 0.5);
Value hardSwish(Value x);  // x * hardSigmoid(x)
Value mish(Value x);
Value softsign(Value x);
Value logSigmoid(Value x);
// 0 within [-threshold, threshold]; outside, x moves towards 0 by `bias`.
Value shrink(Value x, double threshold, double bias);

}  // namespace opscope
