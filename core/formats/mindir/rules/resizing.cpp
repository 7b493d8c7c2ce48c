#include "base/text.h"
#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/media/sampling.h"
#include "formats/mindir/rules/rules.h"

namespace opscope::mindir {
namespace {

Value resizeTo(const Operator& op, const ResizeOptions& options) {
  const Value x = op.node.input(0);
  std::vector<ResizeAxis> axes;
  for (const Dim size : op.sizes("size")) axes.push_back({std::ssize(axes) + 2, size});
  if (std::ssize(axes) + 2 != x.rank()) malformed("it has {} sizes for {} axes", axes.size(), x.rank());
  return resize(op.b, x, axes, options);
}

Value resizeImages(const Operator& op) {
  const ChannelOrder layout = layoutOf(op);
  const Interpolation interpolation = op.name().starts_with("ResizeNearest")    ? Interpolation::Nearest
                                      : op.name().starts_with("ResizeBilinear") ? Interpolation::Linear
                                                                                : Interpolation::Cubic;
  const Dims size = op.sizes("size");
  if (size.size() != 2) malformed("its size has {} elements", size.size());
  return fromChannelsLast(
      resizeImage(op.b, toChannelsLast(op.node.input(0), layout), size[0], size[1], interpolation,
                  op.flag("align_corners"), op.node.flag("half_pixel_centers", false)),
      layout);
}

Value resizeLine(const Operator& op) {
  const std::string mode = op.node.text("coordinate_transformation_mode");
  if (mode != "half_pixel" && mode != "align_corners")
    unsupported("its mode {} is not known", inQuotes(mode));
  return resizeTo(op, {Interpolation::Linear, mode == "half_pixel" ? ResizeCoordinates::HalfPixel
                                                                   : ResizeCoordinates::AlignCorners});
}

Value sampleGrid(const Operator& op) {
  const std::string method = op.node.text("interpolation_mode"), padding = op.node.text("padding_mode");
  if ((method != "bilinear" && method != "nearest") ||
      (padding != "zeros" && padding != "border" && padding != "reflection"))
    unsupported("its modes {} and {} are not implemented", inQuotes(method), inQuotes(padding));
  return fromChannelsLast(gridSample(op.b, toChannelsLast(op.node.input(0)), op.node.input(1),
                                     method == "nearest" ? Interpolation::Nearest : Interpolation::Linear,
                                     padding == "zeros"    ? GridPadding::Zeros
                                     : padding == "border" ? GridPadding::Border
                                                           : GridPadding::Reflection,
                                     op.flag("align_corners") ? GridUnits::Centres : GridUnits::Edges));
}

}  // namespace

void addResizeRules(RuleTable& rules) {
  add(rules,
      {"ResizeNearestNeighbor", "ResizeNearestNeighborV2", "ResizeBilinear", "ResizeBilinearV2",
       "ResizeBicubic"},
      resizeImages);
  add(rules, "ResizeLinear1D", resizeLine);
  add(rules, "GridSampler2D", sampleGrid);
}

}  // namespace opscope::mindir
