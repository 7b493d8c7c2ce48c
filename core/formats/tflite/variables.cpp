#include "formats/tflite/variables.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace opscope::tflite {
namespace {

bool isBuiltin(const Node& node, std::string_view op) { return node.op == op && node.domain.empty(); }

std::string textOf(const Node& node, std::string_view name) {
  const auto* text = std::get_if<std::string>(node.attribute(name));
  return text != nullptr ? *text : "";
}

// The handle that a node reads or assigns through, and the tensor that it gives or takes.
std::pair<ValueId, ValueId> accessOf(const Node& node) {
  if (isBuiltin(node, "READ_VARIABLE") && !node.inputs.empty() && !node.outputs.empty()) {
    return {node.inputs[0], node.outputs[0]};
  }
  if (isBuiltin(node, "ASSIGN_VARIABLE") && node.inputs.size() > 1) return {node.inputs[0], node.inputs[1]};
  return {noId, noId};
}

void declareVariables(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!isBuiltin(node, "VAR_HANDLE") || node.outputs.empty() || node.outputs[0] == noId) continue;
    node.role = Role::Variable;
    ValueInfo& handle = graph.values[node.outputs[0]];
    handle.variableKey = textOf(node, "container") + "/" + textOf(node, "shared_name");
    handle.declared = {};
  }
  for (const Node& node : graph.nodes) {
    const auto [handle, content] = accessOf(node);
    if (handle == noId || content == noId) continue;
    ValueInfo& variable = graph.values[handle];
    if (!variable.isVariable() || variable.declared.dtype != DType::Unknown) continue;
    variable.declared = graph.values[content].declared;
    variable.quantization = graph.values[content].quantization;
  }
}

// For each graph, whether it or anything that it calls uses a variable.
std::vector<bool> statefulGraphs(const Model& model) {
  std::vector<std::vector<GraphId>> callers(model.graphs.size());
  std::vector<GraphId> pending;
  for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
    const Graph& graph = model.graphs[id];
    for (const Node& node : graph.nodes) {
      for (const GraphId called : node.calledGraphs()) callers[called].push_back(id);
      if (accessOf(node).first != noId) pending.push_back(id);
    }
    if (std::any_of(graph.values.begin(), graph.values.end(), std::mem_fn(&ValueInfo::isVariable))) {
      pending.push_back(id);
    }
  }
  std::vector<bool> stateful(model.graphs.size());
  while (!pending.empty()) {
    const GraphId id = pending.back();
    pending.pop_back();
    if (!stateful[id]) pending.insert(pending.end(), callers[id].begin(), callers[id].end());
    stateful[id] = true;
  }
  return stateful;
}

// Chains the uses of each variable. A node that may use any variable joins all the chains.
class AccessOrder {
 public:
  std::vector<NodeId> use(const std::vector<std::string_view>& keys, NodeId node) {
    std::vector<NodeId> earlier;
    for (const std::string_view key : keys) {
      NodeId& last = lastUses_.try_emplace(key, barrier_).first->second;
      if (last != noId && last != node) earlier.push_back(last);
      last = node;
    }
    return distinct(std::move(earlier));
  }

  std::vector<NodeId> useAll(NodeId node) {
    std::vector<NodeId> earlier = ends();
    lastUses_.clear();
    barrier_ = node;
    return earlier;
  }

  std::vector<NodeId> ends() const {
    if (lastUses_.empty() && barrier_ != noId) return {barrier_};
    std::vector<NodeId> nodes;
    for (const auto& use : lastUses_) nodes.push_back(use.second);
    return distinct(std::move(nodes));
  }

 private:
  static std::vector<NodeId> distinct(std::vector<NodeId> nodes) {
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
  }

  std::map<std::string_view, NodeId> lastUses_;
  NodeId barrier_ = noId;
};

void orderAccesses(Graph& graph, const std::vector<bool>& stateful) {
  AccessOrder order;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    const std::vector<GraphId> called = node.calledGraphs();
    const ValueId handle = accessOf(node).first;
    const bool handleWasPassedIn = handle != noId && !graph.values[handle].isVariable();
    if (handleWasPassedIn ||
        std::any_of(called.begin(), called.end(), [&](GraphId g) { return stateful[g]; })) {
      node.controlInputs = order.useAll(id);
      continue;
    }
    std::vector<std::string_view> keys;
    for (const ValueId input : node.inputs) {
      if (input != noId && graph.values[input].isVariable())
        keys.emplace_back(graph.values[input].variableKey);
    }
    node.controlInputs = order.use(keys, id);
  }
  graph.controlOutputs = order.ends();
}

}  // namespace

void linkVariables(Model& model) {
  for (Graph& graph : model.graphs) declareVariables(graph);
  const std::vector<bool> stateful = statefulGraphs(model);
  for (Graph& graph : model.graphs) orderAccesses(graph, stateful);
}

}  // namespace opscope::tflite
