#include "formats/tensorflow/graph_def.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/graph_fields.h"
#include "formats/tensorflow/node_index.h"
#include "formats/tensorflow/op_table.h"
#include "model/size_limits.h"

namespace opscope::tensorflow {
namespace {

// Up to this version of the format, an empty Placeholder shape meant any shape.
constexpr int64_t lastLegacyProducer = 21;
// The name that gives each VarHandleOp a variable of its own.
constexpr std::string_view anonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
constexpr std::string_view outputShapesKey = "_output_shapes";

// What all graphs of one file share.
struct FileContext {
  Model& model;
  const Task& task;
  OpTable ops;
  int64_t producer = 0;
  OutputBudget outputs;
};

// Reads the main graph or one function: first the nodes, then the edges, since a node may precede its inputs.
class GraphReader {
 public:
  GraphReader(FileContext& file, GraphId id) : file_(file), id_(id), graph_(file.model.graphs[id]) {}

  void readMain(wire::Message graphDef) { readNodes(graphDef, GraphNodes); }

  void readFunction(wire::Message function) {
    const wire::Message signature = function.message(FunctionSignature);
    graph_.name = signature.text(OpName);
    readArguments(function, signature);
    readNodes(function, FunctionNodes);
    readResults(function, signature);
  }

 private:
  struct PortRange {
    size_t first = 0;
    size_t end = 0;
  };

  void addProblem(NodeId node, const std::string& text) {
    const std::string where = node == noId ? "function " + inQuotes(graph_.name) : describeNode(graph_, node);
    file_.model.problems.push_back({where + ": " + text, id_, node});
  }

