#pragma once

#include "formats/lowering/media/resize.h"
#include "formats/lowering/quantized/fixed_point.h"
#include "formats/lowering/rule_table.h"

// What the rules share. Most compute on real numbers and leave the rest to `onReals`, so one rule serves
// float32, float16, weight-quantized and int8 models.
namespace opscope::mslite {

// The rule's results get the node's fused activation, and are stored as the file says: quantized, or as
// float16. A result that is in its quantized type already is left alone. In a run, kernels.h has the last
// word.
Rule onReals(const Rule& rule);

// Attributes.

bool inOldSet(const NodeView& node);
// The name that the node's operator set has for an attribute.
std::string_view spelled(const NodeView& node, std::string_view newName, std::string_view oldName);
DType dtypeNamed(int64_t number);  // Throws unless it is the number of a real type.
// A table of integers, row after row.
Ints tableAttribute(const NodeView& node, const std::string& name);
ResizeCoordinates resizeCoordinates(const NodeView& node);

// Inputs.

// The numbers that an input stands for: dequantized, and widened from float16.
Value real(const NodeView& node, int index);
Value optionalReal(const NodeView& node, int index);  // A tensor without elements counts as left out.
Values reals(const NodeView& node);
// Shapes, axes and the like. The new set has inputs for what the old one has attributes for.
Dims dimsInput(const NodeView& node, int index);
Dims dimsOperand(const NodeView& node, int index, std::string_view attribute);

// One that needs no parameters, by its name in the file: "RELU6".
Value plainActivation(Value x, const std::string& kind);

bool isLinearInt8(const ValueInfo& info);
// How to store the result if the node can be computed in fixed point: its first two inputs, or its only one,
// and its output are quantized linearly, and its activation is a clamp.
std::optional<QuantizedResult> fixedPointResult(const NodeView& node);
Quantized quantizedInput(const NodeView& node, int index);

}  // namespace opscope::mslite
