#pragma once

#include <cstdint>

// What this process may use: the least of what the machine, its control groups and its own limits leave.
namespace opscope {

int64_t availableMemory();  // In bytes, beyond what it uses now.
int usableCores();

}  // namespace opscope
