#include "formats/lowering/media/sampling.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

// One of the pixels that each grid point reads. All three are [batch, points].
struct GridTap {
  Value index;
  Value weight;
  Value inside;  // Left out when every tap is inside.
};

// Folds positions into [low, high] as a mirror at each end would.
Value reflected(Builder& b, Value position, double low, double high) {
  const double span = high - low;
  if (span <= 0) return b.clamp(position, 0, 0);
  const Value phase = b.binary(BinaryKind::FloorMod, position - low, 2 * span);
  return b.binary(BinaryKind::Min, phase, 2 * span - phase) + low;
}

Value cubicWeights(Builder& b, Value distance) {
  constexpr double a = -0.75;
  const Value near = (distance * (a + 2) - (a + 3)) * distance * distance + 1.0;
  const Value far = (((distance - 5.0) * distance + 8.0) * distance - 4.0) * a;
  return b.select(b.compare(CompareKind::LessEqual, distance, 1.0), near, far);
}

std::vector<GridTap> axisTaps(Builder& b, Value coordinate, int64_t size, Interpolation interpolation,
                              GridPadding padding, GridUnits units) {
  const auto last = static_cast<double>(size - 1);
  const double margin = units == GridUnits::Centres ? 0 : 0.5;
  const auto padded = [&](Value at) {
    return b.clamp(padding == GridPadding::Reflection ? reflected(b, at, -margin, last + margin) : at, 0,
                   last);
  };
  Value position = coordinate;
  if (units == GridUnits::Centres) position = (coordinate + 1.0) / 2.0 * last;
  if (units == GridUnits::Edges) position = ((coordinate + 1.0) * (last + 1) - 1.0) / 2.0;
  const bool cubic = interpolation == Interpolation::Cubic;
  if (padding != GridPadding::Zeros && interpolation == Interpolation::Linear) position = padded(position);

  std::vector<GridTap> taps;
  const auto add = [&](Value at, Value weight) {
    const Value held = padded(at);
    const Value inside = padding == GridPadding::Zeros ? b.compare(CompareKind::Equal, held, at) : Value();
    taps.push_back({b.cast(held, DType::Int64), weight, inside});
  };
  if (interpolation == Interpolation::Nearest) {
    add(b.unary(UnaryKind::RoundEven, position), position * 0.0 + 1.0);
    return taps;
  }
  const Value below = b.unary(UnaryKind::Floor, position);
  for (int offset = cubic ? -1 : 0; offset <= (cubic ? 2 : 1); ++offset) {
    const Value at = below + static_cast<double>(offset);
    const Value distance = b.unary(UnaryKind::Abs, position - at);
    add(at, cubic ? cubicWeights(b, distance) : 1.0 - distance);
  }
  return taps;
}

// Every pairing of a tap so far with a tap along one more axis.
std::vector<GridTap> crossed(Builder& b, const std::vector<GridTap>& outer, const std::vector<GridTap>& inner,
                             int64_t innerSize) {
  if (outer.empty()) return inner;
  std::vector<GridTap> taps;
  for (const GridTap& first : outer) {
    for (const GridTap& second : inner) {
      taps.push_back({first.index * static_cast<double>(innerSize) + second.index,
                      first.weight * second.weight,
                      first.inside ? b.binary(BinaryKind::And, first.inside, second.inside) : Value()});
    }
  }
  return taps;
}

// The two pixels around a position on one axis. `low` is negative for a position that reads nothing.
struct Neighbours {
  int64_t low = -1;
  int64_t high = -1;
  float fraction = 0;
};

Neighbours neighboursAt(float position, int64_t size) {
  const auto low = std::min(static_cast<int64_t>(position), size - 1);
  return {low, std::min(low + 1, size - 1), low == size - 1 ? 0 : position - static_cast<float>(low)};
}

// Boxes over a batch of images, and a table of the pixels that are read from them.
class BoxSampler {
 public:
  BoxSampler(Builder& b, Value x, Value boxes, Value images)
      : b_(b), corners_(b.numbers(boxes)), images_(b.ints(images)), shape_(toInts(x.shape())) {
    if (corners_.size() != 4 * images_.size()) {
      malformed("the boxes {} do not fit {} image indices", toString(boxes.shape()), images_.size());
    }
    for (const int64_t image : images_) {
      if (image < 0 || image >= shape_[0]) malformed("a box is in image {} of {}", image, shape_[0]);
    }
    if (!images_.empty() && (height() == 0 || width() == 0)) malformed("the images are empty");
    pixels_ = b.reshape(x, {shape_[0] * height() * width(), shape_[3]});
  }

