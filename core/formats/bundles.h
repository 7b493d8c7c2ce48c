#pragma once

#include "base/folder.h"

// MediaPipe's .task and LiteRT-LM's .litertlm only wrap TFLite models, so formats/tflite implements this. The
// path BUNDLE/NAME opens one of them.
namespace opscope {

struct BundledModel {
  std::string name;  // "detector.tflite", or "hands.task/detector.tflite" in a bundle inside the bundle.
  Folder folder;     // It also holds the weights that lie apart from the model.
  std::string file;
};

// Empty for a file that is no bundle. Throws for a bundle that is damaged or holds no model.
std::vector<BundledModel> modelsInBundle(const FilePtr& file);

// The names of its models, if the path is a bundle of several. Never throws Error.
std::vector<std::string> modelsToChooseFrom(const std::string& path);

}  // namespace opscope
