#include <algorithm>
#include <cmath>

#include "formats/lowering/channel_order.h"
#include "formats/lowering/detection.h"
#include "formats/lowering/sampling.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

// Exporters write an empty tensor for an input that is not used.
bool isGiven(const NodeView& node, int input) {
  return node.hasInput(input) && !node.input(input).size().is(0);
}

Interpolation interpolationOf(const NodeView& node) {
  using enum Interpolation;
  return choice<Interpolation>(
      node, "mode",
      {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}, {"bicubic", Cubic}});
}

// Of a size that float arithmetic gave.
Dim wholeSize(float size) {
  if (!(size >= 0 && size < 1e18F)) malformed("a scale gives the size {}", size);
  return static_cast<int64_t>(size);
}

ResizeAxis scaledAxis(Value x, int64_t axis, double factor) {
  const auto scale = static_cast<float>(factor);
  const Dim size = x.dim(axis);
  if (scale == std::floor(scale)) return {axis, size * wholeSize(scale), scale};
  return {axis, size.isInteger() ? wholeSize(static_cast<float>(size.value()) * scale) : Dim::unknown(),
          scale};
}

// An interpolated integer is rounded to the nearest.
Value inTypeOf(Value x, Value resized) {
  if (resized.dtype() == x.dtype()) return resized;
  Builder& b = x.builder();
  return b.cast(
      b.clamp(b.unary(UnaryKind::RoundEven, resized), lowestValue(x.dtype()), highestValue(x.dtype())),
      x.dtype());
}

// Upsample, and Resize before set 11.
Value upsample(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  std::vector<double> scales;
  if (node.has("height_scale")) {
    scales = {1, 1, node.number("height_scale"), node.number("width_scale")};
  } else {
    scales = node.has("scales") ? node.numbers("scales") : b.numbers(node.input(1));
  }
  if (std::ssize(scales) != x.rank()) malformed("there are {} scales for {} axes", scales.size(), x.rank());
  Value y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const NearestRounding rounding = scales[axis] < 1 ? NearestRounding::Ceil : NearestRounding::Floor;
    y = resize(b, y, {scaledAxis(x, axis, scales[axis])},
               {.interpolation = interpolationOf(node), .rounding = rounding});
  }
  return inTypeOf(x, y);
}

ResizeOptions resizeOptions(const NodeView& node) {
  using enum ResizeCoordinates;
  using enum NearestRounding;
  return {interpolationOf(node),
          choice<ResizeCoordinates>(node, "coordinate_transformation_mode",
                                    {{"half_pixel", HalfPixel},
                                     {"half_pixel_symmetric", HalfPixelSymmetric},
                                     {"pytorch_half_pixel", HalfPixelOrZero},
                                     {"align_corners", AlignCorners},
                                     {"asymmetric", Asymmetric},
                                     {"tf_half_pixel_for_nn", HalfPixelUnshifted},
                                     {"tf_crop_and_resize", Crop}}),
          choice<NearestRounding>(node, "nearest_mode",
                                  {{"round_prefer_floor", HalfDown},
                                   {"round_prefer_ceil", HalfUp},
                                   {"floor", Floor},
                                   {"ceil", Ceil}}),
          static_cast<float>(node.number("cubic_coeff_a")),
          node.flag("exclude_outside"),
          node.flag("antialias", false),
          node.number("extrapolation_value")};
}

std::vector<ResizeAxis> axesByScales(Builder& b, const NodeView& node, const Ints& axes,
                                     ResizeCoordinates coordinates) {
  const Value x = node.input(0);
  const std::optional<Tensor> scales = b.tryEvaluate(node.input(2));
  std::vector<ResizeAxis> result;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    result.push_back(scales ? scaledAxis(x, axes[i], scales->at(i)) : ResizeAxis{axes[i]});
    const Dim size = result.back().size;
    if (coordinates != ResizeCoordinates::AlignCorners || !size.isInteger() || size.is(0)) continue;
    if (const double exact = static_cast<double>(x.dim(axes[i]).value()) * scales->at(i);
        std::abs(exact - static_cast<double>(size.value())) > 1e-6 * exact) {
      unsupported(
          "ONNX's reference and ONNX Runtime align corners differently when a scale gives a size of {:.6g}",
          exact);
    }
  }
  return result;
}

std::vector<ResizeAxis> axesBySizes(Builder& b, const NodeView& node, const Ints& axes) {
  const Dims sizes = b.dims(node.input(3));
  std::vector<ResizeAxis> result;
  for (size_t i = 0; i < axes.size(); ++i) result.push_back({axes[i], sizes[i]});
  if (node.text("keep_aspect_ratio_policy", "stretch") == "stretch") return result;

  const bool smaller =
      choice<bool>(node, "keep_aspect_ratio_policy", {{"not_larger", true}, {"not_smaller", false}});
  const auto before = [&](const ResizeAxis& axis) {
    return static_cast<float>(node.input(0).dim(axis.axis).value());
  };
  float scale = smaller ? INFINITY : 0;
  for (const ResizeAxis& axis : result) {
    const float own = static_cast<float>(axis.size.value()) / before(axis);
    scale = smaller ? std::min(scale, own) : std::max(scale, own);
  }
  for (ResizeAxis& axis : result) axis = {axis.axis, wholeSize(std::round(scale * before(axis))), scale};
  return result;
}

