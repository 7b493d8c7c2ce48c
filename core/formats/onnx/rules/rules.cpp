#include "formats/onnx/rules/rules.h"

#include "formats/onnx/ml/ml.h"
#include "model/catalog.h"

namespace opscope::onnx {
namespace {

// One rule serves every operator set, so it would read what ONNX Runtime refuses in this one.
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

Rule inItsOperatorSet(const Rule& rule) {
  return [rule](Builder& b, const NodeView& node) {
    checkAgainstCatalogue(node);
    return rule(b, node);
  };
}

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      // Hints, and what the shapes say too.
      "consumed_inputs", "broadcast", "hidden_size", "output_sequence", "mask_index_type", "Optional.type",
      "nodes_hitrates", "nodes_hitrates_as_tensor", "multi_class", "TopK.sorted",
      // The least precision of inner steps, which is float32 or more here.
      "stash_type", "softmax_precision",
      // For training.
      "is_test", "momentum", "Dropout.ratio", "Dropout.seed", "MatMulBnb4.training_mode"};
  // Of these, the type of the data or the kind of model picks the one that counts.
  static constexpr std::string_view alternatives[] = {"default_float",
                                                      "default_int64",
                                                      "default_string",
                                                      "replaced_value_float",
                                                      "replaced_value_int64",
                                                      "imputed_value_floats",
                                                      "imputed_value_int64s",
                                                      "cats_int64s",
                                                      "cats_strings",
                                                      "classlabels_ints",
                                                      "classlabels_int64s",
                                                      "kernel_type",
                                                      "kernel_params",
                                                      "support_vectors",
                                                      "prob_a",
                                                      "prob_b"};
  return isAmong(node, attribute, names) || isAmong(node, attribute, alternatives);
}

void addRefusals(RuleTable& table) {
  table.refuse({"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit"}, "it works on strings");
  table.refuse("ImageDecoder", "it decodes an image file");
  table.refuse("ai.onnx.preview.training", "Gradient", "it computes a gradient");
  table.refuse(contribDomain, "EPContext", "it holds a program compiled for another device");
  table.refuse(mlDomain, {"CastMap", "DictVectorizer"},
               "it takes a map, which cannot be fed; feed its output instead");
}

}  // namespace

const RuleTable& ruleTable() {
  static const RuleTable shared = [] {
    RuleTable table(hasNoEffect);
    for (const auto addGroup :
         {addActivations,    addAttention,    addBlockQuantized, addCasts,      addContribAttention,
          addControlFlow,    addConvolutions, addElementwise,    addGenerators, addImageOps,
          addIndexing,       addMatrixOps,    addNormalizations, addPooling,    addQuantized,
          addRecurrent,      addReductions,   addResizing,       addSequences,  addShapeOps,
          addSignalOps,      addTraining,     addCategories,     addFeatures,   addLinearModels,
          addSupportVectors, addTrees,        addBlockedLayout}) {
      addGroup(table);
    }
    table.adaptAll(inItsOperatorSet);
    addRefusals(table);
    return table;
  }();
  return shared;
}

std::optional<Dims> listOperand(Builder& b, const NodeView& node, std::string_view attribute, int input) {
  if (node.has(attribute)) return toDims(node.ints(attribute));
  if (node.hasInput(input)) return b.dims(node.input(input));
  return std::nullopt;
}

DType elementType(const NodeView& node, std::string_view attribute, DType fallback) {
  const auto* code = node.has(attribute) ? std::get_if<int64_t>(&node.attribute(attribute)) : nullptr;
  if (code != nullptr && *code != 0) unsupported("element type {} is not implemented", *code);
  if (fallback != DType::Unknown && (code != nullptr || !node.has(attribute))) return fallback;
  return node.dtype(attribute);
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
