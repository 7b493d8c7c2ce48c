#pragma once

#include "engine/plan/schedule.h"

namespace opscope::plan {

struct MemoryNeed {
  double peakBytes = 0;
  OperationId largest = -1;
};

// For one run that frees each buffer after its last use. What is cached already does not count.
MemoryNeed estimateMemory(const Schedule& schedule);

}  // namespace opscope::plan
