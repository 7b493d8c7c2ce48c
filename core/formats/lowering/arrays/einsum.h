#pragma once

#include <string_view>

#include "engine/builder.h"

namespace opscope {

// numpy's einsum: ellipses, repeated labels, an implicit output, axes of size 1 that broadcast, and any
// number of operands, which are multiplied from left to right.
Value einsum(std::string_view equation, const Values& operands);

}  // namespace opscope
