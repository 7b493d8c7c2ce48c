#include "formats/lowering/media/detection.h"

#include <algorithm>
#include <cmath>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"

namespace opscope {
namespace {

// Rows in falling order of score.
struct Detections {
  Value boxes;  // Int64 indices of anchors.
  Value classes;
  Value scores;
  Dim count;
};

void checkOperands(Value codes, Value scores, Value anchors, const DetectionOptions& options) {
  const auto isCount = [](int64_t count) { return count > 0 && count <= INT32_MAX; };
  if (!isCount(options.classCount) || !isCount(options.maxDetections) ||
      !isCount(options.maxClassesPerDetection) ||
      (options.regularSuppression && !isCount(options.detectionsPerClass))) {
    malformed("the counts of classes and of detections must be positive");
  }
  if (codes.rank() != 3 || scores.rank() != 3 || anchors.rank() != 2 || codes.dim(0).differsFrom(1) ||
      codes.dim(1).differsFrom(anchors.dim(0)) || scores.dim(1).differsFrom(anchors.dim(0))) {
    malformed("box codes {}, scores {} and anchors {} do not describe the boxes of one image",
              toString(codes.shape()), toString(scores.shape()), toString(anchors.shape()));
  }
  if (scores.dim(2).differsFrom(options.classCount) && scores.dim(2).differsFrom(options.classCount + 1)) {
    malformed("there are {} scores for each box, but {} classes", scores.dim(2).toString(),
              options.classCount);
  }
}

// Gives corners [n, 4] as top, left, bottom, right.
Value decodeBoxes(Builder& b, Value codes, Value anchors, const DetectionOptions& options) {
  const std::vector<double> scales = {options.yScale, options.xScale, options.heightScale,
                                      options.widthScale};
  const Value scaled =
      b.cast(b.narrow(b.pick(codes, 0, 0), 1, 0, 4), DType::Float64) / b.constant(Tensor::of({4}, scales));
  const Values code = b.splitEvenly(scaled, 1, 2);
  const Values anchor = b.split(b.cast(anchors, DType::Float64), 1, {2, 2});
  const Value center = b.cast(code[0] * anchor[1] + anchor[0], DType::Float32);
  const Value half = b.cast(0.5 * b.unary(UnaryKind::Exp, code[1]) * anchor[1], DType::Float32);
  return b.concat({center - half, center + half}, 1);
}

Values suppress(Builder& b, Value corners, Value scores, int64_t count, const DetectionOptions& options) {
  // Here a score that equals the threshold is kept.
  const float threshold = std::nextafter(options.scoreThreshold, -INFINITY);
  return b.nonMaxSuppression(corners, scores, count, options.iouThreshold, threshold);
}

Detections detectByClass(Builder& b, Value corners, Value scores, const DetectionOptions& options) {
  Values boxes;
  Values classes;
  Values kept;
  const int64_t perClass = std::min(options.detectionsPerClass, options.maxDetections);
  for (int64_t label = 0; label < options.classCount; ++label) {
    const Values found = suppress(b, corners, b.pick(scores, 1, label), perClass, options);
    boxes.push_back(found[0]);
    kept.push_back(found[1]);
    classes.push_back(b.full(DType::Float32, found[0].shape(), static_cast<double>(label)));
  }
  const Value candidates = b.concat(kept, 0);
  const int64_t count = std::min(candidates.dim(0).value(), options.maxDetections);
  const TopK best = topK(candidates, count);
  return {b.gather(b.concat(boxes, 0), best.indices, 0), b.gather(b.concat(classes, 0), best.indices, 0),
          best.values, count};
}

// Each box that is kept takes maxClassesPerDetection rows.
Detections detectByBox(Builder& b, Value corners, Value scores, const DetectionOptions& options) {
  const Value bestScores = b.reduce(ReduceKind::Max, scores, {1}, false);
  const Value boxes = suppress(b, corners, bestScores, options.maxDetections, options)[0];
  const int64_t rowsPerBox = options.maxClassesPerDetection;
  const TopK best = topK(b.gather(scores, boxes, 0), std::min(rowsPerBox, options.classCount));
  const auto rows = [&](Value x) {
    return b.reshape(fitAxis(x, 1, rowsPerBox), {boxes.dim(0) * rowsPerBox});
  };
  // Padding gives index 0, so count from 1 and then let -1 stand for no box.
  const Value repeated = b.broadcast(b.unsqueeze(boxes + 1, {1}), best.values.shape());
  return {rows(repeated) - 1, rows(b.cast(best.indices, DType::Float32)), rows(best.values), boxes.dim(0)};
}

}  // namespace

Values detectionPostProcess(Builder& b, Value codes, Value scores, Value anchors,
                            const DetectionOptions& options) {
  checkOperands(codes, scores, anchors, options);
  for (const Value operand : {codes, scores, anchors}) {
    if (operand.dtype() != DType::Float32)
      malformed("it needs float32 inputs, but one is {}", dtypeName(operand.dtype()));
  }
  const int64_t rows = options.maxDetections * options.maxClassesPerDetection;
  if (!b.running()) {
    const auto floats = [&](const Dims& shape) { return b.unknown({DType::Float32, shape}); };
    return {floats({1, rows, 4}), floats({1, rows}), floats({1, rows}), floats({1})};
  }
  const Value corners = decodeBoxes(b, codes, anchors, options);
  const Value classScores = b.slice(b.pick(scores, 0, 0), 1, {.start = -options.classCount});
  const Detections found = options.regularSuppression ? detectByClass(b, corners, classScores, options)
                                                      : detectByBox(b, corners, classScores, options);
  const Value cornersOrNone = fitAxis(corners, 0, corners.dim(0) + 1);
  const auto output = [&](Value x) { return b.unsqueeze(fitAxis(x, 0, rows), {0}); };
  return {output(b.gather(cornersOrNone, found.boxes, 0)), output(found.classes), output(found.scores),
          b.fromDims({found.count}, DType::Float32)};
}

Value suppressByClass(Builder& b, Value boxes, Value scores, bool centered, Value maxCount,
                      Value iouThreshold, Value scoreThreshold) {
  if (!b.running()) return b.unknown({DType::Int64, Dims{Dim::unknown(), 3}});
  if (centered) {
    const Values centreAndSize = b.splitEvenly(boxes, 2, 2);
    boxes =
        b.concat({centreAndSize[0] - centreAndSize[1] / 2.0, centreAndSize[0] + centreAndSize[1] / 2.0}, 2);
  }
  const int64_t most = maxCount ? std::max<int64_t>(b.integer(maxCount), 0) : 0;
  const auto overlap = static_cast<float>(iouThreshold ? b.number(iouThreshold) : 0);
  const auto least = static_cast<float>(scoreThreshold ? b.number(scoreThreshold) : -INFINITY);
  Values rows = {b.full(DType::Int64, {0, 3}, 0)};
  for (int64_t image = 0; !scores.size().is(0) && image < scores.dim(0).value(); ++image) {
    const Value imageBoxes = b.pick(boxes, 0, image);
    const Value imageScores = b.pick(scores, 0, image);
    for (int64_t label = 0; label < scores.dim(1).value(); ++label) {
      const Value kept =
          b.nonMaxSuppression(imageBoxes, b.pick(imageScores, 0, label), most, overlap, least)[0];
      const auto column = [&](int64_t value) { return b.broadcast(b.fromDim(value), kept.shape()); };
      rows.push_back(b.stack({column(image), column(label), kept}, 1));
    }
  }
  return b.concat(rows, 0);
}

}  // namespace opscope
