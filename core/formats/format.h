#pragma once

#include <string_view>

#include "base/task.h"
#include "model/model.h"

namespace opscope {

class RuleTable;
struct PartWriter;

// How sure a format is that a file is its own.
enum class FormatMatch : uint8_t {
  No,
  Possible,  // The structure fits, but the format has no identifier. The file's name breaks ties.
  Certain,
};

// One model format. It lives in its own folder, has metadata/ID.json, and has one line in formats.cpp.
struct Format {
  std::string_view id;
  std::vector<std::string_view> extensions;  // Lower case, with the dot.
  // Looks at content only, is quick on any file, and never throws.
  FormatMatch (*match)(const MappedFile& file);
  // Fills in the model, whose path, formatId, file and catalog are set. linkModel is called afterwards.
  void (*read)(Model& model, const Task& task);
  const RuleTable& (*rules)();
  // The model file that a folder stands for, or "". Null for a format that has no folders.
  std::string (*fileInFolder)(const std::string& folder) = nullptr;
  // Null for a format that opscope does not write.
  const PartWriter* partWriter = nullptr;
};

}  // namespace opscope
