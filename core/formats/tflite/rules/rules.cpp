#include "formats/tflite/rules/rules.h"

#include "formats/lowering/control/control_flow.h"
#include "formats/lowering/control/rolled_loop.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/select_tf.h"

// The table, and the operators that call subgraphs or keep state.
namespace opscope::tflite {
namespace {

Values lowerIf(Builder& b, const NodeView& node) {
  std::optional<size_t> choice;
  if (const std::optional<bool> truth = truthOf(b, node.input(0))) choice = *truth ? 0 : 1;
  const std::vector branches = {node.subgraph("then_subgraph_index"), node.subgraph("else_subgraph_index")};
  return lowerBranches(b, node, choice, branches, node.rawInputs(1));
}

Values lowerWhile(Builder& b, const NodeView& node) {
  const GraphId condition = node.subgraph("cond_subgraph_index");
  const GraphId body = node.subgraph("body_subgraph_index");
  const auto goesOn = [&](const Values& state) {
    const Values results = node.call(condition, state);
    if (results.size() != 1) malformed("the loop's condition has {} outputs", results.size());
    return node.read(results[0]);
  };
  const auto step = [&](const Values& state) { return node.call(body, state); };
  if (const auto rolled = rollLoop(b, node, {node.rawInputs(), goesOn, step})) return *rolled;
  return lowerLoop(b, node.rawInputs(), [&](const Values& state) { return truthOf(b, goesOn(state)); }, step);
}

Values lowerCallOnce(Builder& /*b*/, const NodeView& node) {
  const GraphId setUp = node.subgraph("init_subgraph_index");
  if (node.repetition() == 0) node.call(setUp, {});
  return {};
}

Values lowerAssign(Builder& /*b*/, const NodeView& node) {
  node.assign(node.rawInput(0), node.input(1));
  return {};
}

Rule randomRule(Distribution distribution) {
  return [distribution](Builder& b, const NodeView& node) -> Values {
    auto key = static_cast<uint64_t>(node.integer("seed"));
    const auto stream = static_cast<uint64_t>(node.integer("seed2"));
    if (key == 0 && stream == 0) {
      key = node.seed();
      node.note("made-up random numbers");
    }
    const Dims shape = b.dims(node.input(0));
    // Each step of the generator gives four numbers, and a later call goes on where the last one stopped.
    const auto used = b.running() ? static_cast<uint64_t>(ceilDiv(product(shape), 4).value()) : 0;
    return {b.random(distribution, outputType(node), shape, key, {used * node.repetition(), stream})};
  };
}

bool hasNoEffect(const Node& node, const Attribute& attribute) {
  static constexpr std::string_view names[] = {
      // What the tensors say too.
      "quantized_bias_type", "output_type", "out_type", "idx_out_type", "in_data_type", "out_data_type",
      "depth_multiplier", "values_count", "num", "num_splits",
      // For the kernels of some types only.
      "pot_scale_int16", "asymmetric_quantize_inputs", "hidden_scale", "hidden_zero_point",
      // Here a bad index is always an error.
      "validate_indices"};
  // A custom operator's kernel looks up the keys that it knows, and passes over the rest.
  return isAmong(node, attribute, names) || (node.domain == customDomain && !node.op.starts_with("Flex"));
}

RuleTable makeRules() {
  RuleTable rules(hasNoEffect);
  rules.add("IF", lowerIf);
  rules.add("WHILE", lowerWhile);
  rules.add("CALL_ONCE", lowerCallOnce);
  rules.add("READ_VARIABLE", [](Builder&, const NodeView& node) { return node.input(0); });
  rules.add("ASSIGN_VARIABLE", lowerAssign);
  rules.add("RANDOM_UNIFORM", randomRule(Distribution::Uniform));
  rules.add("RANDOM_STANDARD_NORMAL", randomRule(Distribution::Normal));
  addFunctionRules(rules);
  addElementwiseRules(rules);
  addLayerRules(rules);
  addImageRules(rules);
  addAudioRules(rules);
  addRecurrentRules(rules);
  addShapeRules(rules);
  addIndexingRules(rules);
  addReductionRules(rules);
  rules.defer("Flex", selectTfRules);
  rules.refuse({"HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE"},
               "it works on a hash table");
  rules.refuse("SKIP_GRAM", "it works on text");
  rules.refuse(customDomain, "edgetpu-custom-op", "it is a program compiled for the Edge TPU");
  rules.refuse(customDomain, "ethos-u", "it is a program compiled for the Ethos-U");
  return rules;
}

}  // namespace

const RuleTable& allRules() {
  static const RuleTable rules = makeRules();
  return rules;
}

}  // namespace opscope::tflite
