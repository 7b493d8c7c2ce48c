#include <cmath>

#include "formats/lowering/media/sampling.h"
#include "formats/pt2/rules/images.h"
#include "formats/pt2/rules/rules.h"

// Resizing, reading images at computed positions, and torchvision's ops on boxes.
namespace opscope::pt2 {
namespace {

bool hasWord(const Operator& op, std::string_view word) {
  return op.name().find(word) != std::string_view::npos;
}

// A factor that is given decides the positions too, even where it does not give a whole size.
struct NewSize {
  Dim size;
  std::optional<double> factor;
};

NewSize newSizeOf(const Operator& op, size_t axis, size_t axes, Dim size) {
  if (op.has("scale_factors")) {
    const std::vector<double> factors = op.node.numbers("scale_factors");
    if (factors.size() != axes) malformed("it has {} factors for {} axes", factors.size(), axes);
    const double factor = factors[axis];
    const double scaled = std::floor(static_cast<double>(size.value()) * factor);
    if (!(scaled >= 0 && scaled < 0x1p62)) malformed("it scales by {}", factor);
    return {static_cast<int64_t>(scaled), factor};
  }
  const Dims sizes = op.sizes("output_size");
  if (sizes.size() != axes) malformed("it has {} sizes for {} axes", sizes.size(), axes);
  const std::string name = axes == 1 ? "scales" : std::string("scales_") + "dhw"[3 - axes + axis];
  return {sizes[axis], op.has(name) && op.number(name) > 0 ? std::optional(op.number(name)) : std::nullopt};
}

// PyTorch multiplies by the step in float32, and a neighbour can hang on the last bit.
Value nearestAlong(const Operator& op, Value x, int axis, const NewSize& wanted) {
  Builder& b = op.b;
  const auto in = static_cast<float>(x.dim(axis).value());
  const float step =
      wanted.factor ? static_cast<float>(1 / *wanted.factor) : in / static_cast<float>(wanted.size.value());
  const Value centres = b.iota(DType::Float32, wanted.size) + (hasWord(op, "exact") ? 0.5 : 0);
  return b.gather(x, b.cast(b.clamp(centres * step, 0, in - 1), DType::Int64), axis);
}

// A factor such as 2.1 can give twice the size. PyTorch's kernel for small images then repeats each element,
// where its other kernels follow the factor.
void settleWholeRatios(const Operator& op, Value x, std::vector<NewSize>& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim size = x.dim(static_cast<int>(i) + 1);
    const double ratio = sizes[i].size.sameAs(size) ? 1 : sizes[i].size.sameAs(size * 2) ? 2 : 0;
    if (ratio == 0 || sizes[i].factor.value_or(ratio) == ratio) continue;
    op.node.note("with this factor, PyTorch's result depends on the device and on the layout in memory");
    if (sizes.size() == 2 && (sizes[0].size + sizes[1].size).value() <= 128) sizes[i].factor = ratio;
  }
}

Value upsample(const Operator& op) {
  const size_t axes = spatialAxesOf(op);
  const bool isNearest = hasWord(op, "nearest");
  const bool smooths = op.name().ends_with("_aa");
  const bool alignsCorners = !isNearest && op.flag("align_corners");
  if (smooths && alignsCorners) unsupported("antialiasing with aligned corners is not implemented");
  if (!isNearest && !isFloat(op.resultType())) unsupported("interpolating integers is not implemented");
  const bool isCubic = hasWord(op, "cubic");
  Value y = toChannelsLast(op.self());
  std::vector<NewSize> sizes(axes);
  for (size_t i = 0; i < axes; ++i) sizes[i] = newSizeOf(op, i, axes, y.dim(static_cast<int>(i) + 1));
  if (isNearest && !hasWord(op, "exact")) settleWholeRatios(op, y, sizes);
  std::vector<ResizeAxis> resized;
  for (size_t i = 0; i < axes; ++i) {
    const int axis = static_cast<int>(i) + 1;
    const NewSize& wanted = sizes[i];
    if (isNearest) y = nearestAlong(op, y, axis, wanted);
    const bool usesFactor = wanted.factor && !alignsCorners && (isCubic || !wanted.size.sameAs(y.dim(axis)));
    resized.push_back({axis, wanted.size, usesFactor ? std::optional<float>(*wanted.factor) : std::nullopt});
  }
  if (isNearest) return fromChannelsLast(y);
  return fromChannelsLast(
      resize(op.b, y, resized,
             {.interpolation = isCubic ? Interpolation::Cubic : Interpolation::Linear,
              .coordinates = alignsCorners ? ResizeCoordinates::AlignCorners : ResizeCoordinates::HalfPixel,
              .cubicCoefficient = smooths ? -0.5F : -0.75F,
              .excludeOutside = smooths,
              .antialias = smooths}));
}

Value sampleGrid(const Operator& op) {
  static constexpr std::array interpolations = {Interpolation::Linear, Interpolation::Nearest,
                                                Interpolation::Cubic};
  static constexpr std::array paddings = {GridPadding::Zeros, GridPadding::Border, GridPadding::Reflection};
  const auto interpolation = static_cast<size_t>(op.integer("interpolation_mode"));
  const auto padding = static_cast<size_t>(op.integer("padding_mode"));
  if (interpolation >= interpolations.size() || padding >= paddings.size())
    malformed("it has an unknown mode");
  return fromChannelsLast(gridSample(op.b, toChannelsLast(op.asResult(op.self())),
                                     op.operand("grid", op.resultType()), interpolations[interpolation],
                                     paddings[padding],
                                     op.flag("align_corners") ? GridUnits::Centres : GridUnits::Edges));
}

Value alignRegions(const Operator& op) {
  Builder& b = op.b;
  const Value regions = op.tensor("rois");  // Each row is an image and its box.
  const RoiAlignOptions options{.height = op.integer("pooled_height"),
                                .width = op.integer("pooled_width"),
                                .samplingRatio = std::max<int64_t>(op.integer("sampling_ratio"), 0),
                                .spatialScale = static_cast<float>(op.number("spatial_scale")),
                                .halfPixel = op.flag("aligned")};
  return fromChannelsLast(roiAlign(b, toChannelsLast(op.self()), b.narrow(regions, 1, 1, 4),
                                   b.cast(b.pick(regions, 1, 0), DType::Int64), options));
}

Value suppress(const Operator& op) {
  const auto threshold = static_cast<float>(op.number("iou_threshold"));
  return op.b.nonMaxSuppression(op.tensor("dets"), op.tensor("scores"), INT64_MAX, threshold, -INFINITY)[0];
}

}  // namespace

void addResampling(const AtenRules& rules) {
  rules.add(
      {"upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d", "_upsample_nearest_exact1d",
       "_upsample_nearest_exact2d", "_upsample_nearest_exact3d", "upsample_linear1d", "upsample_bilinear2d",
       "upsample_trilinear3d", "upsample_bicubic2d", "_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"},
      upsample);
  rules.add({"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"}, sampleGrid);
  rules.in("torchvision").add("roi_align", alignRegions);
  rules.in("torchvision").add("nms", suppress);
}

}  // namespace opscope::pt2
