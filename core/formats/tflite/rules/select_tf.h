#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::tflite {

// The rules of the Select TF operators, "FlexAddV2" and so on. Building them reads TensorFlow's catalogue.
const RuleTable& selectTfRules();

}  // namespace opscope::tflite
