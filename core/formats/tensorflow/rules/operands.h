#pragma once

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/arrays/complex_numbers.h"
#include "formats/lowering/rule_table.h"

// The families of TensorFlow's compute rules, and what they share.
namespace opscope::tensorflow {

void addElementwiseRules(RuleTable& rules);
void addReductionRules(RuleTable& rules);
void addArrayRules(RuleTable& rules);
void addIndexingRules(RuleTable& rules);
void addMatrixRules(RuleTable& rules);
void addSparseRules(RuleTable& rules);
void addConvolutionRules(RuleTable& rules);
void addPoolingRules(RuleTable& rules);
void addNetworkRules(RuleTable& rules);
void addRecurrentRules(RuleTable& rules);
void addImageRules(RuleTable& rules);
void addDetectionRules(RuleTable& rules);
void addQuantizationRules(RuleTable& rules);
void addRandomRules(RuleTable& rules);
void addSignalRules(RuleTable& rules);
void addRefusals(RuleTable& rules);

// An input that must have that rank.
Value inputOfRank(const NodeView& node, int index, int rank);
// Height and width, from a tensor of two elements.
Dims imageSize(Value size);
// The one element of a size-like input.
Dim dimOf(Value scalar);
// Throws if a count is certainly negative.
Dim checkedCount(Dim count, std::string_view what);
// The type attribute of that name; `fallback` for an op that has none.
DType dtypeOr(const NodeView& node, std::string_view name, DType fallback);
// What the "data_format" attribute says.
ChannelOrder channelOrderOf(const NodeView& node);

// The window that the "padding" and "explicit_paddings" attributes and these lists give. The lists have an
// entry for each axis of the input, in its order; sizes and dilations may be empty.
WindowSpec windowOf(const NodeView& node, int rank, const Ints& sizes, const Ints& strides,
                    const Ints& dilations);

// Pads x by [rank, 2] amounts: with `fill` for Pad and PadV2, else as the "mode" attribute says.
Value padded(const NodeView& node, Value x, Value paddings, Value fill = {});

// What a Grappler-fused op does after its product: "fused_ops" on the inputs from the third on.
Value applyFusedOps(const NodeView& node, Value product, int64_t channelAxis);

// A scalar of x's type, which may be complex.
Value numberLike(Value x, double number);

}  // namespace opscope::tensorflow
