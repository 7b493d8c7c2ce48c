#pragma once

#include <span>
#include <vector>

#include "engine/primitives.h"

namespace opscope::cpu {

// Computes one primitive on the CPU, unfused. `resultTypes` are concrete, except where the sizes depend on
// data. Safe to call from any thread. The Builder folds small tensors with it.
std::vector<Tensor> compute(const Primitive& primitive, std::span<const Tensor> operands,
                            std::span<const TensorType> resultTypes);

}  // namespace opscope::cpu
