#include "formats/tensorflow/writer.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/disguised.h"
#include "formats/tensorflow/graph_fields.h"
#include "formats/tensorflow/op_table.h"
#include "formats/tensorflow/roles.h"
#include "formats/tensorflow/tensor_proto.h"

namespace opscope::tensorflow {
namespace {

// A NodeDef that the model's file does not have.
class NewNode {
 public:
  NewNode(const std::string& name, std::string_view op, const std::vector<std::string>& inputs = {}) {
    message_.text(NodeName, name).text(NodeOp, op);
    for (const std::string& input : inputs) message_.text(NodeInputs, input);
  }

  NewNode& type(std::string_view key, DType dtype) {
    return add(key, wire::Writer().integer(TypeValue, codeOf(dtype)));
  }
  NewNode& text(std::string_view key, std::string_view value) {
    return add(key, wire::Writer().text(TextValue, value));
  }
  NewNode& shape(const Shape& shape) {
    return add("shape", wire::Writer().message(ShapeValue, encodeShape(shape)));
  }
  NewNode& value(const Tensor& tensor, int64_t typeCode) {
    return add("value", wire::Writer().message(TensorValue, encodeTensor(tensor, typeCode)));
  }
  wire::Writer& message() { return message_; }

 private:
  NewNode& add(std::string_view key, const wire::Writer& value) {
    message_.message(NodeAttributes, wire::Writer().text(1, key).message(2, value));
    return *this;
  }

  wire::Writer message_;
};

// TensorFlow is stricter about the names in a main graph than about those in functions.
std::string validName(std::string name) {
  const auto isInvalid = [](unsigned char c) {
    return std::isalnum(c) == 0 &&
           std::string_view("_./->").find(static_cast<char>(c)) == std::string_view::npos;
  };
  std::replace_if(name.begin(), name.end(), isInvalid, '_');
  return !name.empty() && (std::isalnum(static_cast<unsigned char>(name[0])) != 0 || name[0] == '.')
             ? name
             : "n" + name;
}

bool takesReference(const Node& node) {
  return writesVariable(node) || node.op.starts_with("Ref") || node.op.find("Apply") != std::string::npos ||
         node.op == "IsVariableInitialized" || node.op == "CountUpTo";
}

class GraphDefWriter {
 public:
  GraphDefWriter(const Model& model, wire::Message graphDef, const Part& part)
      : model_(model),
        part_(part),
        graph_(part.graph),
        graphDef_(graphDef),
        readers_(consumersOf(graph_)),
        valueNames_(graph_.values.size()) {
    for (const wire::Message& library : graphDef.messages(Library)) {
      for (const wire::Message& function : library.messages(LibraryFunctions)) {
        functions_.emplace(function.message(FunctionSignature).text(OpName), function);
      }
    }
  }

  WrittenPart write() {
    for (size_t id = 0; id < graph_.nodes.size(); ++id) {
      const std::string& name = nodeNames_.emplace_back(claim(qualifiedName(model_, part_.nodeOrigins[id])));
      const std::vector<ValueId>& outputs = graph_.nodes[id].outputs;
      for (size_t k = 0; k < outputs.size(); ++k) valueNames_[outputs[k]] = fmt::format("{}:{}", name, k);
    }
    for (const ValueId input : graph_.inputs) addPlaceholder(input);
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (graph_.values[id].producer == noId && graph_.values[id].weight) addVariable(id);
    }
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) addNode(id);
    addLibrary();
    if (const auto versions = graphDef_.find(Versions)) out_.copy(*versions);
    out_.message(DebugInfo, wire::Writer().text(1, partMark));  // In the list of source files.
    if (part_.disguise == nullptr) return {out_.data(), valueNames_};
    for (const auto* ports : {&graph_.inputs, &graph_.outputs}) {
      for (const ValueId port : *ports)
        part_.disguise->keepName(valueNames_[port].substr(0, valueNames_[port].rfind(':')));
    }
    return {disguisedGraph(out_.data(), *part_.disguise), valueNames_};
  }

 private:
  std::string claim(const std::string& name) { return names_.claim(validName(name)); }
  void add(NewNode node) { out_.message(GraphNodes, node.message()); }

  // For a node that stands in for a tensor's producer.
  std::string claimFor(ValueId id) {
    std::string name = qualifiedName(model_, part_.valueOrigins[id]);
    if (name.ends_with(":0")) name.resize(name.size() - 2);
    name = claim(name);
    valueNames_[id] = name + ":0";
    return name;
  }

  void addPlaceholder(ValueId id) {
    const TensorRef& origin = part_.valueOrigins[id];
    const TensorType& type = graph_.values[id].declared;
    const NodeId producer = valueAt(model_, origin).producer;
    if (producer != noId && isInteger(type.dtype) &&
        nodeAt(model_, {origin.scope, producer}).op.find("uantize") != std::string::npos) {
      unsupported("{} has one of TensorFlow's quantized types; start the part at a float tensor",
                  inQuotes(qualifiedName(model_, origin)));
    }
    add(NewNode(claimFor(id), "Placeholder").type("dtype", type.dtype).shape(type.shape));
  }

  Tensor weightsOf(const ValueInfo& value) const {
    const Tensor tensor = value.weight.value().load();
    return part_.hides(value) ? part_.disguise->replaced(tensor) : tensor;
  }

