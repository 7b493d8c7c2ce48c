#pragma once

#include "model/model.h"

namespace opscope {

// Whether a value decides a branch, by itself or through ops that keep its shape. It is then a scalar,
// whatever the file leaves unsaid: freezing a Keras model leaves such a training flag.
bool decidesBranch(const Model& model, GraphId graph, ValueId value);

}  // namespace opscope
