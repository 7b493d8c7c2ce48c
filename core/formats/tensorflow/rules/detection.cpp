#include <algorithm>
#include <limits>

#include "formats/lowering/arrays/arrays.h"
#include "formats/tensorflow/rules/operands.h"

// Non-max suppression.
namespace opscope::tensorflow {
namespace {

float floatInput(const NodeView& node, int index, float fallback) {
  return node.hasInput(index) ? static_cast<float>(node.input(index).builder().number(node.input(index)))
                              : fallback;
}

float checkedOverlap(float threshold) {
  if (!(threshold >= 0 && threshold <= 1))
    malformed("iou_threshold is {}, but must be within [0, 1]", threshold);
  return threshold;
}

// The indices and the scores of the boxes that are kept.
Values suppress(Builder& b, const NodeView& node, Dim most) {
  if (!b.running()) return {b.unknown({DType::Int64, Dims(1)}), b.unknown({DType::Float32, Dims(1)})};
  const float overlap = node.op() == "NonMaxSuppression" ? static_cast<float>(node.number("iou_threshold"))
                                                         : floatInput(node, 3, 0);
  return b.nonMaxSuppression(b.cast(node.input(0), DType::Float32), b.cast(node.input(1), DType::Float32),
                             most.value(), checkedOverlap(overlap),
                             floatInput(node, 4, std::numeric_limits<float>::lowest()),
                             floatInput(node, 5, 0));
}

Values lowerSuppression(Builder& b, const NodeView& node) {
  const Dim most = checkedCount(dimOf(node.input(2)), "max_output_size");
  Values kept = suppress(b, node, most);
  const Value count = b.fromDim(kept[0].dim(0), DType::Int32);
  if (node.flag("pad_to_max_output_size", false)) {
    for (Value& list : kept) list = b.reshape(fitAxis(list, 0, most), {most});
  }
  const Value indices = b.cast(kept[0], DType::Int32);
  if (node.op() == "NonMaxSuppressionV5") return {indices, b.cast(kept[1], node.input(1).dtype()), count};
  return node.op() == "NonMaxSuppressionV4" ? Values{indices, count} : Values{indices};
}

// The overlaps are given as a matrix, so no device has a kernel for it: the choice is made here.
Value lowerSuppressionWithOverlaps(Builder& b, const NodeView& node) {
  if (!b.running()) return b.unknown({DType::Int32, Dims(1)});
  const Value scores = inputOfRank(node, 1, 1);
  const int64_t count = scores.dim(0).value();
  const Tensor overlaps = b.evaluate(b.reshape(node.input(0), {count, count}));
  const std::vector<double> values = b.numbers(scores);
  const int64_t most = b.integer(node.input(2));
  const double overlapThreshold = b.number(node.input(3));
  const double scoreThreshold = b.number(node.input(4));
  Ints kept;
  for (const int64_t box : b.ints(b.argSort(scores, 0, true, count))) {
    if (static_cast<int64_t>(kept.size()) >= most || !(values[box] > scoreThreshold)) continue;
    const auto hides = [&](int64_t other) { return overlaps.at(box * count + other) > overlapThreshold; };
    if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(box);
  }
  return b.fromDims(toDims(kept), DType::Int32);
}

// One image's best boxes over all classes: their corners, scores, classes and count.
Values suppressClasses(Builder& b, const NodeView& node, int64_t image, int64_t most) {
  const Value boxes = b.pick(node.input(0), 0, image);
  const Value scores = b.pick(node.input(1), 0, image);
  const int64_t perClass = b.integer(node.input(2));
  Values corners{b.full(DType::Float32, {0, 4}, 0)};
  Values keptScores{b.full(DType::Float32, {0}, 0)};
  Values classes = keptScores;
  for (int64_t label = 0; label < scores.dim(1).value(); ++label) {
    const Value own = b.pick(boxes, 1, boxes.dim(1).is(1) ? 0 : label);
    const Values kept = b.nonMaxSuppression(own, b.pick(scores, 1, label), perClass,
                                            checkedOverlap(floatInput(node, 4, 0)), floatInput(node, 5, 0));
    corners.push_back(b.gather(own, kept[0], 0));
    keptScores.push_back(kept[1]);
    classes.push_back(b.full(DType::Float32, kept[1].shape(), static_cast<double>(label)));
  }
  const Value all = b.concat(keptScores, 0);
  const Value best = b.argSort(all, 0, true, std::min(all.dim(0).value(), most));
  const auto chosen = [&](Value list) { return fitAxis(b.gather(list, best, 0), 0, most); };
  return {chosen(b.concat(corners, 0)), chosen(all), chosen(b.concat(classes, 0)),
          b.fromDim(best.dim(0), DType::Int32)};
}

Values lowerCombinedSuppression(Builder& b, const NodeView& node) {
  const Dim batch = inputOfRank(node, 0, 4).dim(0);
  const Dim classes = inputOfRank(node, 1, 3).dim(2);
  Dim most = checkedCount(dimOf(node.input(3)), "max_total_size");
  if (node.flag("pad_per_class"))
    most = std::min(most.value(),
                    (classes * checkedCount(dimOf(node.input(2)), "max_output_size_per_class")).value());
  const TensorType types[] = {{DType::Float32, Dims{batch, most, 4}},
                              {DType::Float32, Dims{batch, most}},
                              {DType::Float32, Dims{batch, most}},
                              {DType::Int32, Dims{batch}}};
  node.ignoreInputs({2, 4, 5});  // There may be no image or class to read them for.
  std::vector<Values> images;
  for (int64_t i = 0; b.running() && i < batch.value(); ++i)
    images.push_back(suppressClasses(b, node, i, most.value()));

  Values results;
  for (const TensorType& type : types) {
    Values parts;
    for (const Values& image : images) parts.push_back(image[results.size()]);
    if (!b.running()) {
      results.push_back(b.unknown(type));
    } else {
      results.push_back(parts.empty() ? b.full(type.dtype, *type.shape, 0) : b.stack(parts, 0));
    }
  }
  if (node.flag("clip_boxes")) results.front() = b.clamp(results.front(), 0, 1);
  return results;
}

}  // namespace

void addDetectionRules(RuleTable& rules) {
  rules.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
             "NonMaxSuppressionV5"},
            lowerSuppression);
  rules.add("NonMaxSuppressionWithOverlaps", lowerSuppressionWithOverlaps);
  rules.add("CombinedNonMaxSuppression", lowerCombinedSuppression);
}

}  // namespace opscope::tensorflow
