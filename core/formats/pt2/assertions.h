#pragma once

#include "model/model.h"

namespace opscope::pt2 {

// The graph is right only while its assertions hold, but they have no results, so no run would reach them.
// This makes the next node on the way to the outputs wait for each.
void awaitAssertions(Graph& graph);

}  // namespace opscope::pt2
