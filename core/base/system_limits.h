#pragma once

#include <cstdint>
#include <string_view>

// What this process may use: the least of what the machine, its control groups and its own limits leave.
namespace opscope {

int64_t availableMemory();  // In bytes, beyond what it uses now.
int usableCores();

// Call it before taking memory in proportion to what a file says. It throws "WHAT is past the limit of
// memory" unless so much more fits, once the cache has given way. Small amounts are added up, and cost almost
// nothing.
void requireMemory(double bytes, std::string_view what);
// Sets how to empty the cache.
void whenMemoryIsShort(void (*release)());

}  // namespace opscope
