#pragma once

#include <array>

#include "model/model.h"

namespace opscope::keras {

// Of Keras: {3, 16, 0}. Releases differ in some formulas, and in how they pass masks on.
using Release = std::array<int, 3>;

// Kept as the model's producer. Throws unless it is a release of Keras 2 or 3.
void setRelease(Model& model, const std::string& version);
Release releaseOf(const Model& model);

}  // namespace opscope::keras
