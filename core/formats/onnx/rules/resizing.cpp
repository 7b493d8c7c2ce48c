#include <algorithm>
#include <cmath>

#include "formats/lowering/media/resize.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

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

Value inTypeOf(const NodeView& node, Value resized, const ResizeOptions& options) {
  const DType dtype = node.input(0).dtype();
  if (resized.dtype() == dtype) return resized;
  Builder& b = resized.builder();
  Value whole = b.unary(UnaryKind::RoundEven, resized);
  if (options.interpolation == Interpolation::Linear && !options.antialias) {
    node.note("interpolated integers are cut toward zero, as in ONNX Runtime, whose own can be one step off");
    // A whole number must not lose a step to float32's rounding.
    const Value isWhole = b.compare(CompareKind::Less, b.unary(UnaryKind::Abs, resized - whole), 1e-4);
    whole = b.select(isWhole, whole, b.unary(UnaryKind::Trunc, resized));
  } else {
    node.note("interpolated integers are rounded to the nearest; ONNX Runtime's can differ");
  }
  return b.cast(b.clamp(whole, lowestValue(dtype), highestValue(dtype)), dtype);
}

// ONNX Runtime has a kernel of its own for antialias, which it also uses for cubic, channels-last images.
bool usesFilterKernel(const NodeView& node, const std::vector<ResizeAxis>& axes,
                      const ResizeOptions& options) {
  const Value x = node.input(0);
  const auto scalesSecondAxis = [&](const ResizeAxis& axis) {
    return x.axis(axis.axis) == 1 && (axis.scale.value_or(1) != 1 || axis.size.differsFrom(x.dim(1)));
  };
  return options.antialias || (options.interpolation == Interpolation::Cubic && x.rank() == 4 &&
                               std::ranges::any_of(axes, scalesSecondAxis));
}

// Drops the axes that ONNX Runtime copies: those whose scale is 1, and in some kernels all that keep their
// size.
void dropCopiedAxes(const NodeView& node, std::vector<ResizeAxis>& axes, const ResizeOptions& options) {
  const auto keepsSize = [&](const ResizeAxis& axis) {
    return axis.size.sameAs(node.input(0).dim(axis.axis));
  };
  const bool anyScale = usesFilterKernel(node, axes, options) || std::ranges::all_of(axes, keepsSize);
  std::erase_if(axes, [&](const ResizeAxis& axis) {
    const bool scales = axis.scale.value_or(1) != 1;
    if (!keepsSize(axis) || (scales && !anyScale)) return false;
    if (scales || axis.cropStart != 0 || axis.cropEnd != 1)
      node.note("as in ONNX Runtime, an axis that keeps its size is copied, whatever its scale or region");
    return true;
  });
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
  std::vector<ResizeAxis> axes;
  axes.reserve(scales.size());
  for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(scaledAxis(x, axis, scales[axis]));
  ResizeOptions options{.interpolation = interpolationOf(node)};
  dropCopiedAxes(node, axes, options);
  Value y = x;
  for (const ResizeAxis& axis : axes) {
    options.rounding = scales[axis.axis] < 1 ? NearestRounding::Ceil : NearestRounding::Floor;
    y = resize(b, y, {axis}, options);
  }
  return inTypeOf(node, y, options);
}

ResizeOptions resizeOptions(const NodeView& node) {
  constexpr float runtimeTieMargin = 1e-6F;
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
          node.number("extrapolation_value"),
          runtimeTieMargin};
}

std::vector<ResizeAxis> axesByScales(Builder& b, const NodeView& node, const Ints& axes) {
  const std::optional<Tensor> scales = b.tryEvaluate(node.input(2));
  std::vector<ResizeAxis> result;
  result.reserve(axes.size());
  for (int64_t i = 0; i < std::ssize(axes); ++i)
    result.push_back(scales ? scaledAxis(node.input(0), axes[i], scales->at(i)) : ResizeAxis{axes[i]});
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
  // Sizes win over scales, the policy is for sizes, and the region for cropping.
  node.ignoreInputs({1, 2});
  node.ignore({"keep_aspect_ratio_policy"});
  requireEntries(isGiven(node, 3) ? 3 : 2, 1);
  std::vector<ResizeAxis> axes =
      isGiven(node, 3) ? axesBySizes(b, node, named) : axesByScales(b, node, named);
  if (options.coordinates == ResizeCoordinates::Crop) {
    requireEntries(1, 2);
    if (usesFilterKernel(node, axes, options))
      node.note(
          "ONNX Runtime's result can differ when it crops with antialias, or a cubic, channels-last image");
    const std::vector<double> region = b.numbers(node.input(1));
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].cropStart = static_cast<float>(region[i]);
      axes[i].cropEnd = static_cast<float>(region[axes.size() + i]);
    }
  }
  dropCopiedAxes(node, axes, options);
  return axes.empty() ? x : inTypeOf(node, resize(b, x, axes, options), options);
}

}  // namespace

Interpolation interpolationOf(const NodeView& node) {
  using enum Interpolation;
  return choice<Interpolation>(
      node, "mode",
      {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}, {"bicubic", Cubic}});
}

void addResizing(RuleTable& rules) {
  rules.add("Resize", resizeOp);
  rules.add("Upsample", upsample);
}

}  // namespace opscope::onnx
