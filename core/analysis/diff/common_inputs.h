#pragma once

#include "analysis/diff/comparison.h"

namespace opscope {

// A's options, so that what it gets for the inputs that nobody gave suits B too: B's samples are on offer,
// and a dimension that is open in A has the size that is fixed in B.
RunOptions optionsSuitingBoth(const ComparisonRequest& request);

}  // namespace opscope
