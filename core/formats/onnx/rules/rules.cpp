#include "formats/onnx/rules/rules.h"

#include "formats/onnx/ml/ml.h"
#include "model/catalog.h"

namespace opscope::onnx {
namespace {

void checkAgainstCatalogue(const NodeView& view) {
  const Node& node = view.node();
  if (node.version == 0 && node.domain.empty())
    malformed("the model does not say which operator set it uses");
  if (node.schema == nullptr) malformed("the op is not part of operator set {}", node.version);
  for (const Attribute& attribute : node.attributes) {
    // A leading underscore marks a tool's own notes.
    if (node.schema->attribute(attribute.name) == nullptr && !attribute.name.starts_with('_')) {
      unsupported("the attribute {} is unknown in operator set {}", inQuotes(attribute.name), node.version);
    }
  }
  const std::vector<ArgumentSchema>& inputs = node.schema->inputs;
  if (!inputs.empty() && inputs.back().list) return;
  for (auto i = static_cast<int>(inputs.size()); i < view.inputCount(); ++i) {
    if (view.hasInput(i)) unsupported("input {} is unknown in operator set {}", i, node.version);
  }
}

void addRefusals(RuleTable& table) {
  for (const char* op : {"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit"}) {
    table.refuse(op, "it works on strings");
  }
  table.refuse("ImageDecoder", "it decodes an image file");
  table.refuse("ai.onnx.preview.training", "Gradient", "it computes a gradient");
  table.refuse("com.microsoft", "EPContext", "it holds a program compiled for another device");
  for (const char* op : {"CastMap", "DictVectorizer"}) {
    table.refuse("ai.onnx.ml", op, "it takes a map, which cannot be fed; feed its output instead");
  }
  for (const char* op : {"AveragePool", "Conv", "GlobalAveragePool", "GlobalMaxPool", "MaxPool",
                         "ReorderInput", "ReorderOutput", "Upsample"}) {
    table.refuse(
        "com.microsoft.nchwc", op,
        "ONNX Runtime's optimizer wrote this op of com.microsoft.nchwc for one kind of processor; save "
        "the model at the level ORT_ENABLE_EXTENDED or lower");
  }
}

}  // namespace

const RuleTable& ruleTable() {
  static const RuleTable shared = [] {
    RuleTable table;
    for (const auto addGroup :
         {addActivations, addAttention,    addBlockQuantized, addCasts,      addContribAttention,
          addControlFlow, addConvolutions, addElementwise,    addGenerators, addImageOps,
          addIndexing,    addMatrixOps,    addNormalizations, addPooling,    addQuantized,
          addRecurrent,   addReductions,   addResizing,       addSequences,  addShapeOps,
          addSignalOps,   addTraining}) {
      addGroup(Rules(table, ""));
    }
    for (const auto addGroup : {addCategories, addFeatures, addLinearModels, addSupportVectors, addTrees})
      addGroup(Rules(table, "ai.onnx.ml"));
    addRefusals(table);
    return table;
  }();
  return shared;
}

void Rules::add(const std::string& op, Rule rule) const {
  table_.add(domain_, op, [rule = std::move(rule)](Builder& b, const NodeView& node) {
    checkAgainstCatalogue(node);
    return rule(b, node);
  });
}

void Rules::add(const std::string& op, Value (*rule)(Builder&, const NodeView&)) const {
  add(op, [rule](Builder& b, const NodeView& node) { return Values{rule(b, node)}; });
}

std::optional<Dims> listOperand(Builder& b, const NodeView& node, std::string_view attribute, int input) {
  if (node.has(attribute)) return toDims(node.ints(attribute));
  if (node.hasInput(input)) return b.dims(node.input(input));
  return std::nullopt;
}

DType elementType(const NodeView& node, std::string_view attribute, DType fallback) {
  const auto* code = std::get_if<int64_t>(node.node().attribute(attribute));
  if (code != nullptr && *code != 0) unsupported("element type {} is not implemented", *code);
  if (fallback != DType::Unknown && (code != nullptr || !node.has(attribute))) return fallback;
  return node.dtype(attribute);
}

void refuseInputs(const NodeView& node, std::initializer_list<int> inputs) {
  for (const int input : inputs) {
    if (!node.hasInput(input)) continue;
    unsupported("the input {} is not implemented",
                inQuotes(argumentName(node.node().schema->inputs, input, node.inputCount())));
  }
}

void refuseFlags(const NodeView& node, std::initializer_list<std::string_view> attributes) {
  for (const std::string_view attribute : attributes) {
    if (node.integer(attribute, 0) != 0)
      unsupported("the attribute {} is not implemented", inQuotes(attribute));
  }
}

bool isGiven(const NodeView& node, int input) {
  return node.hasInput(input) && !node.input(input).size().is(0);
}

int64_t positiveInteger(const NodeView& node, std::string_view attribute) {
  const int64_t value = node.integer(attribute);
  if (value < 1 || value > INT32_MAX) malformed("{} is {}, which is out of range", attribute, value);
  return value;
}

Value plusInput(Value x, const NodeView& node, int input) {
  return node.hasInput(input) ? x + x.builder().cast(node.input(input), x.dtype()) : x;
}

Value scaled(Value x, double factor) { return factor == 1 ? x : x * factor; }

}  // namespace opscope::onnx
