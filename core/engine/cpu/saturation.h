#pragma once

#include <optional>

#include "engine/chain.h"
#include "engine/cpu/element_loops.h"

namespace opscope::cpu {

// The steps that end nearly every quantized layer, as one loop: add a zero point, clamp, and narrow to a
// byte; and perhaps widen again, and subtract a zero point, for the next layer. Each constant is a scalar.
struct Saturation {
  ElementLoop loop;
  std::vector<int> operands;  // Values of the chain.
  size_t steps;               // How many of its steps the loop stands for.
};

std::optional<Saturation> findSaturation(const Chain& chain, size_t firstStep);

}  // namespace opscope::cpu
