#pragma once

#include "engine/plan/schedule.h"

namespace opscope::plan {

struct MemoryNeed {
  double peakBytes = 0;
  OperationId largest = -1;
};

// For one run that frees each buffer after its last use. What is cached already does not count.
MemoryNeed estimateMemory(const Schedule& schedule);

// One block of memory in which buffers that are never alive together share a place.
struct Arena {
  Ints offsets;  // For each node that changes from run to run.
  int64_t bytes = 0;
};

Arena layOutArena(const Schedule& schedule);

}  // namespace opscope::plan
