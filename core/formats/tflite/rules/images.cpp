#include <cmath>

#include "formats/lowering/arrays/space_depth.h"
#include "formats/lowering/media/detection.h"
#include "formats/lowering/media/resize.h"
#include "formats/tflite/rules/integer_resize.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Resizing, block moves and the selection of boxes.
namespace opscope::tflite {
namespace {

Rule resizeRule(Interpolation interpolation) {
  return [interpolation](Builder& b, const NodeView& node) -> Values {
    const Value x = node.input(0);
    const Dims size = pairOf(b, node.input(1));
    if (interpolation == Interpolation::Linear && isInteger(x.dtype()) && x.rank() == 4 && b.running())
      return {resizeIntegers(node, x, size[0].value(), size[1].value())};
    const Value resized = resizeImage(b, x, size[0], size[1], interpolation, node.flag("align_corners"),
                                      node.flag("half_pixel_centers"));
    return {b.cast(resized, x.dtype())};
  };
}

Values lowerSpaceToBatch(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const auto move = [&](Value y) { return spaceToBatch(y, b.ints(node.input(1)), marginsOf(node.input(2))); };
  if (!isQuantized(node, 0)) return {move(x)};
  // The padding is the zero point.
  const auto zeroPoint = static_cast<double>(outputZeroPoint(node));
  return {b.cast(move(b.cast(x, DType::Int32) - zeroPoint) + zeroPoint, x.dtype())};
}

Values lowerBatchToSpace(Builder& b, const NodeView& node) {
  return {batchToSpace(node.input(0), b.ints(node.input(1)), marginsOf(node.input(2)))};
}

// The results always have room for the most boxes that may be kept.
Values lowerNonMaxSuppression(Builder& b, const NodeView& node) {
  const bool soft = node.op() == "NON_MAX_SUPPRESSION_V5";
  const int64_t room = b.integer(node.input(2));
  if (room < 0) malformed("it cannot keep {} boxes", room);
  Values results;
  const auto setting = [&](int input) { return static_cast<float>(b.number(node.input(input))); };
  if (b.running()) {
    if (soft && setting(5) > 0 && setting(3) < 1) {
      unsupported("soft suppression together with an overlap threshold below 1 is not supported");
    }
    // Here an overlap that equals the threshold is dropped.
    const float overlap = std::nextafter(setting(3), -INFINITY);
    const Values kept =
        b.nonMaxSuppression(node.input(0), node.input(1), room, overlap, setting(4), soft ? setting(5) : 0);
    const Dim count = kept[0].dim(0);
    results = {b.pad(b.cast(kept[0], DType::Int32), {0}, {room - count}), b.pad(kept[1], {0}, {room - count}),
               b.fromDim(count, DType::Int32)};
  } else {
    results = {b.unknown({DType::Int32, Dims{room}}), b.unknown({DType::Float32, Dims{room}}),
               b.unknown({DType::Int32, Dims{}})};
  }
  if (!soft) results.erase(results.begin() + 1);
  return results;
}

Values lowerDetectionPostProcess(Builder& b, const NodeView& node) {
  const auto real = [&](std::string_view name) { return static_cast<float>(node.number(name)); };
  Values results = detectionPostProcess(b, realInput(node, 0), realInput(node, 1), realInput(node, 2),
                                        {.classCount = node.integer("num_classes"),
                                         .maxDetections = node.integer("max_detections"),
                                         .maxClassesPerDetection = node.integer("max_classes_per_detection"),
                                         .detectionsPerClass = node.integer("detections_per_class"),
                                         .regularSuppression = node.flag("use_regular_nms"),
                                         .scoreThreshold = real("nms_score_threshold"),
                                         .iouThreshold = real("nms_iou_threshold"),
                                         .yScale = real("y_scale"),
                                         .xScale = real("x_scale"),
                                         .heightScale = real("h_scale"),
                                         .widthScale = real("w_scale")});
  if (b.running() && !node.flag("use_regular_nms") &&
      b.number(results[3]) < static_cast<double>(node.integer("max_detections")))
    node.note("the rows past the count are zeros, where TFLite leaves whatever its memory held");
  return results;
}

}  // namespace

void addImageRules(RuleTable& rules) {
  rules.add("RESIZE_BILINEAR", resizeRule(Interpolation::Linear));
  rules.add("RESIZE_NEAREST_NEIGHBOR", resizeRule(Interpolation::Nearest));
  rules.add("SPACE_TO_BATCH_ND", lowerSpaceToBatch);
  rules.add("BATCH_TO_SPACE_ND", lowerBatchToSpace);
  rules.add("SPACE_TO_DEPTH", [](Builder&, const NodeView& node) {
    return spaceToDepth(node.input(0), node.integer("block_size"));
  });
  rules.add("DEPTH_TO_SPACE", [](Builder&, const NodeView& node) {
    return depthToSpace(node.input(0), node.integer("block_size"));
  });
  rules.add({"NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"}, lowerNonMaxSuppression);
  rules.add(customDomain, "TFLite_Detection_PostProcess", lowerDetectionPostProcess);
}

}  // namespace opscope::tflite
