#pragma once

#include <map>
#include <string>

#include "base/mapped_file.h"

// The LevelDB table format, which holds a checkpoint's index.
namespace opscope::tensorflow {

bool isSortedTable(const MappedFile& file);
std::map<std::string, std::string> readSortedTable(const MappedFile& file);

}  // namespace opscope::tensorflow
