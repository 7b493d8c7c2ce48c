#include "formats/tensorflow/restore.h"

#include <numeric>

#include "base/data_files.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "formats/tensorflow/node_index.h"
#include "formats/tensorflow/roles.h"

namespace opscope::tensorflow {
namespace {

// Savers put one or two Identity nodes on an edge. The bound ends a cycle of them.
constexpr int maxIdentities = 8;

std::vector<NodeId> withAncestors(const Graph& graph, NodeId last) {
  std::vector<bool> seen(graph.nodes.size());
  std::vector<NodeId> nodes;
  const auto add = [&](NodeId id) {
    if (id == noId || seen[id]) return;
    seen[id] = true;
    nodes.push_back(id);
  };
  add(last);
  for (size_t done = 0; done < nodes.size();) {
    const Node& node = graph.nodes[nodes[done++]];
    for (const ValueId input : node.inputs) add(graph.values[input].producer);
    for (const NodeId other : node.controlInputs) add(other);
  }
  return nodes;
}

ValueId pastIdentities(const Graph& graph, ValueId value) {
  for (int step = 0; step < maxIdentities; ++step) {
    const NodeId id = graph.values[value].producer;
    if (id == noId || graph.nodes[id].op != "Identity" || graph.nodes[id].inputs.empty()) break;
    value = graph.nodes[id].inputs[0];
  }
  return value;
}

// Finds the assignments that running some nodes makes to the main graph's variables.
class AssignmentFinder {
 public:
  struct Assignment {
    ValueId variable;
    const Graph* graph;
    const Node* node;
  };

  AssignmentFinder(const Model& model, NodeId last) : model_(model), visited_(model.graphs.size()) {
    visit(model.graphs[0], withAncestors(model.graphs[0], last), {}, 0);
  }

  const std::vector<Assignment>& assignments() const { return assignments_; }

 private:
  // From a function's arguments to the variables that they are.
  using Bindings = std::map<ValueId, ValueId>;

  static ValueId variableAt(const Graph& graph, ValueId value, const Bindings& bindings, int depth) {
    value = pastIdentities(graph, value);
    if (depth == 0) return graph.values[value].isVariable() ? value : noId;
    const auto bound = bindings.find(value);
    return bound == bindings.end() ? noId : bound->second;
  }

  void visit(const Graph& graph, const std::vector<NodeId>& nodes, const Bindings& bindings, int depth) {
    for (const NodeId id : nodes) {
      const Node& node = graph.nodes[id];
      if (writesVariable(node)) {
        const ValueId variable = variableAt(graph, node.inputs[0], bindings, depth);
        if (variable != noId) assignments_.push_back({variable, &graph, &node});
      }
      if (node.role != Role::Call && !node.op.ends_with("PartitionedCall")) continue;
      for (const GraphId called : node.calledGraphs()) {
        if (visited_[called] || depth == limits::nestingDepth) continue;
        visited_[called] = true;
        const Graph& body = model_.graphs[called];
        Bindings inner;
        for (size_t i = 0; i < std::min(node.inputs.size(), body.inputs.size()); ++i) {
          inner[body.inputs[i]] = variableAt(graph, node.inputs[i], bindings, depth);
        }
        std::vector<NodeId> all(body.nodes.size());
        std::iota(all.begin(), all.end(), 0);
        visit(body, all, inner, depth + 1);
      }
    }
  }

  const Model& model_;
  std::vector<bool> visited_;
  std::vector<Assignment> assignments_;
};

// The constant lists of keys and slices that restore ops read, each loaded once.
class StringConstants {
 public:
  std::string at(const Graph& graph, const Node& node, size_t input, size_t position) {
    if (input >= node.inputs.size()) return "";
    const std::optional<Weight>& weight = graph.values[node.inputs[input]].weight;
    if (!weight || weight->dtype() != DType::String || position >= static_cast<size_t>(weight->size()))
      return "";
    Tensor& strings = loaded_[weight->identity()];
    if (!strings.valid()) strings = weight->load();
    return strings.strings()[position];
  }

