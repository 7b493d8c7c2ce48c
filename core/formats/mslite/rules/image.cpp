#include <cmath>

#include "base/text.h"
#include "formats/lowering/media/detection.h"
#include "formats/lowering/media/sampling.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

namespace opscope::mslite {
namespace {

Interpolation interpolationOf(const NodeView& node) {
  const std::string method = node.text("method");
  if (method == "LINEAR") return Interpolation::Linear;
  if (method == "NEAREST") return Interpolation::Nearest;
  if (method == "CUBIC") return Interpolation::Cubic;
  unsupported("its method {} is not known", inQuotes(method));
}

// A second input holds the height and width, all four sizes, factors for the axes, or Caffe's zoom factor.
Dims resizedSize(Builder& b, const NodeView& node) {
  if (!node.hasInput(1)) {
    return {node.integer(spelled(node, "new_height", "newHeight")),
            node.integer(spelled(node, "new_width", "newWidth"))};
  }
  node.ignore({"new_height", "new_width", "newHeight", "newWidth"});
  const Value x = node.input(0);
  const int64_t count = node.input(1).size().value();
  if (count != 1 && count != 2 && count != 4) malformed("its size has {} elements", count);
  const size_t first = count == 4 ? 1 : 0;
  if (isFloat(node.input(1).dtype()) && count > 1) {
    const std::vector<double> factors = b.numbers(node.input(1));
    const auto scaled = [&](int axis) {
      const float size =
          static_cast<float>(factors[first + axis - 1]) * static_cast<float>(x.dim(axis).value());
      if (!(size >= 1 && size < 2e9F)) malformed("its factors give the size {}", size);
      return Dim(std::lround(size));
    };
    return {scaled(1), scaled(2)};
  }
  const Dims sizes = dimsInput(node, 1);
  if (count == 1) return {(x.dim(1) - 1) * sizes[0] + 1, (x.dim(2) - 1) * sizes[0] + 1};
  return {sizes[first], sizes[first + 1]};
}

// NORMAL is TensorFlow's way.
NearestRounding roundingOf(const NodeView& node, ResizeCoordinates coordinates) {
  const std::string mode = node.text(spelled(node, "nearest_mode", "nearestMode"));
  if (inOldSet(node) && mode == "NORMAL")
    return coordinates == ResizeCoordinates::AlignCorners ? NearestRounding::HalfUp : NearestRounding::Floor;
  if (mode == "ROUND_HALF_DOWN") return NearestRounding::HalfDown;
  if (mode == "CEIL") return NearestRounding::Ceil;
  const bool down = mode == "FLOOR" || (mode == "NORMAL" && coordinates == ResizeCoordinates::Asymmetric);
  return down ? NearestRounding::Floor : NearestRounding::HalfUp;
}

Value lowerResize(Builder& b, const NodeView& node) {
  if (node.flag(spelled(node, "preserve_aspect_ratio", "preserveAspectRatio"))) {
    unsupported("it preserves the aspect ratio");
  }
  const ResizeCoordinates coordinates = resizeCoordinates(node);
  const ResizeOptions options{
      .interpolation = interpolationOf(node),
      .coordinates = coordinates,
      .rounding = roundingOf(node, coordinates),
      .cubicCoefficient = static_cast<float>(node.number(spelled(node, "cubic_coeff", "cubicCoeff"))),
      .excludeOutside = node.flag(spelled(node, "exclude_outside", "excludeOutside"))};
  if (node.input(0).rank() != 4) malformed("its input has the shape {}", toString(node.input(0).shape()));
  const Dims size = resizedSize(b, node);
  return resize(b, real(node, 0), {{1, size[0]}, {2, size[1]}}, options);
}

Value lowerCropAndResize(Builder& b, const NodeView& node) {
  const Dims size = dimsInput(node, 3);
  if (size.size() != 2) malformed("its size has {} elements", size.size());
  return cropAndResize(b, real(node, 0), real(node, 1), node.input(2), size[0], size[1],
                       interpolationOf(node), node.number("extrapolation_value"));
}

Values lowerDetectionPostProcess(Builder& b, const NodeView& node) {
  const std::vector<double> scales = inOldSet(node)
                                         ? std::vector{node.number("hScale"), node.number("wScale"),
                                                       node.number("xScale"), node.number("yScale")}
                                         : node.numbers("scale");
  if (scales.size() != 4) malformed("it has {} scales, not 4", scales.size());
  const DetectionOptions options{
      .classCount = node.integer(spelled(node, "num_classes", "NumClasses")),
      .maxDetections = node.integer(spelled(node, "max_detections", "MaxDetections")),
      .maxClassesPerDetection =
          node.integer(spelled(node, "max_classes_per_detection", "MaxClassesPerDetection")),
      .detectionsPerClass = node.integer(spelled(node, "detections_per_class", "DetectionsPerClass")),
      .regularSuppression = node.flag(spelled(node, "use_regular_nms", "UseRegularNms")),
      .scoreThreshold =
          static_cast<float>(node.number(spelled(node, "nms_score_threshold", "NmsScoreThreshold"))),
      .iouThreshold = static_cast<float>(node.number(spelled(node, "nms_iou_threshold", "NmsIouThreshold"))),
      .yScale = static_cast<float>(scales[3]),
      .xScale = static_cast<float>(scales[2]),
      .heightScale = static_cast<float>(scales[0]),
      .widthScale = static_cast<float>(scales[1])};
  return detectionPostProcess(b, real(node, 0), real(node, 1), real(node, 2), options);
}

// As in ONNX, but the count limits all classes together. TensorFlow's plain list of boxes gives a plain list.
Value lowerNonMaxSuppression(Builder& b, const NodeView& node) {
  const bool plain = node.input(0).rank() == 2;
  const Value boxes = plain ? b.unsqueeze(real(node, 0), {0}) : real(node, 0);
  const Value scores = plain ? b.unsqueeze(real(node, 1), {0, 1}) : real(node, 1);
  const Value count = optionalReal(node, 2);
  Value rows =
      suppressByClass(b, boxes, scores, node.flag(spelled(node, "center_point_box", "centerPointBox")), count,
                      optionalReal(node, 3), optionalReal(node, 4));
  if (count && b.running()) rows = b.slice(rows, 0, {.stop = b.integer(count)});
  return b.cast(plain ? b.pick(rows, 1, 2) : rows, DType::Int32);
}

}  // namespace

void addImageRules(RuleTable& rules) {
  rules.add("Resize", onReals(lowerResize));
  rules.add("CropAndResize", onReals(lowerCropAndResize));
  rules.add("NonMaxSuppression", onReals(lowerNonMaxSuppression));
  rules.add("DetectionPostProcess", onReals(lowerDetectionPostProcess));
}

}  // namespace opscope::mslite
