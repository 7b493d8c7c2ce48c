#include "base/system_limits.h"

// Linked in place of the system's answer, so that the engine's own check keeps runs small.
int64_t opscope::availableMemory() { return int64_t{8} << 20; }
