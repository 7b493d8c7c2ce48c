#pragma once

#include "engine/builder.h"

// Elementwise ops of several operands that are not one primitive.
namespace opscope {

// From left to right. Throws if there are none.
Value combineAll(BinaryKind kind, const Values& operands);

Value squaredDifference(Value x, Value y);

// As Builder::select, but a vector of conditions chooses whole rows, as in TensorFlow's first Select.
Value selectRows(Value condition, Value ifTrue, Value ifFalse);

}  // namespace opscope
