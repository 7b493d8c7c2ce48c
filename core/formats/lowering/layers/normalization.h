#pragma once

#include "engine/builder.h"

// `scale` and `bias` may be left out (a false Value) and may have another float type than x. The result has
// x's type; floats narrower than 32 bits are computed in float32 and rounded once.
namespace opscope {

struct Moments {
  Value mean;
  Value variance;  // Divided by the count, not by count - 1.
};
// In float32 if x is a narrower float.
Moments moments(Value x, const Ints& axes, bool keepAxes);

// With given statistics. All four are vectors along `channelAxis`.
Value batchNorm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon,
                int64_t channelAxis);
// For a batch norm in training mode: the moments over all other axes, as vectors.
Moments batchMoments(Value x, int64_t channelAxis);

// Over the axes from `firstAxis` on. Scale and bias broadcast as in numpy.
Value layerNorm(Value x, Value scale, Value bias, int64_t firstAxis, double epsilon);
// The same without taking away the mean.
Value rmsNorm(Value x, Value scale, int64_t firstAxis, double epsilon);

// Axis 0 is the batch. Scale and bias are vectors along `channelAxis`.
Value instanceNorm(Value x, Value scale, Value bias, double epsilon, int64_t channelAxis);
// Likewise, but scale and bias have an element for each channel or one for each group.
Value groupNorm(Value x, Value scale, Value bias, int64_t groups, double epsilon, int64_t channelAxis);

// x / sqrt(max(sum of squares, leastSquaredNorm)).
Value l2Normalize(Value x, const Ints& axes, double leastSquaredNorm);

// x / (bias + alpha * sum of squares from `before` channels below to `after` above) ^ beta.
// A format that divides alpha by the window's size does that itself.
struct LocalResponse {
  int64_t before = 0;
  int64_t after = 0;
  double bias = 1;
  double alpha = 1;
  double beta = 0.5;
};
Value localResponseNorm(Value x, const LocalResponse& response, int64_t channelAxis);

}  // namespace opscope