Value resizeOp(Builder& b, const NodeView& node) {
  if (node.version() < 11) return upsample(b, node);
  const Value x = node.input(0);
  const ResizeOptions options = resizeOptions(node);
  const Ints named = node.ints("axes", axisRange(0, x.rank()));
  const auto requireEntries = [&](int input, int64_t perAxis) {
    if (node.input(input).size().value() != perAxis * std::ssize(named)) {
      malformed("input {} has the shape {}, which does not fit {} axes", input,
                toString(node.input(input).shape()), named.size());
    }
  };
  requireEntries(isGiven(node, 3) ? 3 : 2, 1);
  std::vector<ResizeAxis> axes =
      isGiven(node, 3) ? axesBySizes(b, node, named) : axesByScales(b, node, named, options.coordinates);
  if (options.coordinates == ResizeCoordinates::Crop) {
    requireEntries(1, 2);
    const std::vector<double> region = b.numbers(node.input(1));
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].cropStart = static_cast<float>(region[i]);
      axes[i].cropEnd = static_cast<float>(region[axes.size() + i]);
    }
  }
  return inTypeOf(x, resize(b, x, axes, options));
}

Value gridSampleOp(Builder& b, const NodeView& node) {
  using enum GridPadding;
  const auto padding = choice<GridPadding>(
      node, "padding_mode", {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}});
  return fromChannelsLast(gridSample(b, toChannelsLast(node.input(0)), node.input(1), interpolationOf(node),
                                     padding,
                                     node.flag("align_corners") ? GridUnits::Centres : GridUnits::Edges));
}

Value affineGrid(Builder& b, const NodeView& node) {
  const Value matrices = node.input(0);
  const Dims size = b.dims(node.input(1));
  if (size.size() != 4 && size.size() != 5) malformed("the size {} needs 4 or 5 entries", toString(size));
  const Dims spatial(size.begin() + 2, size.end());
  const DType dtype = matrices.dtype();
  Values coordinates;  // The last spatial axis first, then a 1 for the shift.
  for (int64_t axis = std::ssize(spatial) - 1; axis >= 0; --axis) {
    const Value count = b.fromDim(spatial[axis], dtype);
    const Value twice = b.iota(dtype, spatial[axis]) * 2.0;
    const Value steps = node.flag("align_corners") ? twice / b.binary(BinaryKind::Max, count - 1.0, 1.0)
                                                   : (twice + 1.0) / count;
    coordinates.push_back(
        b.broadcast(b.unsqueeze(steps - 1.0, axisRange(1, std::ssize(spatial) - axis)), spatial));
  }
  coordinates.push_back(b.full(dtype, spatial, 1));
  const Value points = b.reshape(b.stack(coordinates, -1), {product(spatial), std::ssize(coordinates)});
  Dims shape = spatial;
  shape.insert(shape.begin(), size[0]);
  shape.emplace_back(std::ssize(spatial));
  return b.reshape(b.matMul(points, matrices, false, true), shape);
}

Value roiAlignOp(Builder& b, const NodeView& node) {
  const RoiAlignOptions options{
      node.integer("output_height"),
      node.integer("output_width"),
      node.integer("sampling_ratio"),
      static_cast<float>(node.number("spatial_scale")),
      node.version() >= 16 && choice<bool>(node, "coordinate_transformation_mode",
                                           {{"half_pixel", true}, {"output_half_pixel", false}}),
      choice<bool>(node, "mode", {{"avg", false}, {"max", true}})};
  return fromChannelsLast(roiAlign(b, toChannelsLast(node.input(0)), node.input(1), node.input(2), options));
}

Value nonMaxSuppression(Builder& b, const NodeView& node) {
  const auto given = [&](int index) { return isGiven(node, index) ? node.input(index) : Value(); };
  return suppressByClass(b, node.input(0), node.input(1), node.flag("center_point_box"), given(2), given(3),
                         given(4));
}

// These three were experimental in the first operator sets, and old model zoos still hold them.

Value imageScaler(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const std::vector<double> bias = node.numbers("bias");
  return x * node.number("scale") +
         alongAxis(b.constant(Tensor::fromDoubles(x.dtype(), {std::ssize(bias)}, bias)), x, 1);
}

Value crop(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Ints border = node.ints("border");  // Left, top, right, bottom.
  const Ints size = node.ints("scale", {});
  if (border.size() != 4 || (!size.empty() && size.size() != 2))
    malformed("border needs 4 entries, and scale 2");
  const Dim height = size.empty() ? x.dim(2) - border[1] - border[3] : size[0];
  const Dim width = size.empty() ? x.dim(3) - border[0] - border[2] : size[1];
  return b.narrow(b.narrow(x, 2, border[1], height), 3, border[0], width);
}

Value scale(Builder&, const NodeView& node) { return node.input(0) * node.number("scale"); }

}  // namespace

void addImageOps(const Rules& rules) {
  rules.add("Resize", resizeOp);
  rules.add("Upsample", upsample);
  rules.add("GridSample", gridSampleOp);
  rules.contrib().add("GridSample", gridSampleOp);
  rules.add("AffineGrid", affineGrid);
  rules.add("RoiAlign", roiAlignOp);
  rules.add("NonMaxSuppression", nonMaxSuppression);
  rules.add("ImageScaler", imageScaler);
  rules.add("Crop", crop);
  rules.add("Scale", scale);
}

}  // namespace opscope::onnx
