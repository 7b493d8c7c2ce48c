#pragma once

#include "runner/generating/readers.h"
#include "runner/sizing/shape_trace.h"

namespace opscope {

// What an input does to the scores that a softmax takes.
enum class MaskEffect : uint8_t {
  None,
  OnesKeep,   // Zeros take a score out.
  ZerosKeep,  // Ones do.
  Added,      // It is added as it is: a mask or a bias.
};

// Follows an input of all ones and one of all zeros through the elementwise instructions after it.
MaskEffect maskEffectOf(ShapeTrace& trace, const Readers& readers, Slot input);

}  // namespace opscope
