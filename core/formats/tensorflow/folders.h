#pragma once

#include <string>

// How TensorFlow lays its files out in folders.
namespace opscope::tensorflow {

// The file that a SavedModel, checkpoint or log folder stands for; "" if there is none.
std::string fileInFolder(const std::string& folder);

// The prefix of the latest checkpoint in the folder of `path`, by its file "checkpoint"; "" if there is none.
std::string latestCheckpointBeside(const std::string& path);

// The same from that file's text. Only the last part of the path counts, since folders get moved.
std::string latestCheckpointIn(std::string_view stateText);

std::string stemOf(const std::string& path);  // "model.ckpt" for "run/model.ckpt.meta".
bool existsBeside(const std::string& path, const std::string& name);

}  // namespace opscope::tensorflow
