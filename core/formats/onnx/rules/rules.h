#pragma once

#include <initializer_list>

#include "base/text.h"
#include "formats/lowering/media/resize.h"
#include "formats/lowering/rule_table.h"

namespace opscope::onnx {

const RuleTable& ruleTable();

// Adds rules to one domain. Before a rule runs, its node is checked against the catalogue: an attribute or
// an input that the rule cannot know of is refused, not ignored.
class Rules {
 public:
  Rules(RuleTable& table, std::string domain) : table_(table), domain_(std::move(domain)) {}

  Rules inDomain(std::string domain) const { return {table_, std::move(domain)}; }
  Rules contrib() const { return inDomain("com.microsoft"); }  // ONNX Runtime's own ops.

  void add(const std::string& op, Rule rule) const;
  void add(const std::string& op, Value (*rule)(Builder&, const NodeView&)) const;

 private:
  RuleTable& table_;
  std::string domain_;
};

void addActivations(const Rules& rules);
void addAttention(const Rules& rules);
void addBlockQuantized(const Rules& rules);
void addCasts(const Rules& rules);
void addContribAttention(const Rules& rules);
void addControlFlow(const Rules& rules);
void addConvolutions(const Rules& rules);
void addElementwise(const Rules& rules);
void addGenerators(const Rules& rules);
void addImageOps(const Rules& rules);
void addIndexing(const Rules& rules);
void addMatrixOps(const Rules& rules);
void addNormalizations(const Rules& rules);
void addPooling(const Rules& rules);
void addQuantized(const Rules& rules);
void addRecurrent(const Rules& rules);
void addReductions(const Rules& rules);
void addResizing(const Rules& rules);
void addSequences(const Rules& rules);
void addShapeOps(const Rules& rules);
void addSignalOps(const Rules& rules);
void addTraining(const Rules& rules);

// Reading nodes.

// Many lists were attributes in early operator sets and are inputs in later ones.
std::optional<Dims> listOperand(Builder& b, const NodeView& node, std::string_view attribute, int input);
// The element type that an attribute names. `fallback` stands in for an attribute that is absent or 0.
DType elementType(const NodeView& node, std::string_view attribute, DType fallback = DType::Unknown);
// Refuses a node that has one of these inputs, or one of these attributes with a value other than 0.
void refuseInputs(const NodeView& node, std::initializer_list<int> inputs);
void refuseFlags(const NodeView& node, std::initializer_list<std::string_view> attributes);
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
Value averagePool(const NodeView& node, Value x);
Value globalPool(ReduceKind kind, Value x);

// Gives the UInt8 tensor, its scale and its zero point. The range always holds 0.
Values quantizeDynamically(Builder& b, Value x);
// The product of 8-bit matrices less their zero points, which may be left out, as Int32.
Value integerMatMul(Value a, Value aZeroPoint, Value weights, Value weightsZeroPoint);

}  // namespace opscope::onnx
