#pragma once

#include "engine/weight_encoding.h"

namespace opscope::plan {

// With the last axis as the columns, and all the others as the terms.
MatrixWalk matrixWalk(const StridedLayout& layout);

// `outer` walks a tensor whose elements, in order, are those that `inner` visits in another. This gives the
// same walk in that other tensor, if strides can express it. It may go on past the last term or column.
std::optional<MatrixWalk> walkThrough(const MatrixWalk& outer, const StridedLayout& inner);

}  // namespace opscope::plan
