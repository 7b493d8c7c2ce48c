#pragma once

#include "model/model.h"

namespace opscope::tflite {

// TFLite runs operators in the file's order, whereas opscope runs only a tensor's ancestors. This makes
// variables of the VAR_HANDLE results, and adds the control edges that keep all uses of one in order.
void linkVariables(Model& model);

}  // namespace opscope::tflite
