#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/lowering/control/list_ops.h"
#include "formats/lowering/control/rolled_loop.h"
#include "formats/tensorflow/state/state_rules.h"

namespace opscope::tensorflow {
namespace {

// A resource handle stays a handle, while a reference variable is read.
Values lowerIdentity(Builder& /*b*/, const NodeView& node) {
  if (node.op() == "Print") node.ignoreInputsFrom(1);
  Values results;
  for (int i = 0; i < node.outputCount(); ++i) {
    if (!node.hasInput(i)) malformed("input {} is missing", i);
    const Value raw = node.rawInput(i);
    const bool reads = node.outputInfo(i).declared.dtype != DType::Resource && node.isVariable(raw);
    results.push_back(reads ? node.read(raw) : raw);
  }
  return results;
}

Values lowerEnsureShape(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Shape shape = mergeShapes(x.type().shape, node.shape("shape"));
  return {shape == x.type().shape ? x : b.unknown({x.type().dtype, shape})};
}

// TensorFlow stops here, but users come to see where the NaN goes.
Values lowerCheckNumerics(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  if (b.running() && std::isnan(b.number(b.reduceAll(ReduceKind::Sum, x * 0)))) {
    node.note("TensorFlow would stop here, as the tensor holds NaN or infinity");
  }
  return {x};
}

// The texts among an Assert's data that are stored in the graph.
std::string assertionText(const NodeView& node) {
  std::vector<std::string> parts;
  for (int i = 1; i < node.inputCount(); ++i) {
    const std::optional<Weight>& weight = node.inputInfo(i).weight;
    if (weight && weight->dtype() == DType::String && weight->size() == 1)
      parts.push_back(weight->load().strings()[0]);
  }
  return printable(joined(parts, " "), 300);
}

Values lowerAssert(Builder& b, const NodeView& node) {
  node.ignoreInputsFrom(0);  // It has no result.
  if (b.running() && truthOf(b, node.input(0)) == false)
    malformed("the assertion fails: {}", assertionText(node));
  return {};
}

// A scalar is true if it is not zero or "", and any other tensor if it has elements.
std::optional<bool> toBool(Builder& b, Value x) {
  if (!x.type().shape) return std::nullopt;
  if (x.rank() > 0) return x.size().isInteger() ? std::optional(x.size().value() > 0) : std::nullopt;
  if (x.type().dtype != DType::String) return truthOf(b, x);
  const std::optional<Tensor> text = b.tryEvaluate(x);
  return text ? std::optional(!text->strings()[0].empty()) : std::nullopt;
}

Values lowerToBool(Builder& b, const NodeView& node) {
  const std::optional<bool> truth = toBool(b, node.input(0));
  return {truth ? b.scalar(DType::Bool, *truth ? 1 : 0) : b.unknown({DType::Bool, Dims()})};
}

Values lowerIf(Builder& b, const NodeView& node) {
  const std::optional<bool> truth = toBool(b, node.input(0));
  const std::optional<size_t> choice = truth ? std::optional<size_t>(*truth ? 0 : 1) : std::nullopt;
  return lowerBranches(b, node, choice, {node.subgraph("then_branch"), node.subgraph("else_branch")},
                       node.rawInputs(1));
}

Values lowerCaseOp(Builder& b, const NodeView& node) {
  const std::vector<GraphId> branches = node.subgraphs("branches");
  std::optional<size_t> choice;
  if (const Value index = node.input(0); b.tryEvaluate(index)) {
    // An index out of range, negative too, takes the last branch.
    choice = std::min(static_cast<size_t>(b.integer(index)), branches.size() - 1);
  }
  return lowerBranches(b, node, choice, branches, node.rawInputs(1));
}

Values lowerWhile(Builder& b, const NodeView& node) {
  const GraphId body = node.subgraph("body");
  const auto condition = [&](const Values& state) {
    const Values results = node.call(node.subgraph("cond"), state);
    if (results.size() != 1) malformed("the condition gives {} values", results.size());
    return node.read(results[0]);
  };
  const auto step = [&](const Values& state) { return node.call(body, state); };
  const auto scalarCondition = [&](const Values& state) {
    const Value x = condition(state);
    return x.rank() == 0 ? x : throw NotRollable();
  };
  if (const auto rolled = rollLoop(b, node, {node.rawInputs(), scalarCondition, step})) return *rolled;
  return lowerLoop(b, node.rawInputs(), [&](const Values& state) { return toBool(b, condition(state)); }, step);
}

// Keras chooses between a cuDNN layer and a portable one with this.
Values lowerDeviceIndex(Builder& b, const NodeView& node) {
  const std::vector<std::string> names = node.texts("device_names");
  return {b.fromDim(std::find(names.begin(), names.end(), "CPU") - names.begin(), DType::Int32)};
}

// A branch gives this for an output that only the other branch computes.
Values lowerFakeParam(Builder& b, const NodeView& node) {
  if (b.running()) unsupported("it stands for a value that is never computed");
  return {b.unknown({node.dtype("dtype"), node.shape("shape")})};
}

}  // namespace

void addControlRules(RuleTable& rules) {
  rules.add({"Identity", "IdentityN", "Snapshot", "DeepCopy", "StopGradient", "PreventGradient",
             "GuaranteeConst", "DebugGradientIdentity", "DebugIdentity", "DebugIdentityV2", "DebugIdentityV3",
             "Print", "LoopCond", "PlaceholderWithDefault", "_ListToArray", "_ArrayToList"},
            lowerIdentity);
  rules.add("RefIdentity", [](Builder&, const NodeView& node) { return node.rawInputs(); });
  rules.add({"NoOp", "ControlTrigger", "PrintV2", "_Retval"}, doNothing);
  rules.add("EnsureShape", lowerEnsureShape);
  rules.add("Assert", lowerAssert);
  rules.add({"CheckNumerics", "CheckNumericsV2"}, lowerCheckNumerics);

  // For calls that are plumbing. The runner makes all others itself.
  rules.add({"PartitionedCall", "StatefulPartitionedCall"},
            [](Builder&, const NodeView& node) { return node.call(node.subgraph("f"), node.rawInputs()); });
  for (const std::string prefix : {"", "Stateless"}) {
    rules.add(prefix + "If", lowerIf);
    rules.add(prefix + "Case", lowerCaseOp);
    rules.add(prefix + "While", lowerWhile);
  }
  rules.add("ToBool", lowerToBool);
  rules.add("DeviceIndex", lowerDeviceIndex);
  rules.add("FakeParam", lowerFakeParam);

  rules.refuse("Placeholder",
               "it only serves to save or set up the model, and has no value unless it is fed");
  rules.refuse("Const", "it has no value");
}

}  // namespace opscope::tensorflow
