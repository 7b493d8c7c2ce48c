#include "formats/tensorflow/object_graph.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/tensor_proto.h"

namespace opscope::tensorflow {
namespace {

enum TreeField : uint32_t { Objects = 1, Functions = 2 };
enum ObjectField : uint32_t { Children = 1, CheckpointEntries = 2, Method = 6, Variable = 7, Constant = 9 };
enum VariableField : uint32_t { VariableType = 1, VariableShape = 2, VariableName = 6 };
enum FunctionField : uint32_t { Captures = 2, TracedArguments = 3 };

// Whether a function was traced with an argument that is True, which is nearly always `training`.
bool holdsTrue(wire::Message value) {
  enum : uint32_t { Bool = 14, List = 51, Tuple = 52, Dictionary = 53 };
  for (const wire::Field& field : value) {
    if (field.number == Bool) return field.flag();
    if (field.number < List || field.number > Dictionary) continue;
    for (const wire::Message item : field.message().messages(1)) {
      if (holdsTrue(field.number == Dictionary ? item.message(2) : item)) return true;
    }
  }
  return false;
}

class ObjectGraphReader {
 public:
  ObjectGraphReader(Model& model, wire::Message tree)
      : model_(model), objects_(tree.messages(Objects)), functions_(mapAt(tree, Functions)) {
    for (GraphId id = 1; id < std::ssize(model.graphs); ++id) graphs_.emplace(model.graphs[id].name, id);
  }

  void bindCaptures(const NodeIndex& mainNodes, const std::map<int64_t, ValueId>& variables) {
    for (const auto& [name, function] : functions_) {
      if (!graphs_.contains(name)) continue;
      Graph& graph = model_.graphs[graphs_.at(name)];
      const Ints captures = capturesOf(function);
      if (captures.size() > graph.inputs.size()) continue;
      for (size_t i = 0; i < captures.size(); ++i) {
        const auto variable = variables.find(captures[i]);
        const ValueId outer = variable != variables.end()
                                  ? variable->second
                                  : mainNodes.tensor(object(captures[i]).message(Constant).text(1));
        if (outer != noId) bind(graph.values[graph.inputs[graph.inputs.size() - captures.size() + i]], outer);
      }
    }
  }

  std::map<int64_t, ValueId> findVariables() {
    std::map<int64_t, ValueId> variables = capturedVariables();
    Graph& main = model_.graphs[0];
    // Nodes bear the variables' names, unless some had to be made unique.
    std::map<std::string, ValueId, std::less<>> byName;
    const bool unique = variableNamesAreUnique();
    for (ValueId id = 0; unique && id < std::ssize(main.values); ++id) {
      if (main.values[id].isVariable()) byName.emplace(main.values[id].variableKey, id);
    }
    for (int64_t id = 0; id < std::ssize(objects_); ++id) {
      if (!objects_[id].find(Variable) || variables.contains(id)) continue;
      const wire::Message variable = objects_[id].message(Variable);
      const auto named = byName.find(variable.text(VariableName));
      const std::string key = fmt::format("{} (object {})", variable.text(VariableName), id);
      variables[id] = named != byName.end()
                          ? named->second
                          : main.addValue({.name = key,
                                           .declared = {dtypeOfCode(variable.integer(VariableType)),
                                                        readShape(variable.message(VariableShape))},
                                           .variableKey = key});
    }
    retireOtherVariables(variables);
    return variables;
  }

  void addMethodSignatures() {
    std::map<std::string_view, wire::Message> methods;
    for (const wire::Message child : object(0).messages(Children))
      methods[child.text(2)] = object(child.integer(1)).message(Method);
    addTraces("__call__", methods["__call__"]);
    for (const auto& [name, method] : methods) {
      if (name != "__call__") addTraces(name, method);
    }
  }

 private:
  wire::Message object(int64_t id) const {
    return id >= 0 && id < std::ssize(objects_) ? objects_[id] : wire::Message();
  }

  static Ints capturesOf(wire::Message function) {
    Ints captures;
    for (const wire::Field& field : function) {
      if (field.number == Captures) field.appendTo(captures);
    }
    return captures;
  }

  // A call in the main graph passes a function's captures as its last inputs.
  std::map<int64_t, ValueId> capturedVariables() const {
    const Graph& main = model_.graphs[0];
    std::map<int64_t, ValueId> variables;
    for (const Node& node : main.nodes) {
      for (const GraphId called : node.calledGraphs()) {
        const auto function = functions_.find(model_.graphs[called].name);
        if (function == functions_.end()) continue;
        const Ints captures = capturesOf(function->second);
        for (size_t i = 0; i < captures.size() && captures.size() <= node.inputs.size(); ++i) {
          const ValueId input = node.inputs[node.inputs.size() - captures.size() + i];
          if (main.values[input].isVariable()) variables[captures[i]] = input;
        }
      }
    }
    return variables;
  }

