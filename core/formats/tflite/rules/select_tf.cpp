#include "formats/tflite/rules/select_tf.h"

#include "formats/tensorflow/rules/rules.h"
#include "formats/tensorflow/state/state_rules.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"
#include "model/catalog.h"

namespace opscope::tflite {
namespace {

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

  Value read(Value raw) const override { return view_.read(raw); }
  Values call(GraphId graph, const Values& arguments) const override { return view_.call(graph, arguments); }
  void assign(Value handle, Value value) const override { view_.assign(handle, value); }
  bool isVariable(Value raw) const override { return view_.isVariable(raw); }
  bool isInitialized(Value handle) const override { return view_.isInitialized(handle); }
  uint64_t seed() const override { return view_.seed(); }
  int64_t repetition() const override { return view_.repetition(); }
  void note(const std::string& text) const override { view_.note(text); }

 private:
  Value valueOfInput(int index) const override { return view_.rawInput(index); }

  const NodeView& view_;
  Node node_;
};

// TensorFlow's variables and TensorArrays are left out: their rules need what only its own reader works out.
RuleTable buildRules() {
  RuleTable rules;
  RuleTable computing;
  RuleTable lists;
  tensorflow::addComputeRules(computing);
  tensorflow::addListRules(lists);
  computing.add({"Identity", "IdentityN", "Snapshot", "StopGradient"},
                [](Builder&, const NodeView& node) { return node.rawInputs(); });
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
      const SelectTfView view(node, op);
      Values results = rule(b, view);
      node.reads() = view.reads();
      for (const Attribute& attribute : node.node().attributes) {
        if (isDefault(attribute, &op) || tensorflow::hasNoEffect(view.node(), attribute))
          node.ignore({attribute.name});
      }
      return results;
    });
  }
  return rules;
}

}  // namespace

const RuleTable& selectTfRules() {
  static const RuleTable rules = buildRules();
  return rules;
}

}  // namespace opscope::tflite
