#pragma once

#include <set>

#include "model/model.h"

namespace opscope {

// The stored tensors that training has made, and those of text, by their Weight::identity. The others are
// settings that a model needs in order to run: shapes, indices, an epsilon, the scales of a Resize.
std::set<const void*> learnedWeights(const Model& model);

}  // namespace opscope