  int64_t count() const { return std::ssize(images_); }
  int64_t height() const { return shape_[1]; }
  int64_t width() const { return shape_[2]; }
  float corner(int64_t box, int index) const { return static_cast<float>(corners_[box * 4 + index]); }

  // Appends the four corners of one sample.
  void add(int64_t box, const Neighbours& y, const Neighbours& x, float scale) {
    const bool reads = y.low >= 0 && x.low >= 0;
    for (const bool lower : {false, true}) {
      for (const bool right : {false, true}) {
        const int64_t row = images_[box] * height() + (lower ? y.high : y.low);
        const float weight = (lower ? y.fraction : 1 - y.fraction) * (right ? x.fraction : 1 - x.fraction);
        positions_.push_back(reads && weight != 0 ? row * width() + (right ? x.high : x.low) : -1);
        weights_.push_back(weight * scale);
      }
    }
  }

  // Splits the table into `rows` weighted sums, [rows, channels], and empties it.
  Value takeSums(int64_t rows) {
    const Ints shape = {rows, std::ssize(positions_) / rows};
    const Value positions = b_.constant(Tensor::fromInts(DType::Int64, shape, positions_));
    const Value weights = b_.constant(Tensor::fromDoubles(pixels_.dtype(), shape, weights_));
    positions_.clear();
    weights_.clear();
    return b_.resample(pixels_, 0, positions, weights);
  }

 private:
  Builder& b_;
  std::vector<double> corners_;
  Ints images_;
  Ints shape_;
  Value pixels_;
  Ints positions_;
  std::vector<double> weights_;
};

// The result's shape: [boxes, height, width, channels].
Dims cropShape(Value x, Value boxes, Dim height, Dim width) {
  if (x.rank() != 4) malformed("images need 4 axes, but have the shape {}", toString(x.shape()));
  for (const Dim size : {height, width}) {
    if (size.isInteger() && size.value() < 1)
      malformed("a crop's size must be positive, not {}", size.value());
  }
  return {boxes.dim(0), height, width, x.dim(3)};
}

// The samples of all bins along one axis of a box, bin by bin.
std::vector<Neighbours> binSamples(float from, float to, int64_t bins, int64_t size,
                                   const RoiAlignOptions& options) {
  const float offset = options.halfPixel ? 0.5F : 0;
  const float start = from * options.spatialScale - offset;
  const float extent = to * options.spatialScale - offset - start;
  const float binSize = (options.halfPixel ? extent : std::max(extent, 1.0F)) / static_cast<float>(bins);
  const float perBin =
      options.samplingRatio > 0 ? static_cast<float>(options.samplingRatio) : std::ceil(binSize);
  if (!(perBin >= 1)) return std::vector<Neighbours>(bins);
  requireTableFits(4 * perBin * static_cast<double>(bins));
  std::vector<Neighbours> samples;
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int i = 0; i < static_cast<int>(perBin); ++i) {
      const float at =
          start + static_cast<float>(bin) * binSize + (static_cast<float>(i) + 0.5F) * binSize / perBin;
      const bool inside = at >= -1 && at <= static_cast<float>(size);
      samples.push_back(inside ? neighboursAt(std::max(at, 0.0F), size) : Neighbours());
    }
  }
  return samples;
}

// [bins, channels]
Value alignBox(Builder& b, BoxSampler& sampler, int64_t box, const RoiAlignOptions& options) {
  const auto ys =
      binSamples(sampler.corner(box, 1), sampler.corner(box, 3), options.height, sampler.height(), options);
  const auto xs =
      binSamples(sampler.corner(box, 0), sampler.corner(box, 2), options.width, sampler.width(), options);
  requireTableFits(4 * static_cast<double>(ys.size()) * static_cast<double>(xs.size()));
  const int64_t down = std::ssize(ys) / options.height;
  const int64_t across = std::ssize(xs) / options.width;
  const int64_t bins = options.height * options.width;
  const float scale = options.maximum ? 1 : 1 / static_cast<float>(down * across);
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int64_t i = 0; i < down * across; ++i) {
      sampler.add(box, ys[bin / options.width * down + i / across],
                  xs[bin % options.width * across + i % across], scale);
    }
  }
  if (!options.maximum) return sampler.takeSums(bins);
  const int64_t corners = down * across * 4;
  const Value weighted = sampler.takeSums(bins * corners);
  return b.reduce(ReduceKind::Max, b.reshape(weighted, {bins, corners, weighted.dim(1)}), {1}, false);
}

