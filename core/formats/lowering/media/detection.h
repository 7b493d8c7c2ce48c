#pragma once

#include "engine/builder.h"

namespace opscope {

struct DetectionOptions {
  int64_t classCount = 0;  // Without the background.
  int64_t maxDetections = 0;
  int64_t maxClassesPerDetection = 1;  // For the fast suppression.
  int64_t detectionsPerClass = 100;    // For the regular one.
  bool regularSuppression = false;     // Class by class. The fast one goes by each box's best class.
  float scoreThreshold = 0;
  float iouThreshold = 0;
  // What the box codes are divided by.
  float yScale = 1;
  float xScale = 1;
  float heightScale = 1;
  float widthScale = 1;
};

// The end of an SSD detector, as in TFLite and MindSpore Lite: decodes the boxes and suppresses overlaps.
// Takes float32 codes [1, n, 4 or more], scores [1, n, classes] after an optional column for the background,
// and anchors [n, 4] as y, x, height, width. Gives float32 boxes [1, k, 4], classes [1, k], scores [1, k] and
// their count [1], where k is maxDetections * maxClassesPerDetection. Unused rows are zeros.
Values detectionPostProcess(Builder& b, Value codes, Value scores, Value anchors,
                            const DetectionOptions& options);

// ONNX's non-max suppression, image by image and class by class. `boxes` is [images, n, 4], as two corners or
// `centered` with sizes, and `scores` [images, classes, n]. The three limits have one element each, and may
// be left out. Gives Int64 rows of (image, class, box).
Value suppressByClass(Builder& b, Value boxes, Value scores, bool centered, Value maxCount,
                      Value iouThreshold, Value scoreThreshold);

}  // namespace opscope
