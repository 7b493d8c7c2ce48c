#include "formats/lowering/layers/normalization.h"

#include <algorithm>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"

namespace opscope {
namespace {

Value inTypeOf(Value x, Value parameter) { return x.builder().cast(parameter, x.dtype()); }

Value scaledAndShifted(Value x, Value scale, Value bias) {
  if (scale) x = x * inTypeOf(x, scale);
  return bias ? x + inTypeOf(x, bias) : x;
}

// A parameter with an element for each channel or each group, shaped for channels-first x.
Value perChannel(Value parameter, Value x, Dim groups) {
  if (!parameter) return {};
  Builder& b = x.builder();
  if (parameter.size().sameAs(groups) && groups.differsFrom(x.dim(1))) {
    const Value repeated = b.broadcast(b.reshape(parameter, {groups, 1}), {groups, x.dim(1) / groups});
    return alongAxis(repeated, x, 1);
  }
  return alongAxis(parameter, x, 1);
}

Value normalizeGroups(Value x, Value scale, Value bias, Dim groups, double epsilon, int64_t channelAxis) {
  Builder& b = x.builder();
  return computeWide(x, [&](Value wide) {
    const Value first = b.moveAxis(wide, channelAxis, 1);
    const Dim groupSize = first.dim(1) / groups * product(first.shape(), 2, first.rank());
    const Value normal = b.normalize(b.reshape(first, {first.dim(0), groups, groupSize}), 2, epsilon);
    const Value result = scaledAndShifted(b.reshape(normal, first.shape()), perChannel(scale, first, groups),
                                          perChannel(bias, first, groups));
    return b.moveAxis(result, 1, channelAxis);
  });
}

}  // namespace

Moments moments(Value x, const Ints& axes, bool keepAxes) {
  Builder& b = x.builder();
  const Value wide = widened(x);
  const Value mean = b.reduce(ReduceKind::Mean, wide, axes, true);
  const Value centered = wide - mean;
  return {keepAxes ? mean : b.squeeze(mean, axes),
          b.reduce(ReduceKind::Mean, centered * centered, axes, keepAxes)};
}

Value batchNorm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon,
                int64_t channelAxis) {
  Builder& b = x.builder();
  return computeWide(x, [&](Value wide) {
    const auto vector = [&](Value parameter) {
      return alongAxis(inTypeOf(wide, parameter), wide, channelAxis);
    };
    // One product and one sum for each element, which a convolution before it can take over.
    Value factor = b.unary(UnaryKind::Rsqrt, vector(variance) + epsilon);
    if (scale) factor = factor * vector(scale);
    const Value shift = vector(mean) * factor;
    return wide * factor + (bias ? vector(bias) - shift : -shift);
  });
}

Moments batchMoments(Value x, int64_t channelAxis) {
  Ints axes = axisRange(0, x.rank());
  axes.erase(axes.begin() + x.axis(channelAxis));
  return moments(x, axes, false);
}

Value layerNorm(Value x, Value scale, Value bias, int64_t firstAxis, double epsilon) {
  return computeWide(x, [&](Value wide) {
    return scaledAndShifted(x.builder().normalize(wide, firstAxis, epsilon), scale, bias);
  });
}

Value rmsNorm(Value x, Value scale, int64_t firstAxis, double epsilon) {
  return computeWide(x, [&](Value wide) {
    return scaledAndShifted(x.builder().normalize(wide, firstAxis, epsilon, false), scale, {});
  });
}

Value instanceNorm(Value x, Value scale, Value bias, double epsilon, int64_t channelAxis) {
  return normalizeGroups(x, scale, bias, x.dim(channelAxis), epsilon, channelAxis);
}

Value groupNorm(Value x, Value scale, Value bias, int64_t groups, double epsilon, int64_t channelAxis) {
  const Dim channels = x.dim(channelAxis);
  if (groups < 1 || (channels.isInteger() && channels.value() % groups != 0)) {
    malformed("{} channels do not make {} equal groups", channels.toString(), groups);
  }
  return normalizeGroups(x, scale, bias, groups, epsilon, channelAxis);
}

Value l2Normalize(Value x, const Ints& axes, double leastSquaredNorm) {
  Builder& b = x.builder();
  return computeWide(x, [&](Value wide) {
    const Value squaredNorm = b.reduce(ReduceKind::Sum, wide * wide, axes, true);
    return wide / b.unary(UnaryKind::Sqrt, b.binary(BinaryKind::Max, squaredNorm, leastSquaredNorm));
  });
}

Value localResponseNorm(Value x, const LocalResponse& response, int64_t channelAxis) {
  Builder& b = x.builder();
  if (response.before < 0 || response.after < 0) malformed("the window's radius is negative");
  const int axis = x.axis(channelAxis);
  const int64_t channels = x.dim(axis).value();
  Dims before(x.rank(), 0);
  Dims after(x.rank(), 0);
  before[axis] = std::min(response.before, channels);
  after[axis] = std::min(response.after, channels);
  constexpr int64_t widestWindow = 100'000;
  if (const int64_t width = (before[axis] + after[axis] + 1).value(); width > widestWindow)
    overLimit("a window of {} channels is past the limit of {}", width, widestWindow);
  return computeWide(x, [&](Value wide) {
    const Value squares = b.pad(wide * wide, before, after);
    Value sum = b.narrow(squares, axis, 0, channels);
    for (int64_t offset = 1; offset + channels <= squares.dim(axis).value(); ++offset) {
      sum = sum + b.narrow(squares, axis, offset, channels);
    }
    return wide * b.binary(BinaryKind::Pow, sum * response.alpha + response.bias, -response.beta);
  });
}

}  // namespace opscope