  // These nodes stand for variables that have just been added, but nothing tells for which.
  void retireOtherVariables(const std::map<int64_t, ValueId>& variables) {
    std::set<ValueId> known;
    for (const auto& [object, variable] : variables) known.insert(variable);
    std::vector<ValueInfo>& values = model_.graphs[0].values;
    for (ValueId id = 0; !known.empty() && id < std::ssize(values); ++id) {
      if (!values[id].isVariable() || known.contains(id)) continue;
      values[id].variableKey.clear();
      values[id].absence =
          "the SavedModel has no saver, and does not say which of its variables this node is";
    }
  }

  bool variableNamesAreUnique() const {
    std::set<std::string_view> names;
    return std::ranges::all_of(objects_, [&](wire::Message object) {
      return !object.find(Variable) || names.insert(object.message(Variable).text(VariableName)).second;
    });
  }

  void bind(ValueInfo& argument, ValueId id) const {
    const ValueInfo& outer = model_.graphs[0].values[id];
    argument.declared = outer.declared;
    argument.weight = outer.weight;
    argument.variableKey = outer.variableKey;
  }

  // A method has one function for each kind of arguments that it was called with.
  void addTraces(std::string_view name, wire::Message method) {
    std::vector<std::string_view> traces;
    for (const wire::Field& field : method) {
      if (field.number == 1 && graphs_.contains(field.text()) && functions_.contains(field.text()))
        traces.push_back(field.text());
    }
    std::stable_partition(traces.begin(), traces.end(), [&](std::string_view trace) {
      return !holdsTrue(functions_.at(trace).message(TracedArguments));
    });
    for (size_t i = 0; i < traces.size(); ++i)
      addSignature(i == 0 ? std::string(name) : fmt::format("{}_{}", name, i), traces[i]);
  }

  void addSignature(std::string name, std::string_view trace) {
    Signature signature{.name = std::move(name), .graph = graphs_.at(trace)};
    const Graph& graph = model_.graphs[signature.graph];
    const size_t captured = capturesOf(functions_.at(trace)).size();
    for (size_t i = 0; i + captured < graph.inputs.size(); ++i)
      signature.inputs.push_back({graph.valueName(graph.inputs[i]), graph.inputs[i]});
    for (size_t i = 0; i < graph.outputs.size(); ++i)
      signature.outputs.push_back({graph.outputNames[i], graph.outputs[i]});
    model_.signatures.push_back(std::move(signature));
  }

  Model& model_;
  std::vector<wire::Message> objects_;
  std::map<std::string_view, wire::Message> functions_;
  std::map<std::string_view, GraphId> graphs_;
};

// The checkpoint has its own copy of the tree, numbered alike, which names each object's key.
std::vector<std::string> keysOfObjects(Checkpoint& checkpoint) {
  constexpr uint32_t checkpointKey = 3;
  std::vector<std::string> keys;
  try {
    const Weight stored = checkpoint.tensor("_CHECKPOINTABLE_OBJECT_GRAPH");
    if (stored.type() != TensorType{DType::String, Dims()}) return {};
    const Tensor tree = stored.load();
    for (const wire::Message object : wire::Message(asBytes(tree.strings()[0])).messages(Objects))
      keys.emplace_back(object.message(CheckpointEntries).text(checkpointKey));
  } catch (const Error&) {
    return {};  // TensorFlow 1 wrote no tree, and signatures run without one.
  }
  return keys;
}

}  // namespace

std::map<int64_t, ValueId> variablesByObject(const std::vector<Restored>& restored, Checkpoint& checkpoint) {
  std::map<std::string_view, ValueId> byKey;
  for (const Restored& entry : restored) {
    if (entry.slice.empty() && !entry.key.empty()) byKey.emplace(entry.key, entry.variable);
  }
  std::map<int64_t, ValueId> variables;
  const std::vector<std::string> keys = keysOfObjects(checkpoint);
  for (int64_t id = 0; id < std::ssize(keys); ++id) {
    if (const auto found = byKey.find(keys[id]); found != byKey.end()) variables[id] = found->second;
  }
  return variables;
}

std::map<int64_t, ValueId> findObjectVariables(Model& model, wire::Message objectGraph) {
  return ObjectGraphReader(model, objectGraph).findVariables();
}

std::vector<Restored> restoreByObject(const std::map<int64_t, ValueId>& variables, Checkpoint& checkpoint) {
  const std::vector<std::string> keys = keysOfObjects(checkpoint);
  std::vector<Restored> restored;
  restored.reserve(variables.size());
  for (const auto& [id, variable] : variables)
    restored.push_back({variable, id >= 0 && id < std::ssize(keys) ? keys[id] : ""});
  return restored;
}

void readObjectGraph(Model& model, wire::Message objectGraph, const NodeIndex& mainNodes,
                     const std::map<int64_t, ValueId>& variables) {
  ObjectGraphReader reader(model, objectGraph);
  reader.bindCaptures(mainNodes, variables);
  if (model.signatures.empty()) reader.addMethodSignatures();
}

}  // namespace opscope::tensorflow