 private:
  std::map<const void*, Tensor> loaded_;
};

Weight storedValue(const ValueInfo& variable, const Restored& restored, Checkpoint& checkpoint) {
  if (restored.key.empty())
    unsupported("it is restored from the checkpoint in a way that opscope cannot follow");
  Weight weight = checkpoint.tensor(restored.key, restored.slice);
  if (commonType(weight.type(), variable.declared) != variable.declared) {
    malformed("the checkpoint's {} is {}, but the variable is {}", inQuotes(restored.key),
              weight.type().toString(), variable.declared.toString());
  }
  return weight;
}

void withhold(ValueInfo& variable, const std::string& reason) {
  variable.weight.reset();
  variable.initializer = noId;
  variable.absence = reason;
}

}  // namespace

std::vector<Restored> traceRestore(const Model& model, NodeId restore) {
  std::vector<Restored> restored;
  StringConstants strings;
  const AssignmentFinder finder(model, restore);
  for (const auto& [variable, graph, node] : finder.assignments()) {
    Restored& entry = restored.emplace_back(Restored{.variable = variable});
    if (!isAssignment(*node)) continue;
    const ValueId value = pastIdentities(*graph, node->inputs[1]);
    const NodeId source = graph->values[value].producer;
    if (source == noId || !isRestore(graph->nodes[source])) continue;
    const Node& reader = graph->nodes[source];
    const size_t port = value - reader.outputs[0];
    entry.key = strings.at(*graph, reader, 1, port);
    entry.slice = strings.at(*graph, reader, 2, port);
  }
  return restored;
}

std::vector<Restored> restoreByName(const Graph& graph, const Checkpoint& checkpoint) {
  std::vector<Restored> restored;
  for (const Node& node : graph.nodes) {
    if (node.role == Role::Variable && checkpoint.contains(node.name))
      restored.push_back({node.outputs[0], node.name});
  }
  return restored;
}

bool fits(const Graph& graph, const std::vector<Restored>& restored, Checkpoint& checkpoint) {
  try {
    for (const Restored& entry : restored) storedValue(graph.values[entry.variable], entry, checkpoint);
  } catch (const Error&) {
    return false;
  }
  return !restored.empty();
}

void restoreVariables(Model& model, const std::vector<Restored>& restored, Checkpoint& checkpoint) {
  if (restored.empty()) return;
  model.properties.emplace_back("Checkpoint", checkpoint.prefix());
  if (const size_t count = prefixesIn(model.dataFiles->folder()).size();
      count > 1 && checkpoint.prefix().find('/') == std::string::npos)
    model.properties.emplace_back("Checkpoints in the folder", std::to_string(count));
  std::map<std::string, std::vector<Restored>> failures;
  for (const Restored& entry : restored) {
    ValueInfo& variable = model.graphs[0].values[entry.variable];
    try {
      variable.weight = storedValue(variable, entry, checkpoint);
    } catch (const Error& error) {
      failures[error.what()].push_back(entry);
    }
  }
  for (const auto& [reason, entries] : failures) withholdVariables(model, entries, reason);
}

void withholdVariables(Model& model, const std::vector<Restored>& restored, const std::string& reason) {
  if (restored.empty()) return;
  Graph& graph = model.graphs[0];
  for (const Restored& entry : restored) withhold(graph.values[entry.variable], reason);
  const NodeId first = graph.values[restored[0].variable].producer;
  if (restored.size() == 1 && first != noId) {
    model.problems.push_back(
        {fmt::format("{} has no value: {}", describeNode(graph, first), reason), 0, first});
  } else {
    model.problems.push_back({fmt::format("{} variables have no value: {}", restored.size(), reason)});
  }
}

void applyInitOp(Model& model, NodeId initOp) {
  Graph& main = model.graphs[0];
  const AssignmentFinder finder(model, initOp);
  std::map<ValueId, int> writes;
  for (const auto& [id, graph, node] : finder.assignments()) {
    ValueInfo& variable = main.values[id];
    if (++writes[id] == 1 && graph == &main && isAssignment(*node)) {
      withhold(variable, "");
      variable.initializer = node->inputs[1];
    } else {
      withholdVariables(model, {{.variable = id}},
                        "the model's init op changes it in a way that opscope cannot follow");
    }
  }
}

void shareVariables(Model& model) {
  std::map<std::string_view, const ValueInfo*> sources;
  for (const ValueInfo& value : model.graphs[0].values) {
    if (value.isVariable() && (value.weight || !value.absence.empty()))
      sources.emplace(value.variableKey, &value);
  }
  for (Graph& graph : model.graphs) {
    for (ValueInfo& value : graph.values) {
      const auto found = value.isVariable() ? sources.find(value.variableKey) : sources.end();
      if (found == sources.end() || found->second == &value) continue;
      withhold(value, found->second->absence);
      value.weight = found->second->weight;
    }
  }
}

}  // namespace opscope::tensorflow
