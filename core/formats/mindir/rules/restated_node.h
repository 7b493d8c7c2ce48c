#pragma once

#include <map>

#include "formats/lowering/rule_table.h"

namespace opscope::mindir {

// Shows a node to another format's rule in that format's terms. Inputs and attributes keep their positions,
// so what the rule reads counts as read of the original.
class RestatedNode : public NodeView {
 public:
  explicit RestatedNode(const NodeView& original) : stated(original.node()), original_(original) {}

  Node stated;
  std::map<int, Value> replacedInputs;

  Values lower(Builder& b, const RuleTable& rules) const {
    const Rule* rule = rules.find("", stated.op);
    if (rule == nullptr) unsupported("opscope has no rule for it");
    reads() = original_.reads();
    Values results = (*rule)(b, *this);
    original_.reads() = reads();
    return results;
  }

  const Model& model() const override { return original_.model(); }
  const Graph& graph() const override { return original_.graph(); }
  const Node& node() const override { return stated; }
  Value read(Value raw) const override { return original_.read(raw); }
  Values call(GraphId graph, const Values& arguments) const override {
    return original_.call(graph, arguments);
  }
  void assign(Value handle, Value value) const override { original_.assign(handle, value); }
  bool isVariable(Value raw) const override { return original_.isVariable(raw); }
  bool isInitialized(Value handle) const override { return original_.isInitialized(handle); }
  uint64_t seed() const override { return original_.seed(); }
  int64_t repetition() const override { return original_.repetition(); }
  void note(const std::string& text) const override { original_.note(text); }

 private:
  Value valueOfInput(int index) const override {
    const auto found = replacedInputs.find(index);
    return found == replacedInputs.end() ? original_.rawInput(index) : found->second;
  }

  const NodeView& original_;
};

}  // namespace opscope::mindir
