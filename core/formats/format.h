#pragma once

#include <optional>
#include <string_view>

#include "base/task.h"
#include "model/catalog.h"
#include "model/model.h"

namespace opscope {

class Folder;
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
  std::string_view title;                    // "TensorFlow".
  std::vector<std::string_view> extensions;  // Lower case, with the dot.
  // Looks at content only, is quick on any file, and never throws.
  FormatMatch (*match)(const MappedFile& file);
  // Fills in the model, whose path, formatId, file, dataFiles and catalog are set. It opens other files only
  // through dataFiles. linkModel is called afterwards.
  void (*read)(Model& model, const Task& task);
  const RuleTable& (*rules)();

  // A format may leave out the rest.

  // The name of the model file that a folder or an archive stands for, or "". This format is the first to
  // match that file.
  std::string (*fileInFolder)(const Folder& folder) = nullptr;
  // The name of the file to open where the user gives another name in that folder, which need not exist, or
  // "". A checkpoint goes by what its files' names start with.
  std::string (*fileForName)(const Folder& folder, const std::string& name) = nullptr;
  // Whether a file or subfolder is only a piece of a model, so that a search for models passes over it.
  bool (*isPieceOfModel)(const Folder& folder, const std::string& name) = nullptr;
  const PartWriter* partWriter = nullptr;
  std::string_view nickname;  // What the name of a metadata file may start with in place of the id.
  // Reads a list of ops in the makers' own form. Nothing for a file that is not one.
  std::optional<Catalog> (*readOpList)(const MappedFile& file) = nullptr;
  bool hasGraph = true;  // Else it holds only weights, and has no metadata file. See model/tensor_tree.h.
};

}  // namespace opscope