std::vector<Neighbours> cropSamples(float from, float to, int64_t count, int64_t size, bool nearest) {
  const auto last = static_cast<float>(size - 1);
  const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
  std::vector<Neighbours> samples(count);
  for (int64_t i = 0; i < count; ++i) {
    const float at = count > 1 ? from * last + static_cast<float>(i) * step : 0.5F * (from + to) * last;
    if (at >= 0 && at <= last) samples[i] = neighboursAt(nearest ? std::round(at) : at, size);
  }
  return samples;
}

}  // namespace

Value gridSample(Builder& b, Value x, Value grid, Interpolation interpolation, GridPadding padding,
                 GridUnits units) {
  const int axes = x.rank() - 2;
  if (axes < 1 || grid.rank() != x.rank() || grid.dim(-1).differsFrom(axes)) {
    malformed("the grid {} does not fit the images {}", toString(grid.shape()), toString(x.shape()));
  }
  if (axes > 3) unsupported("sampling along {} axes is not implemented", axes);
  Dims shape = grid.shape();
  shape.back() = x.dim(-1);
  const Dim pixelCount = product(x.shape(), 1, axes + 1);
  if (!pixelCount.isInteger()) return b.unknown({x.dtype(), shape});

  const DType real = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Value pixels = b.cast(b.reshape(x, {x.dim(0), pixelCount, x.dim(-1)}), real);
  const Value points = b.cast(b.reshape(grid, {grid.dim(0), product(shape, 1, axes + 1), axes}), real);
  std::vector<GridTap> taps;
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = x.dim(axis + 1).value();
    const Value coordinate = b.pick(points, 2, axes - 1 - axis);
    taps = crossed(b, taps, axisTaps(b, coordinate, size, interpolation, padding, units), size);
  }
  Value sum;
  for (const GridTap& tap : taps) {
    Value read = b.gather(pixels, tap.index, 1, 1);
    if (tap.inside) read = b.select(b.unsqueeze(tap.inside, {2}), read, b.scalar(real, 0));
    const Value term = read * b.unsqueeze(tap.weight, {2});
    sum = sum ? sum + term : term;
  }
  return b.cast(b.reshape(sum, shape), x.dtype());
}

Value roiAlign(Builder& b, Value x, Value boxes, Value images, const RoiAlignOptions& options) {
  const Dims shape = cropShape(x, boxes, options.height, options.width);
  if (!b.running()) return b.unknown({x.dtype(), shape});
  requireTableFits(4 * static_cast<double>(options.height) * static_cast<double>(options.width));
  BoxSampler sampler(b, x.dtype() == DType::Float64 ? x : b.cast(x, DType::Float32), boxes, images);
  if (sampler.count() == 0) return b.full(x.dtype(), shape, 0);
  Values crops;
  for (int64_t box = 0; box < sampler.count(); ++box) crops.push_back(alignBox(b, sampler, box, options));
  return b.cast(b.reshape(b.concat(crops, 0), shape), x.dtype());
}

Value cropAndResize(Builder& b, Value x, Value boxes, Value images, Dim height, Dim width,
                    Interpolation interpolation, double outsideValue) {
  const Dims shape = cropShape(x, boxes, height, width);
  if (!b.running()) return b.unknown({DType::Float32, shape});
  BoxSampler sampler(b, b.cast(x, DType::Float32), boxes, images);
  if (sampler.count() == 0) return b.full(DType::Float32, shape, 0);
  const int64_t rows = product(shape, 0, 3).value();
  requireTableFits(4 * static_cast<double>(rows));
  const bool nearest = interpolation == Interpolation::Nearest;
  Ints outside;
  for (int64_t box = 0; box < sampler.count(); ++box) {
    const auto ys = cropSamples(sampler.corner(box, 0), sampler.corner(box, 2), height.value(),
                                sampler.height(), nearest);
    const auto xs =
        cropSamples(sampler.corner(box, 1), sampler.corner(box, 3), width.value(), sampler.width(), nearest);
    for (const Neighbours& row : ys) {
      for (const Neighbours& column : xs) {
        sampler.add(box, row, column, 1);
        outside.push_back(row.low < 0 || column.low < 0 ? 1 : 0);
      }
    }
  }
  const Value mask = b.constant(Tensor::fromInts(DType::Bool, {rows, 1}, outside));
  return b.reshape(b.select(mask, b.scalar(DType::Float32, outsideValue), sampler.takeSums(rows)), shape);
}

}  // namespace opscope