  ValueId addValue(std::string name, DType dtype, NodeId producer) {
    ValueInfo& value = graph_.values.emplace_back();
    value.name = std::move(name);
    value.declared.dtype = dtype;
    value.producer = producer;
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  void addOutput(NodeId id, DType dtype) {
    Node& node = graph_.nodes[id];
    file_.outputs.spend(node.outputs.size());
    node.outputs.push_back(addValue(node.name + ':' + std::to_string(node.outputs.size()), dtype, id));
  }

  void declareShapes(wire::Message attribute, std::span<const ValueId> values) {
    AttributeValue list = readAttribute(file_.model.file, attribute);
    auto* shapes = std::get_if<std::vector<Shape>>(&list);
    for (size_t i = 0; shapes != nullptr && i < std::min(shapes->size(), values.size()); ++i) {
      graph_.values[values[i]].declared.shape = std::move((*shapes)[i]);
    }
  }

  void readArguments(wire::Message function, wire::Message signature) {
    for (const wire::Field& field : signature) {
      if (field.number != OpInputs) continue;
      const OutputArgument argument = readArgument(field.message());
      graph_.inputs.push_back(addValue(argument.name, argument.dtype, noId));
      arguments_.emplace(field.message().text(1), graph_.inputs.back());
    }
    for (const wire::Field& field : function) {
      if (field.number != ArgumentAttributes) continue;
      const auto position = static_cast<size_t>(field.message().integer(1));
      if (position >= graph_.inputs.size()) continue;
      for (const wire::Field& attribute : field.message().message(2)) {
        const Entry entry(attribute);
        if (entry.key == outputShapesKey) declareShapes(entry.value, {&graph_.inputs[position], 1});
      }
    }
  }

  void readNodes(wire::Message parent, uint32_t nodeField) {
    const std::vector<wire::Message> messages = parent.messages(nodeField);
    graph_.nodes.resize(messages.size());
    graph_.values.reserve(graph_.values.size() + messages.size() * 5 / 4);
    for (NodeId id = 0; id < std::ssize(messages); ++id) {
      file_.task.throwIfCancelled();
      try {
        readNode(id, messages[id]);
      } catch (const Error& error) {
        throw inContext(describeNode(graph_, id), error);
      }
    }
    index_.emplace(graph_);
    for (const auto& [id, name] : edges_) connect(id, name);
  }

  void readNode(NodeId id, wire::Message message) {
    Node& node = graph_.nodes[id];
    std::string_view op;
    wire::Message outputShapes;
    entries_.clear();
    for (const wire::Field& field : message) {
      if (field.number == NodeName) node.name = field.text();
      if (field.number == NodeOp) node.op = op = field.text();
      if (field.number == NodeInputs) edges_.emplace_back(id, field.text());
      if (field.number == NodeDevice) node.device = field.text();
      if (field.number != NodeAttributes) continue;
      const Entry entry(field);
      if (entry.key == outputShapesKey) {
        outputShapes = entry.value;
      } else {
        entries_.push_back(entry);
      }
    }
    const OpInfo& info = file_.ops.find(op);
    infos_.push_back(&info);
    node.schema = info.schema;
    node.role = info.role;
    node.attributes = readAttributes(file_.model.file, entries_, info.schema);
    if (info.function != noId)
      node.attributes.emplace(node.attributes.begin(), "function", GraphRef{.name = node.op});
    linkFunctions(id);
    for (const OutputArgument& argument : info.outputs) {
      for (const DType dtype : outputTypes(argument, node)) addOutput(id, dtype);
    }
    if (!info.known()) addOutput(id, DType::Unknown);
    declareShapes(outputShapes, node.outputs);
    if (node.role == Role::Constant) declareConstant(id);
    if (node.role == Role::Variable) declareVariable(node);
    if (node.role == Role::Input) declareShapeAttribute(node);
  }

  void linkFunctions(NodeId id) {
    Node& node = graph_.nodes[id];
    const auto link = [&](GraphRef& reference) {
      reference.graph = file_.ops.function(reference.name);
      if (reference.graph == noId) addProblem(id, "the library has no function " + inQuotes(reference.name));
    };
    for (Attribute& attribute : node.attributes) {
      if (attribute.name.starts_with('_')) continue;  // Hints for TensorFlow's runtime.
      if (auto* one = std::get_if<GraphRef>(&attribute.value)) link(*one);
      if (auto* many = std::get_if<std::vector<GraphRef>>(&attribute.value)) {
        std::for_each(many->begin(), many->end(), link);
      }
    }
    if (node.role == Role::Call && node.calledGraphs().size() != 1) node.role = Role::Operation;
  }

  ValueInfo& onlyOutput(const Node& node) {
    if (node.outputs.size() != 1) malformed("its type attribute is a list");
    return graph_.values[node.outputs[0]];
  }

  void declareConstant(NodeId id) {
    Node& node = graph_.nodes[id];
    ValueInfo& value = onlyOutput(node);
    if (const auto* weight = attributeOf<Weight>(node, "value")) {
      value.weight = *weight;
      value.declared = weight->type();
    } else {
      node.role = Role::Operation;
      addProblem(id, "it has no value");
    }
  }

  void declareShapeAttribute(const Node& node) {
    const auto* shape = attributeOf<Shape>(node, "shape");
    if (shape == nullptr || !*shape) return;
    const bool legacy =
        node.op == "Variable" || (node.op == "Placeholder" && file_.producer <= lastLegacyProducer);
    if (!legacy || !(*shape)->empty()) onlyOutput(node).declared.shape = *shape;
  }

  void declareVariable(const Node& node) {
    ValueInfo& value = onlyOutput(node);
    const auto* dtype = attributeOf<DType>(node, "dtype");
    value.declared.dtype = dtype != nullptr ? *dtype : DType::Unknown;
    if (node.op == "VarHandleOp") value.declared.shape.reset();  // That was the handle's.
    declareShapeAttribute(node);
    const auto* container = attributeOf<std::string>(node, "container");
    const auto* shared = attributeOf<std::string>(node, "shared_name");
    const bool isShared = shared != nullptr && !shared->empty() && *shared != anonymousName;
    const std::string owner = (container != nullptr ? *container : "") + (isShared ? "" : graph_.name);
    value.variableKey = (owner.empty() ? "" : owner + ':') + (isShared ? *shared : node.name);
  }

  void connect(NodeId id, std::string_view name) {
    if (!name.starts_with('^')) {
      resolve(id, name, graph_.nodes[id].inputs);
      return;
    }
    name.remove_prefix(1);
    if (const NodeId other = index_->producerOf(name); other != noId) {
      graph_.nodes[id].controlInputs.push_back(other);
    } else if (!arguments_.contains(name)) {
      addProblem(id, "control input: " + index_->whyAbsent(name));
    }
  }

  // Appends the values that `name` stands for. The main graph writes "node:port". A function writes
  // "argument", "node:output:index", or "node:output" for a whole list.
  void resolve(NodeId reader, std::string_view name, std::vector<ValueId>& values) {
    TensorName parts(name);
    if (const auto argument = arguments_.find(parts.node); argument != arguments_.end() && parts.port == 0) {
      values.push_back(argument->second);
      return;
    }
    const bool indexed = parts.node.size() != name.size();
    const size_t colon = id_ != 0 ? parts.node.rfind(':') : std::string_view::npos;
    const std::string_view output = colon == std::string_view::npos ? "" : parts.node.substr(colon + 1);
    parts.node = parts.node.substr(0, colon);
    const NodeId source = index_->node(parts.node);
    const auto index = static_cast<size_t>(parts.port);
    const PortRange ports = source == noId ? PortRange() : portsFrom(source, output, index);
    if (ports.first >= ports.end) {
      values.push_back(
          absentValue(reader, indexed ? std::string(name) : fmt::format("{}:0", name), parts.node));
      return;
    }
    const size_t end = indexed || output.empty() ? ports.first + 1 : ports.end;
    for (size_t port = ports.first; port < end; ++port) values.push_back(graph_.nodes[source].outputs[port]);
  }

  // The ports of a named output from `index` on. With no name, all of the node's ports count.
  PortRange portsFrom(NodeId id, std::string_view output, size_t index) {
    const Node& node = graph_.nodes[id];
    if (!infos_[id]->known()) return portOfUnknownOp(id, output, index);
    const std::vector<OutputArgument>& arguments = infos_[id]->outputs;
    if (output.empty() || (arguments.size() == 1 && arguments[0].name == output))
      return {index, node.outputs.size()};
    size_t first = 0;
    for (const OutputArgument& argument : arguments) {
      const size_t end = first + outputTypes(argument, node).size();
      if (argument.name == output) return {first + index, end};
      first = end;
    }
    return {};
  }

  // An unknown op has the outputs that other nodes read. Named ones are numbered as they are met.
  PortRange portOfUnknownOp(NodeId id, std::string_view output, size_t index) {
    size_t port = index;
    if (!output.empty()) {
      auto& named = namedPorts_[id];
      port = named.try_emplace({output, index}, named.size()).first->second;
    }
    if (port >= limits::outputsPerNode) return {};
    while (graph_.nodes[id].outputs.size() <= port) addOutput(id, DType::Unknown);
    return {port, port + 1};
  }

  ValueId absentValue(NodeId reader, const std::string& name, std::string_view nodeName) {
    const auto [entry, isNew] = absent_.try_emplace(name);
    if (isNew) {
      entry->second = addValue(name, DType::Unknown, noId);
      graph_.values.back().absence = index_->whyAbsent(nodeName);
      addProblem(reader, fmt::format("it reads {}, but {}", inQuotes(name), graph_.values.back().absence));
    }
    return entry->second;
  }

  void readResults(wire::Message function, wire::Message signature) {
    std::unordered_map<std::string_view, std::string_view> results;
    for (const wire::Field& field : function) {
      if (field.number == Results) results[field.message().text(1)] = field.message().text(2);
      if (field.number != ControlResults) continue;
      const std::string_view name = field.message().text(2);
      if (const NodeId node = index_->node(name); node != noId) {
        graph_.controlOutputs.push_back(node);
      } else {
        addProblem(noId, "control output: " + index_->whyAbsent(name));
      }
    }
    std::sort(graph_.controlOutputs.begin(), graph_.controlOutputs.end());
    for (const wire::Field& field : signature) {
      if (field.number != OpOutputs) continue;
      const std::string_view name = field.message().text(1);
      resolve(noId, results[name], graph_.outputs);
      graph_.outputNames.resize(graph_.outputs.size(), std::string(name));
    }
  }

  FileContext& file_;
  GraphId id_;
  Graph& graph_;
  std::optional<NodeIndex> index_;
  std::vector<const OpInfo*> infos_;  // For each node.
  std::vector<Entry> entries_;
  std::vector<std::pair<NodeId, std::string_view>> edges_;
  std::unordered_map<std::string_view, ValueId> arguments_;
  std::unordered_map<std::string, ValueId> absent_;
  std::map<NodeId, std::map<std::pair<std::string_view, size_t>, size_t>> namedPorts_;
};

std::vector<wire::Message> listFunctions(FileContext& file, wire::Message graphDef) {
  std::vector<wire::Message> functions;
  for (const wire::Field& field : graphDef) {
    if (field.number == Versions) file.producer = field.message().integer(1);
    if (field.number != Library) continue;
    for (const wire::Field& item : field.message()) {
      if (item.number != 1) continue;
      const wire::Message signature = item.message().message(FunctionSignature);
      if (file.ops.addFunction(signature, static_cast<GraphId>(functions.size() + 1))) {
        functions.push_back(item.message());
      } else {
        file.model.problems.push_back(
            {fmt::format("the library has several functions named {}; the first is used",
                         inQuotes(signature.text(OpName)))});
      }
    }
  }
  return functions;
}

// Without keeping the nodes, whose attributes say how many results they have.
int64_t countResults(FileContext& file, wire::Message parent, uint32_t nodeField) {
  int64_t count = 0;
  for (const wire::Field& field : parent) {
    if (field.number != nodeField) continue;
    const OpInfo& info = file.ops.find(field.message().text(NodeOp));
    std::vector<Entry> entries;
    for (const wire::Field& part : field.message()) {
      if (part.number == NodeAttributes) entries.emplace_back(part);
    }
    const Node node{.attributes = readAttributes(file.model.file, entries, info.schema),
                    .schema = info.schema};
    for (const OutputArgument& argument : info.outputs) count += std::ssize(outputTypes(argument, node));
  }
  return count;
}

}  // namespace

void readGraphDef(Model& model, wire::Message graphDef, const Task& task) {
  FileContext file{model, task, OpTable(*model.catalog)};
  const std::vector<wire::Message> functions = listFunctions(file, graphDef);
  if (file.producer != 0) model.properties.emplace_back("Graph version", std::to_string(file.producer));
  int64_t nodes = graphDef.count(GraphNodes);
  for (const wire::Message function : functions) nodes += function.count(FunctionNodes);
  checkNodeCount(nodes);
  // With fewer nodes, the budget for outputs comes first.
  if (constexpr int64_t manyNodes = 1'000'000; nodes > manyNodes) {
    int64_t tensors = countResults(file, graphDef, GraphNodes);
    for (const wire::Message function : functions) tensors += countResults(file, function, FunctionNodes);
    checkTensorCount(tensors);
  }
  model.graphs.resize(functions.size() + 1);
  GraphReader(file, 0).readMain(graphDef);
  for (GraphId id = 1; id < std::ssize(model.graphs); ++id) {
    try {
      GraphReader(file, id).readFunction(functions[id - 1]);
    } catch (const Error& error) {
      throw inContext("function " + inQuotes(model.graphs[id].name), error);
    }
  }
  if (model.graphs[0].nodes.empty() && functions.empty()) malformed("the graph has no nodes");
}

}  // namespace opscope::tensorflow
