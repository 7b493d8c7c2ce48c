#pragma once

#include "formats/lowering/node_view.h"
#include "formats/lowering/quantized/fixed_point.h"

// What the rules share: how an operator's tensors are quantized, and its fused activation.
namespace opscope::tflite {

// Whether an input is integers that stand for real numbers.
bool isQuantized(const NodeView& node, int input);
Quantized quantizedInput(const NodeView& node, int input);
// The real values of an input, quantized or not.
Value realInput(const NodeView& node, int input);
Dims pairOf(Builder& b, Value sizes);  // Throws unless there are two.

DType outputType(const NodeView& node, int output = 0);
// How the first output is stored, with the range of the fused activation. With the scale 0, that is 0 to 0.
QuantizedResult resultOf(const NodeView& node);
int64_t outputZeroPoint(const NodeView& node);
// Applies the fused activation to real values. If the first output is quantized, TFLite has no such kernel:
// they are quantized, and the run says so.
Value finish(const NodeView& node, Value real);

// Has the run say `text` at the node if any element of `condition` is true.
void noteIfAny(const NodeView& node, Value condition, const std::string& text);

// In a dynamic-range layer the weights are integers and the input is float. TFLite quantizes the input to 8
// bits on the fly, which moves results by about a percent.

bool isDynamicRange(const NodeView& node, int data, int weights);
// Input `weights` in the type of `data`, with integers expanded as those layers expand them.
Value realWeights(const NodeView& node, int weights, Value data);
// The same for some rows of input 1.
Value realRows(const NodeView& node, Value rows);
// What is left of x after that quantization, with one scale for all of `axes`.
Value roundedToBytes(Value x, const Ints& axes, bool asymmetric);

}  // namespace opscope::tflite
