#pragma once

#include "base/folder.h"
#include "formats/keras/layer.h"

namespace opscope::keras {

// Gives each TextVectorization its words as a weight: those among its options, or else its asset's.
void takeVocabularies(Layer& model, const Folder& archive);

}  // namespace opscope::keras
