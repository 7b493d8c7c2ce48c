#pragma once

#include "engine/builder.h"

// One diagonal of each matrix in the last two axes. A positive offset is above the main diagonal.
namespace opscope {

Value diagonalOf(Value matrices, int64_t offset);
Value withDiagonal(Value matrices, Value diagonal, int64_t offset);

// A size of -1 is the least that holds the diagonal. Without `padding`, the other elements are 0.
Value diagonalMatrices(Value diagonal, int64_t offset = 0, Dim rows = -1, Dim columns = -1,
                       Value padding = {});

}  // namespace opscope
