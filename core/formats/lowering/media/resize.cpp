#include "formats/lowering/media/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/system_limits.h"
#include "base/text.h"

namespace opscope {
namespace {

// For each result position, the input positions that it reads and their weights.
class Taps {
 public:
  Taps(int64_t count, double width) {
    requireTableFits(static_cast<double>(count) * width);
    width_ = static_cast<int64_t>(width);
    positions_.assign(count * width_, -1);
    weights_.assign(count * width_, 0);
  }

  int64_t width() const { return width_; }

  void set(int64_t result, int64_t tap, int64_t position, double weight) {
    positions_[result * width_ + tap] = position;
    weights_[result * width_ + tap] = weight;
  }

  void normalize(int64_t result) {
    const std::span row(&weights_[result * width_], width_);
    double sum = 0;
    for (const double weight : row) sum += weight;
    for (double& weight : row) weight = sum == 0 ? weight : weight / sum;
  }

  Value apply(Builder& b, Value x, int64_t axis) const {
    const Ints shape = {std::ssize(positions_) / width_, width_};
    const Value positions = b.constant(Tensor::fromInts(DType::Int64, shape, positions_));
    return b.resample(x, axis, positions, b.constant(Tensor::fromDoubles(x.dtype(), shape, weights_)));
  }

 private:
  int64_t width_ = 1;
  Ints positions_;
  std::vector<double> weights_;
};

// Clamps first, so that a wild position from a damaged file converts safely.
int64_t toIndex(float position, int64_t lowest, int64_t highest) {
  if (!(position > static_cast<float>(lowest))) return lowest;
  return position < static_cast<float>(highest) ? static_cast<int64_t>(position) : highest;
}

Value computable(Builder& b, Value x) { return x.dtype() == DType::Float64 ? x : b.cast(x, DType::Float32); }

// The result when no table is needed to tell it; else a false Value.
Value withoutTable(Builder& b, Value x, int64_t axis, Dim size) {
  if (size.isInteger() && size.value() < 0) malformed("the size {} is negative", size.value());
  Dims shape = x.shape();
  const Dim before = std::exchange(shape[x.axis(axis)], size);
  constexpr int64_t longestInferred = 1 << 14;  // Opening a model must not cost what running it does.
  const auto isShort = [](Dim dim) { return dim.isInteger() && dim.value() <= longestInferred; };
  if (!b.running() && !(isShort(before) && isShort(size))) return b.unknown({x.dtype(), shape});
  if (size.is(0)) return b.full(x.dtype(), shape, 0);
  if (before.is(0)) malformed("an empty axis cannot be resized to {}", size.value());
  requireTableFits(static_cast<double>(size.value()));
  return {};
}

float sourcePosition(int64_t index, int64_t inputSize, float scale, const ResizeAxis& axis,
                     ResizeCoordinates coordinates) {
  const auto i = static_cast<float>(index);
  const auto in = static_cast<float>(inputSize);
  const auto out = static_cast<float>(axis.size.value());
  const float centred = (i + 0.5F) / scale - 0.5F;
  switch (coordinates) {
    case ResizeCoordinates::Asymmetric: return i / scale;
    case ResizeCoordinates::AlignCorners: return out == 1 ? 0 : i * (in - 1) / (out - 1);
    case ResizeCoordinates::HalfPixel: return centred;
    case ResizeCoordinates::HalfPixelSymmetric: return in / 2 * (1 - out / (scale * in)) + centred;
    case ResizeCoordinates::HalfPixelOrZero: return out == 1 ? 0 : centred;
    case ResizeCoordinates::HalfPixelUnshifted: return (i + 0.5F) / scale;
    case ResizeCoordinates::Crop: break;
  }
  if (out == 1) return 0.5F * (axis.cropStart + axis.cropEnd) * (in - 1);
  return axis.cropStart * (in - 1) + i * (axis.cropEnd - axis.cropStart) * (in - 1) / (out - 1);
}

float rounded(float position, NearestRounding rounding, float tieMargin) {
  const float below = std::floor(position);
  const float pastHalf = position - below - 0.5F;
  switch (rounding) {
    case NearestRounding::Floor: return below;
    case NearestRounding::Ceil: return std::ceil(position);
    case NearestRounding::HalfDown: return pastHalf <= tieMargin ? below : below + 1;
    case NearestRounding::HalfUp: break;
  }
  return pastHalf < -tieMargin ? below : below + 1;
}

Value gatherNearest(Builder& b, Value x, int64_t axis, const std::vector<float>& sources,
                    NearestRounding rounding, float tieMargin = 0) {
  const int64_t last = x.dim(axis).value() - 1;
  Ints positions;
  for (const float source : sources)
    positions.push_back(toIndex(rounded(source, rounding, tieMargin), 0, last));
  return b.gather(x, b.constant(Tensor::fromInts(DType::Int64, {std::ssize(positions)}, positions)), axis);
}

float cubicWeight(float distance, float coefficient) {
  if (distance <= 1) return ((coefficient + 2) * distance - (coefficient + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * coefficient : 0;
}

// `shrink` is below 1 where the kernel is widened. A tap of weight 0 is left out, so that it spreads no NaN.
Taps kernelTaps(const std::vector<float>& sources, int64_t inputSize, float shrink,
                const ResizeOptions& options) {
  const bool cubic = options.interpolation == Interpolation::Cubic;
  Taps taps(std::ssize(sources), 2 * std::ceil((cubic ? 2.0 : 1.0) / shrink));
  const int64_t reach = taps.width() / 2;
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    const int64_t first = toIndex(std::floor(sources[i]), -reach, inputSize + reach) - reach + 1;
    for (int64_t tap = 0; tap < taps.width(); ++tap) {
      const int64_t position = first + tap;
      const int64_t inside = std::clamp<int64_t>(position, 0, inputSize - 1);
      const float distance = std::abs(static_cast<float>(position) - sources[i]) * shrink;
      const float weight =
          cubic ? cubicWeight(distance, options.cubicCoefficient) : std::max(0.0F, 1 - distance);
      if (weight != 0 && (inside == position || !options.excludeOutside)) taps.set(i, tap, inside, weight);
    }
    if (options.excludeOutside || shrink < 1) taps.normalize(i);
  }
  return taps;
}

// True along `axis` where a position lies beyond the input.
Value outsideMask(Builder& b, Value x, int64_t axis, const std::vector<float>& sources) {
  const auto last = static_cast<float>(x.dim(axis).value() - 1);
  Ints outside;
  for (const float source : sources) outside.push_back(source >= 0 && source <= last ? 0 : 1);
  Ints shape(x.rank(), 1);
  shape[x.axis(axis)] = std::ssize(sources);
  return b.constant(Tensor::fromInts(DType::Bool, shape, outside));
}

// `masks` gains the positions that are to be replaced once every axis is done.
Value resizeAxis(Builder& b, Value x, const ResizeAxis& axis, const ResizeOptions& options, Values& masks) {
  const bool crops = options.coordinates == ResizeCoordinates::Crop;
  const bool whole = !crops || (axis.cropStart == 0 && axis.cropEnd == 1);
  if (whole && axis.size.sameAs(x.dim(axis.axis)) && axis.scale.value_or(1) == 1) return x;
  if (const Value result = withoutTable(b, x, axis.axis, axis.size)) return result;

  const int64_t in = x.dim(axis.axis).value();
  const float scale = axis.scale.value_or(static_cast<float>(axis.size.value()) / static_cast<float>(in));
  if (!(scale > 0)) malformed("the scale {} is not positive", scale);
  std::vector<float> sources(axis.size.value());
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    sources[i] = sourcePosition(i, in, scale, axis, options.coordinates);
  }
  if (crops) masks.push_back(outsideMask(b, x, axis.axis, sources));
  if (options.interpolation == Interpolation::Nearest) {
    return gatherNearest(b, x, axis.axis, sources, options.rounding, options.tieMargin);
  }
  const float shrink = options.antialias ? std::min(scale, 1.0F) : 1;
  return kernelTaps(sources, in, shrink, options).apply(b, x, axis.axis);
}

// TensorFlow multiplies by the inverse of the scale that ONNX divides by.
float imageStep(int64_t in, int64_t out, bool alignCorners) {
  const int64_t shorter = alignCorners && in > 1 && out > 1 ? 1 : 0;
  return static_cast<float>(in - shorter) / static_cast<float>(out - shorter);
}

Value resizeImageAxis(Builder& b, Value x, int64_t axis, Dim size, Interpolation interpolation,
                      bool alignCorners, bool halfPixelCenters) {
  if (size.sameAs(x.dim(axis))) return x;
  if (const Value result = withoutTable(b, x, axis, size)) return result;
  const int64_t in = x.dim(axis).value();
  const float step = imageStep(in, size.value(), alignCorners);
  const float half = halfPixelCenters ? 0.5F : 0;
  std::vector<float> sources(size.value());
  for (size_t i = 0; i < sources.size(); ++i) sources[i] = (static_cast<float>(i) + half) * step;
  if (interpolation == Interpolation::Nearest) {
    return gatherNearest(b, x, axis, sources,
                         alignCorners ? NearestRounding::HalfUp : NearestRounding::Floor);
  }
  const bool cubic = interpolation == Interpolation::Cubic;
  for (float& source : sources) {
    source -= half;
    // TensorFlow looks cubic weights up in a table of 1024 steps.
    if (cubic) source = std::floor(source) + std::nearbyint((source - std::floor(source)) * 1024) / 1024;
  }
  const ResizeOptions options{.interpolation = interpolation,
                              .cubicCoefficient = halfPixelCenters ? -0.5F : -0.75F,
                              .excludeOutside = cubic && halfPixelCenters};
  return kernelTaps(sources, in, 1, options).apply(b, x, axis);
}

Value resizeAxisByArea(Builder& b, Value x, int64_t axis, Dim size, bool alignCorners) {
  if (const Value result = withoutTable(b, x, axis, size)) return result;
  const int64_t in = x.dim(axis).value();
  const float step = imageStep(in, size.value(), alignCorners);
  Taps taps(size.value(), std::ceil(step) + 1);
  for (int64_t i = 0; i < size.value(); ++i) {
    const float start = static_cast<float>(i) * step;
    const float end = static_cast<float>(i + 1) * step;
    for (int64_t tap = 0; tap < taps.width(); ++tap) {
      const float left = std::floor(start) + static_cast<float>(tap);
      const float covered = std::min(end, left + 1) - std::max(start, left);
      if (covered > 0) taps.set(i, tap, toIndex(left, 0, in - 1), covered / step);
    }
  }
  return taps.apply(b, x, axis);
}

void requireImage(Value x) {
  if (x.rank() != 4) malformed("an image needs 4 axes, but has the shape {}", toString(x.shape()));
}

}  // namespace

void requireTableFits(double entries) {
  constexpr double mostEntries = 1 << 26;
  constexpr double bytesEach = 32;
  if (!(entries <= mostEntries))
    overLimit("its table of {} positions is past the limit of {}", entries, mostEntries);
  requireMemory(entries * bytesEach, "its table of positions");
}

Value resize(Builder& b, Value x, const std::vector<ResizeAxis>& axes, const ResizeOptions& options) {
  Value y = options.interpolation == Interpolation::Nearest ? x : computable(b, x);
  Values masks;
  for (const ResizeAxis& axis : axes) y = resizeAxis(b, y, axis, options, masks);
  for (const Value outside : masks) y = b.select(outside, b.scalarLike(y, options.outsideValue), y);
  return isFloat(x.dtype()) ? b.cast(y, x.dtype()) : y;
}

Value resizeImage(Builder& b, Value x, Dim height, Dim width, Interpolation interpolation, bool alignCorners,
                  bool halfPixelCenters) {
  requireImage(x);
  if (interpolation != Interpolation::Nearest) x = b.cast(x, DType::Float32);
  x = resizeImageAxis(b, x, 2, width, interpolation, alignCorners, halfPixelCenters);
  return resizeImageAxis(b, x, 1, height, interpolation, alignCorners, halfPixelCenters);
}

Value resizeImageByArea(Builder& b, Value x, Dim height, Dim width, bool alignCorners) {
  requireImage(x);
  x = resizeAxisByArea(b, b.cast(x, DType::Float32), 2, width, alignCorners);
  return resizeAxisByArea(b, x, 1, height, alignCorners);
}

}  // namespace opscope
