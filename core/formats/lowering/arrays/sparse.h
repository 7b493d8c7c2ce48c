#pragma once

#include "engine/builder.h"

// Sparse tensors, given as indices [count, rank], values [count] and a shape vector of the indices' type.
namespace opscope {

// Where each element lies in the dense tensor, counted in row-major order.
Value flatPlaces(Value indices, Value shape);

// The new indices, and `wanted` with its -1 worked out.
Values sparseReshape(Value indices, Value shape, Value wanted);

// Gives each of the rows that has no element one of `filler`. The results are the indices, the values, which
// rows were empty, and where each old element went, as Int64.
Values sparseFillEmptyRows(Value indices, Value values, Dim rowCount, Value filler);

}  // namespace opscope
