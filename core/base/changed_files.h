#pragma once

#include <functional>

#include "base/mapped_file.h"

// An export script that is run again rewrites a model while it is open.
namespace opscope {

// For work that walks `file.bytes()`. Throws if the file has changed, before the work or during it. A file
// that is shortened meanwhile, this one or another that the work maps, gives that error too, and not SIGBUS.
void walkMapping(const MappedFile& file, const std::function<void()>& work);

}  // namespace opscope
