#pragma once

#include "base/folder.h"

namespace opscope {

// The files of weights without a graph that a folder may stand for. An index stands for its shards.
std::vector<std::string> weightFilesIn(const Folder& folder);

}  // namespace opscope
