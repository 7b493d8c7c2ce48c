#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/media/detection.h"
#include "formats/lowering/media/sampling.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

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
    const bool aligns = node.flag("align_corners");
    if (aligns && spatial[axis].is(1))
      node.note("as in ONNX Runtime, an axis of one pixel is sampled at its end, where ONNX takes its start");
    const Value steps = !aligns               ? (twice + 1.0) / count
                        : spatial[axis].is(1) ? twice + 2.0
                                              : twice / (count - 1.0);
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

void addImageOps(RuleTable& rules) {
  rules.add("GridSample", gridSampleOp);
  rules.add(contribDomain, "GridSample", gridSampleOp);
  rules.add("AffineGrid", affineGrid);
  rules.add("RoiAlign", roiAlignOp);
  rules.add("NonMaxSuppression", nonMaxSuppression);
  rules.add("ImageScaler", imageScaler);
  rules.add("Crop", crop);
  rules.add("Scale", scale);
}

}  // namespace opscope::onnx
