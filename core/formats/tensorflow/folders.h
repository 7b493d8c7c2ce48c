#pragma once

#include <filesystem>
#include <string>
#include <vector>

// How TensorFlow lays its files out in folders.
namespace opscope::tensorflow {

// The file that a SavedModel, checkpoint or log folder stands for; "" if there is none. Throws if it holds
// several checkpoints and nothing to choose by.
std::string fileInFolder(const std::string& folder);

// A folder's entries. Names end in a step or a time, so of two that are otherwise alike the longer or greater
// one is newer.
std::vector<std::filesystem::path> newestFirst(const std::filesystem::path& folder);

std::string stemOf(const std::string& path);  // "model.ckpt" for "run/model.ckpt.meta".
bool existsBeside(const std::string& path, const std::string& name);

}  // namespace opscope::tensorflow
