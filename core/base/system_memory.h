#pragma once

#include <cstdint>

namespace opscope {

// How many more bytes this process can use: the least of what the machine, its control groups and its
// resource limits leave.
int64_t availableMemory();

}  // namespace opscope
