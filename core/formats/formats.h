#pragma once

#include <span>
#include <string>

#include "formats/format.h"

namespace opscope {

std::span<const Format> allFormats();
std::span<const Format> graphFormats();                  // Without those that hold only weights.
const Format& formatById(std::string_view id);           // Throws on a wrong id.
std::string formatTitles(std::string_view conjunction);  // Of graphs: "TensorFlow, ONNX or TFLite".
bool hasModelExtension(const std::string& path);         // That of a graph.

bool hasGraph(const Model& model);
void requireGraph(const Model& model, std::string_view purpose);  // Throws "... and PURPOSE needs one".

// Opens a model file, or a folder or ZIP archive that stands for one, by its content. Errors name the path.
ModelPtr openModel(const std::string& path, const Task& task = Task::none());

// The same for a file that is already in memory. Errors do not name the path.
ModelPtr readModel(const FilePtr& file, const Task& task = Task::none());

}  // namespace opscope
