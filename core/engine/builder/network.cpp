#include <algorithm>

#include "engine/builder/program_writer.h"

// Shape rules of matrix products, convolutions and the other network primitives.
namespace opscope {
namespace {

DType productType(Value a, Value b) {
  requireReal(a);
  requireSameType(a, b);
  if (a.dtype() == DType::Bool) malformed("bool tensors cannot be multiplied");
  return isInteger(a.dtype()) && elementSize(a.dtype()) < 4 ? DType::Int32 : a.dtype();
}

Ints perAxis(const Ints& given, size_t axes, int64_t fallback, int64_t lowest, std::string_view what) {
  if (given.empty()) return Ints(axes, fallback);
  const auto outOfRange = [&](int64_t value) { return value < lowest || value > INT32_MAX; };
  if (given.size() != axes || std::any_of(given.begin(), given.end(), outOfRange)) {
    malformed("{} are not valid {} for {} spatial axes", toString(given), what, axes);
  }
  return given;
}

Window windowOf(const WindowSpec& spec, const Ints& size, int64_t lowestPadding) {
  const size_t axes = size.size();
  if (axes < 1 || axes > 3) unsupported("opscope handles 1 to 3 spatial axes, not {}", axes);
  return {perAxis(size, axes, 1, 1, "window sizes"), perAxis(spec.strides, axes, 1, 1, "strides"),
          perAxis(spec.dilations, axes, 1, 1, "dilations"),
          perAxis(spec.before, axes, 0, lowestPadding, "paddings"),
          perAxis(spec.after, axes, 0, lowestPadding, "paddings")};
}

int64_t reach(const Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilations[axis] + 1;
}

void sharePadding(Window& window, size_t axis, Padding padding, Dim total) {
  const int64_t amount = total.isInteger() ? std::max<int64_t>(total.value(), 0) : 0;
  window.before[axis] = padding == Padding::SameUpper ? amount / 2 : amount - amount / 2;
  window.after[axis] = amount - window.before[axis];
}

// The number of window positions along one axis. Settles the window's padding on the way.
Dim countPositions(Window& window, const WindowSpec& spec, size_t axis, Dim size) {
  const int64_t stride = window.strides[axis];
  if (spec.padding != Padding::Explicit) {
    const Dim count = ceilDiv(size, stride);
    sharePadding(window, axis, spec.padding, (count - 1) * stride + reach(window, axis) - size);
    return count;
  }
  const Dim starts = size + (window.before[axis] + window.after[axis] - reach(window, axis) + 1);
  if (!starts.isInteger()) return spec.ceilMode && stride > 1 ? Dim::unknown() : ceilDiv(starts, stride);
  const int64_t count = ceilDiv(spec.ceilMode ? starts + (stride - 1) : starts, stride).value();
  if (count < 0 || (count == 0 && starts.value() < 0)) {
    malformed("the window, of size {}, is larger than the padded input, of size {}", reach(window, axis),
              size.value() + window.before[axis] + window.after[axis]);
  }
  const bool lastStartsOutside =
      spec.ceilMode && count > 0 && (count - 1) * stride >= size.value() + window.before[axis];
  return count - (lastStartsOutside ? 1 : 0);
}

Value asImage(Builder& b, Value x, size_t spatialAxes) {
  if (!x.type().shape && x.object() == nullptr) return b.unknown({x.type().dtype, Dims(spatialAxes + 2)});
  requireRank(x, static_cast<int>(spatialAxes) + 2, "the input");
  return x;
}

Dims slidingShape(Value x, Window& window, const WindowSpec& spec, Dim channels) {
  Dims shape = {x.dim(0)};
  for (size_t i = 0; i < window.size.size(); ++i)
    shape.push_back(countPositions(window, spec, i, x.shape()[i + 1]));
  shape.push_back(channels);
  return shape;
}

Ints kernelSize(Value weights) {
  if (weights.rank() < 3) malformed("the weights need 3 or more axes, but are {}", toString(weights.shape()));
  return toInts(Dims(weights.shape().begin(), weights.shape().end() - 2));
}

}  // namespace

Value Builder::matMul(Value a, Value b, bool transposeA, bool transposeB) {
  const DType dtype = productType(a, b);
  if (a.rank() == 0 || b.rank() == 0) malformed("a matrix product does not take scalars");
  if (a.rank() == 1)
    return squeeze(matMul(unsqueeze(a, {0}), b, false, transposeB), {b.rank() == 1 ? -1 : -2});
  if (b.rank() == 1) return squeeze(matMul(a, unsqueeze(b, {1}), transposeA, false), {-1});
  unify(a.dim(transposeA ? -2 : -1), b.dim(transposeB ? -1 : -2), "inner sizes");
  Dims shape = broadcastShapes(Dims(a.shape().begin(), a.shape().end() - 2),
                               Dims(b.shape().begin(), b.shape().end() - 2));
  shape.push_back(a.dim(transposeA ? -1 : -2));
  shape.push_back(b.dim(transposeB ? -2 : -1));
  const auto promote = [&](Value x) { return unsqueeze(x, axisRange(0, std::ssize(shape) - x.rank())); };
  return writer_->add(prim::MatMul{transposeA, transposeB}, {promote(a), promote(b)}, {dtype, shape});
}

Value Builder::conv(Value x, Value weights, const WindowSpec& window) {
  const DType dtype = productType(x, weights);
  Window settled = windowOf(window, kernelSize(weights), 0);
  x = asImage(*this, x, settled.size.size());
  const Dim perGroup = weights.dim(-2);
  const Dim groups = perGroup.is(0) ? 0 : x.dim(-1) / perGroup;
  if (groups.is(0) || (groups * perGroup).differsFrom(x.dim(-1))) {
    malformed("the input has {} channels, but the weights take {}", x.dim(-1).toString(),
              perGroup.toString());
  }
  if ((weights.dim(-1) / groups * groups).differsFrom(weights.dim(-1))) {
    malformed("{} output channels do not divide into {} groups", weights.dim(-1).toString(),
              groups.toString());
  }
  Dims shape = slidingShape(x, settled, window, weights.dim(-1));
  return writer_->add(prim::Conv{std::move(settled), groups.isInteger() ? groups.value() : 1}, {x, weights},
                      {dtype, std::move(shape)});
}

Value Builder::convTranspose(Value x, Value weights, const WindowSpec& window, int64_t groups,
                             const Dims& outputSize) {
  const DType dtype = productType(x, weights);
  Window settled = windowOf(window, kernelSize(weights), INT32_MIN);
  const size_t axes = settled.size.size();
  x = asImage(*this, x, axes);
  const Dim channels =
      unify(x.dim(-1), weights.dim(-1), "the input's channels and those that the weights take");
  if (groups < 1 || (channels / groups * groups).differsFrom(channels)) {
    malformed("{} channels do not divide into {} groups", channels.toString(), groups);
  }
  if (!outputSize.empty() && outputSize.size() != axes) {
    malformed("the output size {} does not fit {} spatial axes", toString(outputSize), axes);
  }
  Dims shape = {x.dim(0)};
  for (size_t i = 0; i < axes; ++i) {
    const Dim spread = x.shape()[i + 1] * settled.strides[i];
    const int64_t overlap = reach(settled, i) - settled.strides[i];
    const bool same = window.padding != Padding::Explicit;
    const Dim natural = same ? spread : spread + (overlap - settled.before[i] - settled.after[i]);
    shape.push_back(outputSize.empty() ? natural : outputSize[i]);
    if (same) sharePadding(settled, i, window.padding, spread + overlap - shape.back());
  }
  shape.push_back(weights.dim(-2) * groups);
  return writer_->add(prim::ConvTranspose{std::move(settled), groups}, {x, weights},
                      {dtype, std::move(shape)});
}

Value Builder::pool(PoolKind kind, Value x, const WindowSpec& window) {
  requireReal(x);
  Window settled = windowOf(window, window.size, 0);
  x = asImage(*this, x, settled.size.size());
  Dims shape = slidingShape(x, settled, window, x.dim(-1));
  return writer_->add(prim::Pool{kind, std::move(settled)}, {x},
                      {kind == PoolKind::ArgMax ? DType::Int64 : x.dtype(), std::move(shape)});
}

Value Builder::softmax(Value x, int64_t axis, bool logarithm) {
  requireFloat(x);
  return writer_->add(prim::Softmax{x.axis(axis), logarithm}, {x}, x.type());
}

Value Builder::normalize(Value x, int64_t firstAxis, double epsilon, bool center) {
  requireFloat(x);
  return writer_->add(prim::Normalize{x.axis(firstAxis), epsilon, center}, {x}, x.type());
}

Value Builder::resample(Value x, int64_t axis, Value positions, Value weights) {
  requireFloat(x);
  requireRank(positions, 2, "the positions");
  requireRank(weights, 2, "the weights");
  Dims shape = x.shape();
  shape[x.axis(axis)] = unify(positions.dim(0), weights.dim(0), "the counts of positions and weights");
  unify(positions.dim(1), weights.dim(1), "the counts of taps");
  return writer_->add(prim::Resample{x.axis(axis)},
                      {x, cast(positions, DType::Int64), cast(weights, x.dtype())},
                      {x.dtype(), std::move(shape)});
}

Value Builder::fft(Value x, bool inverse) {
  requireFloat(x);
  if (x.rank() < 2 || x.dim(-1).differsFrom(2)) {
    malformed("a Fourier transform takes (real, imaginary) pairs, not the shape {}", toString(x.shape()));
  }
  return writer_->add(prim::Fft{inverse}, {x}, x.type());
}

}  // namespace opscope
