#pragma once

#include <functional>

#include "engine/builder.h"

namespace opscope {

struct ScannedRows {
  Values state;   // After the last step.
  Values stacks;  // What the steps gave besides, each along a new first axis.
};

// Gives the next state, followed by whatever is to be stacked. It may be called just once, for all steps.
using ScanStep = std::function<Values(const Values& rows, const Values& state)>;

// Walks along the first axis of `sequences`, whose length is an integer above 0. This is one loop primitive if
// the steps can share a body, and else unrolled. With `reverse` it starts at the end; the stacks keep the
// sequences' order.
ScannedRows scanRows(Builder& b, const Values& sequences, const Values& state, bool reverse,
                     const ScanStep& step);

}  // namespace opscope
