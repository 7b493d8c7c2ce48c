#pragma once

#include "base/mapped_file.h"

// What people download or pick by mistake, and the formats that opscope knows but does not read. These throw
// an error that says what the file is and what to do.
namespace opscope {

// Once no format is certain of the file.
void refuseByContent(const MappedFile& file);
// For formats without a mark of their own, once no reader has taken the file or folder.
void refuseByName(const std::string& path);

}  // namespace opscope
