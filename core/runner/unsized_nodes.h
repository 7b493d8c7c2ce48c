#pragma once

#include "model/inference.h"

namespace opscope {

// The operations whose result has an unknown size, so that a count of FLOPs leaves out some of their work.
int64_t countUnsized(const Model& model, const Inference& inference);

}  // namespace opscope
