#include "formats/pt2/rules/rules.h"

namespace opscope::pt2 {
namespace {

// `dtype` and its like are in the declared type of the result, which every rule is held to.
bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      "dtype",         "out_dtype",    "output_dtype", "device",        "layout",   "pin_memory",
      "memory_format", "non_blocking", "cudnn_enable", "cudnn_enabled", "momentum", "to.copy"};
  return isAmong(node, attribute, names);
}

// The file has PyTorch's own word on each result. A rule that contradicts it has met a case that it does not
// cover.
Value heldToFile(Builder& b, Value result, const TensorType& declared) {
  if (!result || result.object() != nullptr || !declared.shape || !result.type().shape) return result;
  Dims shape = result.shape();
  bool fits = result.type().dtype == declared.dtype && shape.size() == declared.shape->size();
  for (size_t i = 0; fits && i < shape.size(); ++i) {
    const Dim stated = (*declared.shape)[i];
    fits = !shape[i].differsFrom(stated);
    if (!shape[i].isInteger() && !stated.isUnknown()) shape[i] = stated;
  }
  if (!fits)
    unsupported("it would give {}, where the file says {}", result.type().toString(), declared.toString());
  return shape == result.shape() ? result : b.reshape(result, shape);
}

Values lowerWithWrites(const Rule& rule, Builder& b, const NodeView& node) {
  Values results = rule(b, node);
  results.resize(node.outputCount());
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.node().outputs[i] == noId) continue;
    if (node.has(fmt::format("_after{}", i))) results[i] = viewAfterWrite(b, node, results, i);
    results[i] = heldToFile(b, results[i], node.outputInfo(static_cast<int>(i)).declared);
  }
  return results;
}

Rule checked(const Rule& rule) {
  return [rule](Builder& b, const NodeView& node) {
    try {
      return lowerWithWrites(rule, b, node);
    } catch (const NotKnown&) {
      if (b.running()) throw;
    }
    Values declared;
    for (const ValueId output : node.node().outputs)
      declared.push_back(b.unknown(output == noId ? TensorType() : node.graph().values[output].declared));
    return declared;
  };
}

}  // namespace

const RuleTable& plainRules() {
  static const RuleTable table = [] {
    RuleTable rules(hasNoEffect);
    for (const auto add :
         {addActivations, addArithmetic, addAttention,      addComplex,   addControlFlow,    addConvolutions,
          addCreation,    addFunctions,  addGathers,        addJoins,     addNormalizations, addPatches,
          addPooling,     addProducts,   addQuantization,   addRecurrent, addReductions,     addResampling,
          addScatters,    addSearches,   addSizeArithmetic, addViews})
      add(AtenRules(rules, ""));
    rules.refuse({"_adaptive_avg_pool2d_backward", "avg_pool2d_backward", "convolution_backward",
                  "embedding_dense_backward", "max_pool2d_with_indices_backward",
                  "native_group_norm_backward", "native_layer_norm_backward"},
                 "it computes a gradient");
    rules.refuse({"resize_", "sym_is_contiguous", "sym_storage_offset", "sym_stride"},
                 "its result depends on memory that the file does not describe");
    return rules;
  }();
  return table;
}

const RuleTable& rules() {
  static const RuleTable table = [] {
    RuleTable rules = plainRules();
    rules.adaptAll(checked);
    return rules;
  }();
  return table;
}

}  // namespace opscope::pt2
