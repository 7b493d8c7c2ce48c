#include "formats/tflite/rules/rules.h"

#include "formats/lowering/control_flow.h"
#include "formats/tensorflow/rules/rules.h"
#include "formats/tensorflow/state/state_rules.h"
#include "formats/tflite/rules/operands.h"
#include "model/catalog.h"

// The table, and the operators that call subgraphs, keep state or stand for an op of TensorFlow.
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
  const auto proceed = [&](const Values& state) {
    const Values results = node.call(condition, state);
    if (results.size() != 1) malformed("the loop's condition has {} outputs", results.size());
    return truthOf(b, node.read(results[0]));
  };
  return lowerLoop(b, node.rawInputs(), proceed, [&](const Values& state) { return node.call(body, state); });
}

Values lowerCallOnce(Builder& /*b*/, const NodeView& node) {
  if (node.repetition() == 0) node.call(node.subgraph("init_subgraph_index"), {});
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

// Shows a Select TF operator to a rule as the TensorFlow node that it was converted from.
class SelectTfView final : public NodeView {
 public:
  SelectTfView(const NodeView& view, const OpSchema& schema) : view_(view), node_(view.node()) {
    node_.op = schema.name;
    node_.domain.clear();
    node_.schema = &schema;
  }

  const Model& model() const override { return view_.model(); }
  const Graph& graph() const override { return view_.graph(); }
  const Node& node() const override { return node_; }
  Value rawInput(int index) const override { return view_.rawInput(index); }
  Value read(Value raw) const override { return view_.read(raw); }
  Values call(GraphId graph, const Values& arguments) const override { return view_.call(graph, arguments); }
  void assign(Value handle, Value value) const override { view_.assign(handle, value); }
  bool isVariable(Value raw) const override { return view_.isVariable(raw); }
  bool isInitialized(Value handle) const override { return view_.isInitialized(handle); }
  uint64_t seed() const override { return view_.seed(); }
  int64_t repetition() const override { return view_.repetition(); }
  void note(const std::string& text) const override { view_.note(text); }

 private:
  const NodeView& view_;
  Node node_;
};

// TensorFlow's variables and TensorArrays are left out: their rules need what only its own reader works out.
void addSelectTfRules(RuleTable& rules) {
  RuleTable computing;
  RuleTable lists;
  tensorflow::addComputeRules(computing);
  tensorflow::addListRules(lists);
  for (const char* op : {"Identity", "IdentityN", "Snapshot", "StopGradient"}) {
    computing.add(op, [](Builder&, const NodeView& node) { return node.rawInputs(); });
  }
  const std::shared_ptr<const Catalog> catalog = Catalog::shipped("tensorflow");
  for (const OpSchema& op : catalog->ops()) {
    const bool onList = op.name.find("TensorList") != std::string::npos;
    const Rule* rule = (onList ? lists : computing).find("", op.name);
    if (rule == nullptr) {
      const std::string reason = computing.refusal("", op.name);
      if (!reason.empty()) rules.refuse(customDomain, "Flex" + op.name, reason);
      continue;
    }
    rules.add(customDomain, "Flex" + op.name, [rule = *rule, &op](Builder& b, const NodeView& node) {
      if (node.has("custom_options")) unsupported("its TensorFlow attributes cannot be read");
      return rule(b, SelectTfView(node, op));
    });
  }
}

RuleTable makeRules() {
  RuleTable rules;
  rules.add("IF", lowerIf);
  rules.add("WHILE", lowerWhile);
  rules.add("CALL_ONCE", lowerCallOnce);
  rules.add("READ_VARIABLE", [](Builder&, const NodeView& node) { return Values{node.input(0)}; });
  rules.add("ASSIGN_VARIABLE", lowerAssign);
  rules.add("RANDOM_UNIFORM", randomRule(Distribution::Uniform));
  rules.add("RANDOM_STANDARD_NORMAL", randomRule(Distribution::Normal));
  addElementwiseRules(rules);
  addLayerRules(rules);
  addImageRules(rules);
  addAudioRules(rules);
  addRecurrentRules(rules);
  addShapeRules(rules);
  addIndexingRules(rules);
  addReductionRules(rules);
  addSelectTfRules(rules);
  for (const char* op : {"HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE"}) {
    rules.refuse(op, "it works on a hash table");
  }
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
