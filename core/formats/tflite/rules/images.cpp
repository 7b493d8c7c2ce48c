#include <algorithm>
#include <cmath>

#include "formats/lowering/detection.h"
#include "formats/lowering/resize.h"
#include "formats/lowering/space_depth.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Resizing, block moves and the selection of boxes.
namespace opscope::tflite {
namespace {

// For int8 and int16, positions are worked out in 1024ths of a pixel. Their error grows along the axis.
Value resampleFixed(Builder& b, const NodeView& node, Value x, int axis, int64_t size) {
  constexpr int64_t one = 1024;
  const int64_t last = x.dim(axis).value() - 1;
  if (size < 1 || size > INT32_MAX || last < 0) malformed("it cannot resize {} pixels to {}", last + 1, size);
  const int64_t step = node.flag("align_corners") && size > 1 ? (one * last + (size - 1) / 2) / (size - 1)
                                                              : (one * (last + 1) + size / 2) / size;
  const int64_t start = node.flag("half_pixel_centers") ? step / 2 - one / 2 : 0;
  Ints positions;
  std::vector<double> weights;
  for (int64_t i = 0; i < size; ++i) {
    const int64_t position = std::clamp<int64_t>(start + i * step, 0, last * one);
    const double fraction = static_cast<double>(position % one) / one;
    positions.insert(positions.end(), {position / one, std::min(position / one + 1, last)});
    weights.insert(weights.end(), {1 - fraction, fraction});
  }
  return b.resample(x, axis, b.constant(Tensor::of({size, 2}, positions)),
                    b.constant(Tensor::of({size, 2}, weights)));
}

Rule resizeRule(Interpolation interpolation) {
  return [interpolation](Builder& b, const NodeView& node) -> Values {
    const Value x = node.input(0);
    const Dims size = pairOf(b, node.input(1));
    Value resized;
    if (interpolation == Interpolation::Linear && isSignedInteger(x.dtype()) && x.rank() == 4 &&
        b.running()) {
      resized = resampleFixed(b, node, b.cast(x, DType::Float64), 1, size[0].value());
      resized = resampleFixed(b, node, resized, 2, size[1].value());
    } else {
      resized = resizeImage(b, x, size[0], size[1], interpolation, node.flag("align_corners"),
                            node.flag("half_pixel_centers"));
    }
    if (isInteger(x.dtype()) && isFloat(resized.dtype())) resized = b.unary(UnaryKind::RoundAway, resized);
    return {b.cast(resized, x.dtype())};
  };
}

Values lowerSpaceToBatch(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const auto move = [&](Value y) { return spaceToBatch(y, b.ints(node.input(1)), marginsOf(node.input(2))); };
  if (!isQuantized(node, 0)) return {move(x)};
  // The padding is the zero point.
  const auto zeroPoint = static_cast<double>(resultOf(node).zeroPoint());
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
  return detectionPostProcess(b, realInput(node, 0), realInput(node, 1), realInput(node, 2),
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
}

}  // namespace

void addImageRules(RuleTable& rules) {
  rules.add("RESIZE_BILINEAR", resizeRule(Interpolation::Linear));
  rules.add("RESIZE_NEAREST_NEIGHBOR", resizeRule(Interpolation::Nearest));
  rules.add("SPACE_TO_BATCH_ND", lowerSpaceToBatch);
  rules.add("BATCH_TO_SPACE_ND", lowerBatchToSpace);
  rules.add("SPACE_TO_DEPTH", [](Builder&, const NodeView& node) {
    return Values{spaceToDepth(node.input(0), node.integer("block_size"))};
  });
  rules.add("DEPTH_TO_SPACE", [](Builder&, const NodeView& node) {
    return Values{depthToSpace(node.input(0), node.integer("block_size"))};
  });
  rules.add("NON_MAX_SUPPRESSION_V4", lowerNonMaxSuppression);
  rules.add("NON_MAX_SUPPRESSION_V5", lowerNonMaxSuppression);
  rules.add(customDomain, "TFLite_Detection_PostProcess", lowerDetectionPostProcess);
}

}  // namespace opscope::tflite
