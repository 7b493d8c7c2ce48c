#pragma once

#include "model/model.h"

// What a model's author says of its use. Only TFLite has a standard for that, so formats/tflite implements
// this. Notes that are missing or damaged give nothing.
namespace opscope {

// A float image holds (pixel - mean) / deviation. Each has one entry, or one for each channel.
struct PixelNormalization {
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct LabelFile {
  ValueId output = noId;  // Of the main graph.
  std::string name;
  std::string text;  // A label on each line.
};

std::optional<PixelNormalization> statedNormalization(const Model& model, GraphId graph, ValueId input);
std::vector<LabelFile> statedLabels(const Model& model);

}  // namespace opscope
