#include "formats/lowering/control/control_flow.h"

#include "base/text.h"
#include "formats/lowering/control/rolled_loop.h"
#include "formats/pt2/rules/rules.h"

// Branches, loops, calls and assertions.
namespace opscope::pt2 {
namespace {

// Unread, so that one that a body does not use cannot fail it.
Values rawOperands(const Operator& op, std::string_view list) {
  Values operands;
  for (int i = 0; i < op.node.inputCount(); ++i) {
    if (op.node.node().inputNames[i].starts_with(list)) operands.push_back(op.node.rawInput(i));
  }
  return operands;
}

Values cond(const Operator& op) {
  const std::optional<bool> truth = truthOf(op.b, op.tensor("pred"));
  return lowerBranches(op.b, op.node, truth ? std::optional<size_t>(*truth ? 0 : 1) : std::nullopt,
                       {op.node.subgraph("true_graph"), op.node.subgraph("false_graph")},
                       rawOperands(op, "operands"));
}

Values whileLoop(const Operator& op) {
  const Values further = rawOperands(op, "operands");
  const auto call = [&](GraphId graph, Values state, size_t count) {
    state.insert(state.end(), further.begin(), further.end());
    Values results = op.node.call(graph, state);
    if (results.size() != count) unsupported("a body that overwrites its inputs is not implemented");
    return results;
  };
  const GraphId test = op.node.subgraph("cond_graph");
  const GraphId body = op.node.subgraph("body_graph");
  return lowerWhileLoop(
      op.b, op.node,
      {rawOperands(op, "carried"), [&](const Values& state) { return op.node.read(call(test, state, 1)[0]); },
       [&](const Values& state) { return call(body, state, state.size()); }});
}

// What autocast does is in the declared types of the body's results.
Values callBody(const Operator& op) {
  op.node.ignore({"enabled", "device_type", "cache_enabled", "identifier"});
  return op.node.call(op.node.subgraph("body"), rawOperands(op, "operands"));
}

Values assertTrue(const Operator& op) {
  const std::string message = op.node.text("assert_msg", "");
  if (truthOf(op.b, op.operand("self", DType::Bool)) == false)
    malformed("these inputs break what the model asserts: {}", printable(message, 300));
  return {};
}

// Types are checked at every node, and the ranges of sizes by assertions of their own.
Values assertMetadata(const Operator& op) {
  op.node.ignoreInputsFrom(0);
  op.node.ignore({"size", "stride", "min", "max"});
  return {};
}

}  // namespace

void addControlFlow(const AtenRules& rules) {
  const AtenRules higherOrder = rules.in("higher_order");
  higherOrder.add("cond", cond);
  higherOrder.add("while_loop", whileLoop);
  higherOrder.add({"wrap_with_set_grad_enabled", "wrap_with_autocast"}, callBody);
  rules.add({"_assert_scalar", "_assert_async"}, assertTrue);
  rules.add({"_assert_tensor_metadata", "sym_constrain_range", "sym_constrain_range_for_size"},
            assertMetadata);
}

}  // namespace opscope::pt2
