#pragma once

#include "formats/lowering/node_view.h"

// TFLite's converter turns a tensor list into a tensor, and writes its element i as
// CONCATENATION(SLICE(list, rows before i), element, SLICE(list, rows after i)). In a rolled loop these three
// become one Deposit. Anywhere else both functions give a false Value.
namespace opscope::tflite {

Value sliceInLoop(Builder& b, const NodeView& slice);
Value spliceInLoop(Builder& b, const NodeView& concatenation);

}  // namespace opscope::tflite
