#include "formats/keras/rules/rules.h"

#include "formats/keras/layer_kinds.h"
#include "model/catalog.h"

namespace opscope::keras {
namespace {

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  const std::string_view name = std::string_view(attribute.name).substr(attribute.name.rfind('.') + 1);
  // For training, for speed, or sizes that the weights and the inputs tell too.
  return isOneOf(name, {"trainable",
                        "seed",
                        "dropout",
                        "recurrent_dropout",
                        "unit_forget_bias",
                        "momentum",
                        "renorm_momentum",
                        "synchronized",
                        "implementation",
                        "unroll",
                        "use_cudnn",
                        "flash_attention",
                        "batch_input_shape",
                        "input_length",
                        "input_dim",
                        "output_dim",
                        "units",
                        "filters",
                        "kernel_size",
                        "depth_multiplier",
                        "use_bias",
                        "use_scale",
                        "center",
                        "query_shape",
                        "key_shape",
                        "value_shape"}) ||
         (actsOnlyInTraining(node.op) && name != "training");
}

// The steps of all sequences go through the layer as one batch.
Value timeDistributed(const LayerCall& call) {
  const Value x = call.input();
  if (x.rank() < 2) malformed("its input has no steps");
  Dims shape = x.shape();
  shape.erase(shape.begin());
  shape[0] = x.dim(0) * x.dim(1);
  const Value y =
      call.node.read(call.node.call(call.node.subgraph("layer"), {call.b.reshape(x, shape)}).at(0));
  shape = y.shape();
  if (shape.empty()) malformed("its layer gives no batch");
  shape[0] = x.dim(1);
  shape.insert(shape.begin(), x.dim(0));
  return call.b.reshape(y, shape);
}

RuleTable makeRules() {
  RuleTable rules(hasNoEffect);
  for (const auto add :
       {addActivationRules, addAttentionRules, addAudioRules, addMergeRules, addNormalizationRules,
        addOperationRules, addProductRules, addRecurrentRules, addShapeRules, addTextRules, addWindowRules})
    add(rules);
  const std::shared_ptr<const Catalog> catalog = Catalog::shipped("keras");
  for (const OpSchema& op : catalog->ops()) {
    if (!actsOnlyInTraining(op.name)) continue;
    const bool augments = op.name.starts_with("Random");
    rules.add(op.name, onCall([augments](const LayerCall& call) {
                return augments ? call.realInput() : call.input();
              }));
  }
  rules.add("Identity", onCall([](const LayerCall& call) { return call.inputs(); }));
  rules.add("InputLayer", [](Builder& b, const NodeView& node) {
    return b.cast(node.input(0), parseDType(node.text("dtype")).value());
  });
  rules.add("TimeDistributed", onCall(timeDistributed));
  // A plain call of a model needs no rule.
  rules.add({"Functional", "Model", "Sequential"}, onCall([](const LayerCall& call) {
              Values arguments = call.all("input");
              for (const Value mask : call.all("mask")) arguments.push_back(mask);
              return call.node.call(call.node.subgraph("model"), arguments);
            }));
  rules.refuse("Lambda", "it is Python code, which opscope never runs");
  return rules;
}

}  // namespace

const RuleTable& rules() {
  static const RuleTable table = makeRules();
  return table;
}

OpNames inEachRank(const std::string& stem, const std::string& suffix) {
  OpNames ops(stem + "1D" + suffix);
  for (const int axes : {2, 3}) ops.names.push_back(fmt::format("{}{}D{}", stem, axes, suffix));
  return ops;
}

}  // namespace opscope::keras
