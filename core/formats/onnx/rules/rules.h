#pragma once

#include <initializer_list>

#include "base/text.h"
#include "formats/lowering/media/resize.h"
#include "formats/lowering/rule_table.h"

namespace opscope::onnx {

const RuleTable& ruleTable();

inline constexpr const char* contribDomain = "com.microsoft";  // ONNX Runtime's own ops.

void addActivations(RuleTable& rules);
void addAttention(RuleTable& rules);
void addBlockQuantized(RuleTable& rules);
void addBlockedLayout(RuleTable& rules);
void addCasts(RuleTable& rules);
void addContribAttention(RuleTable& rules);
void addControlFlow(RuleTable& rules);
void addConvolutions(RuleTable& rules);
void addElementwise(RuleTable& rules);
void addGenerators(RuleTable& rules);
void addImageOps(RuleTable& rules);
void addIndexing(RuleTable& rules);
void addMatrixOps(RuleTable& rules);
void addNormalizations(RuleTable& rules);
void addPooling(RuleTable& rules);
void addQuantized(RuleTable& rules);
void addRecurrent(RuleTable& rules);
void addReductions(RuleTable& rules);
void addResizing(RuleTable& rules);
void addSequences(RuleTable& rules);
void addShapeOps(RuleTable& rules);
void addSignalOps(RuleTable& rules);
void addTraining(RuleTable& rules);

// Reading nodes.

// Many lists were attributes in early operator sets and are inputs in later ones.
std::optional<Dims> listOperand(Builder& b, const NodeView& node, std::string_view attribute, int input);
// The element type that an attribute names. `fallback` stands in for an attribute that is absent or 0.
DType elementType(const NodeView& node, std::string_view attribute, DType fallback = DType::Unknown);
// Exporters write an empty tensor for an input that is not used.
bool isGiven(const NodeView& node, int input);
// An attribute that sizes something, and so must be at least 1.
int64_t positiveInteger(const NodeView& node, std::string_view attribute);

// What a text attribute selects.
template <class T>
T choice(const NodeView& node, std::string_view attribute,
         std::initializer_list<std::pair<std::string_view, T>> options) {
  const std::string given = node.text(attribute);
  for (const auto& [name, value] : options) {
    if (lowerCase(name) == lowerCase(given)) return value;
  }
  unsupported("{} {} is not implemented", attribute, inQuotes(given));
}

// Pieces that several ops share.

// x plus an input that may be left out.
Value plusInput(Value x, const NodeView& node, int input);
Value scaled(Value x, double factor);

// An activation that an attribute names, as in FusedConv or LSTM. Missing parameters have their defaults.
Value namedActivation(Value x, std::string_view name, std::optional<double> alpha,
                      std::optional<double> beta);
int activationParameterCount(std::string_view name);
// That of a fused convolution, if it has one.
Value withFusedActivation(const NodeView& node, Value y);
// Softmax as the operator set of that version defines it.
Value versionedSoftmax(Value x, int64_t axis, int64_t version, bool logarithm = false);

Interpolation interpolationOf(const NodeView& node);

Ints perAxis(const NodeView& node, std::string_view attribute, int axes, int64_t byDefault);
// Strides, dilations and padding.
WindowSpec windowOf(const NodeView& node, int spatialAxes);

// These take and give channels-last images; the weights are as the file has them.
bool hasKnownPixels(Value x);
// Turns a Same padding into ONNX Runtime's amounts, which can be negative. The window needs its size.
void spellOutSamePadding(const NodeView& node, Value x, WindowSpec& window);
// Crops x by the negative amounts that lead, and sets all negative ones to 0.
Value withoutNegativePadding(Value x, WindowSpec& window);
Value convolve(const NodeView& node, Value x, Value weights);
Value largestPool(const NodeView& node, Value x);
Value averagePool(const NodeView& node, Value x);
Value globalPool(ReduceKind kind, Value x);

// Gives the UInt8 tensor, its scale and its zero point. The range always holds 0.
Values quantizeDynamically(Builder& b, Value x);
// The product of 8-bit matrices less their zero points, which may be left out, as Int32.
Value integerMatMul(Value a, Value aZeroPoint, Value weights, Value weightsZeroPoint);

}  // namespace opscope::onnx
