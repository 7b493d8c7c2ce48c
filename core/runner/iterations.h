#pragma once

#include "runner/interpreter/interpreter.h"

namespace opscope {

// The slot of a tensor each time that it has been computed so far, in order; -1 where it failed or its branch
// was not taken. The graphs' loops must have been unrolled.
std::vector<int32_t> slotsByIteration(const Model& model, const RunOptions& options,
                                      const Interpreter& interpreter, const TensorRef& tensor);

}  // namespace opscope
