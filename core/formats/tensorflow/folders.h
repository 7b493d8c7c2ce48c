#pragma once

#include "base/folder.h"

// How TensorFlow lays its files out in folders.
namespace opscope::tensorflow {

// The file that a SavedModel, checkpoint or log folder stands for; "" if there is none. Throws if it holds
// several checkpoints and nothing to choose by.
std::string fileInFolder(const Folder& folder);

// What makes up a SavedModel, and a checkpoint's index, which holds only the variables of the graph beside
// it.
bool isPieceOfModel(const Folder& folder, const std::string& name);

// Names end in a step or a time, so of two that are otherwise alike the longer or greater one is newer.
std::vector<std::string> newestFirst(std::vector<std::string> names);

std::string stemOf(const std::string& name);  // "model.ckpt" for "model.ckpt.meta".

}  // namespace opscope::tensorflow
