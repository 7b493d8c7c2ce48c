#pragma once

#include "base/file_part.h"
#include "model/model.h"

// The buffer TFLITE_METADATA describes a model and its ports, and names files in a ZIP archive after it.
namespace opscope::tflite {

inline constexpr std::string_view metadataName = "TFLITE_METADATA";

// Adds what it says to the model's properties. Throws if it is damaged.
void describeMetadata(Bytes metadata, Model& model);

// Lists the files after the model, if there are any.
void describeAttachedFiles(const FilePart& content, Model& model);

}  // namespace opscope::tflite