  // A variable that is only read becomes a constant. Any other gets its first value at the start of each run.
  void addVariable(ValueId id) {
    const TensorRef& origin = part_.valueOrigins[id];
    const NodeId producer = valueAt(model_, origin).producer;
    const bool isHandle = producer == noId || nodeAt(model_, {origin.scope, producer}).op == "VarHandleOp";
    const bool isOnlyRead = std::all_of(readers_[id].begin(), readers_[id].end(), [&](NodeId reader) {
      return isHandle ? graph_.nodes[reader].op == "ReadVariableOp" : !takesReference(graph_.nodes[reader]);
    });
    const std::string name = claimFor(id);
    const Tensor tensor =
        withContext("variable " + inQuotes(name), [&] { return weightsOf(graph_.values[id]); });
    const DType dtype = tensor.dtype();
    const std::string first = isOnlyRead ? name : claim(name + "/first_value");
    add(NewNode(first, "Const").type("dtype", dtype).value(tensor, codeOf(dtype)));
    if (isOnlyRead) {
      constants_.insert(id);
      return;
    }
    const std::string storage = claim(name + "/storage");
    add(NewNode(storage, isHandle ? "VarHandleOp" : "VariableV2")
            .type("dtype", dtype)
            .shape(tensor.type().shape)
            .text("shared_name", storage));
    if (!isHandle) return add(NewNode(name, "Assign", {storage, first}).type("T", dtype));
    const std::string assignment = claim(name + "/set");
    add(NewNode(assignment, "AssignVariableOp", {storage, first}).type("dtype", dtype));
    add(NewNode(name, "Identity", {storage, "^" + assignment}).type("T", DType::Resource));
  }

  const std::vector<wire::Message>& nodesOf(GraphId graph) {
    const auto [entry, isNew] = nodeMessages_.try_emplace(graph);
    if (isNew)
      entry->second = graph == 0 ? graphDef_.messages(GraphNodes)
                                 : functions_.at(model_.graphs[graph].name).messages(FunctionNodes);
    return entry->second;
  }

  void addNode(NodeId id) {
    const Node& node = graph_.nodes[id];
    const NodeRef& origin = part_.nodeOrigins[id];
    if (node.op.starts_with("HashTable")) {
      unsupported("the table {} is filled by a step of its own, which a part lacks; start after the look-up",
                  inQuotes(node.name));
    }
    std::vector<std::string> inputs;
    for (const ValueId input : node.inputs) {
      const std::string& name = valueNames_[input];
      inputs.push_back(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
    }
    for (const NodeId other : std::set(node.controlInputs.begin(), node.controlInputs.end()))
      inputs.push_back("^" + nodeNames_[other]);
    if (node.op == "ReadVariableOp" && !node.inputs.empty() && constants_.contains(node.inputs[0])) {
      return add(NewNode(nodeNames_[id], "Identity", inputs)
                     .type("T", graph_.values[node.inputs[0]].weight.value().dtype()));
    }
    NewNode copy(nodeNames_[id], node.op, inputs);
    copyRest(nodesOf(origin.scope.graph())[origin.node], graph_, node, false, copy);
    add(std::move(copy));
  }

  // All but the name, the op and the inputs. Outside a function, placement is left out: it names devices and
  // nodes that the part's user may not have.
  void copyRest(wire::Message message, const Graph& graph, const Node& node, bool withPlacement,
                NewNode& copy) {
    const bool hides =
        node.role == Role::Constant && !node.outputs.empty() && part_.hides(graph.values[node.outputs[0]]);
    for (const wire::Field& field : message) {
      if (field.number <= NodeInputs) continue;
      const std::string_view key = field.number == NodeAttributes ? Entry(field).key : "";
      if (!withPlacement && (field.number == NodeDevice || key == "_class")) continue;
      if (hides && key == "value") {
        // The stored type stays, since it may be a quantized one.
        copy.value(weightsOf(graph.values[node.outputs[0]]),
                   Entry(field).value.message(TensorValue).integer(1));
      } else {
        copy.message().copy(field);
      }
    }
    for (const GraphId called : node.calledGraphs()) {
      if (usedFunctions_.insert(called).second) pendingFunctions_.push_back(called);
    }
  }

  wire::Writer copyFunction(const Graph& function) {
    wire::Writer out;
    size_t next = 0;
    for (const wire::Field& field : functions_.at(function.name)) {
      if (field.number != FunctionNodes) {
        out.copy(field);
        continue;
      }
      const Node& node = function.nodes[next++];
      NewNode copy(node.name, node.op);
      for (const wire::Field& input : field.message()) {
        if (input.number == NodeInputs) copy.message().copy(input);
      }
      copyRest(field.message(), function, node, true, copy);
      out.message(FunctionNodes, copy.message());
    }
    return out;
  }

  void addLibrary() {
    wire::Writer library;
    while (!pendingFunctions_.empty()) {
      const GraphId function = pendingFunctions_.back();
      pendingFunctions_.pop_back();
      library.message(LibraryFunctions, copyFunction(model_.graphs[function]));
    }
    if (!library.data().empty()) out_.message(Library, library);
  }

  const Model& model_;
  const Part& part_;
  const Graph& graph_;
  wire::Message graphDef_;
  std::vector<std::vector<NodeId>> readers_;
  std::map<std::string_view, wire::Message> functions_;
  std::map<GraphId, std::vector<wire::Message>> nodeMessages_;
  DistinctNames names_;
  std::vector<std::string> nodeNames_;
  std::vector<std::string> valueNames_;
  std::set<ValueId> constants_;
  std::set<GraphId> usedFunctions_;
  std::vector<GraphId> pendingFunctions_;
  wire::Writer out_;
};

}  // namespace

WrittenPart writeGraphDef(const Model& model, wire::Message graphDef, const Part& part) {
  return GraphDefWriter(model, graphDef, part).write();
}

}  // namespace opscope::tensorflow
