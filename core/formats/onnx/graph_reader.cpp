#include "formats/onnx/graph_reader.h"

#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/onnx/attribute_reader.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/origins.h"
#include "formats/onnx/types.h"
#include "model/catalog.h"
#include "model/size_limits.h"

namespace opscope::onnx {
namespace {

// What a graph inherits from the model or the function that it stands in.
struct Environment {
  Opsets opsets;
  AttributeBindings attributes;
};

// Reads one graph or function body. A name that it does not define is captured from the graph around it.
class GraphReader {
 public:
  GraphReader(ReadContext& context, const Environment& environment, GraphId id, GraphReader* outer = nullptr)
      : context_(context), environment_(environment), id_(id), outer_(outer) {}

  void readGraph(const wire::Message& graph) {
    std::vector<wire::Message> inputs;
    std::vector<wire::Message> nodes;
    std::vector<std::string_view> outputs;
    for (const wire::Field& field : graph) {
      switch (field.number) {
        case GraphField::Name: graph_.name = field.text(); break;
        case GraphField::Node: nodes.push_back(field.message()); break;
        case GraphField::Initializer:
        case GraphField::SparseInitializer: addInitializer(field); break;
        case GraphField::Input: inputs.push_back(field.message()); break;
        case GraphField::Output: outputs.push_back(noteType(field.message())); break;
        case GraphField::ValueInfo: noteType(field.message()); break;
        default: break;
      }
    }
    for (const wire::Message& input : inputs) addInput(input);
    readBody(nodes, outputs);
  }

  void readFunction(const FunctionInstance& instance) {
    std::vector<wire::Message> nodes;
    std::vector<std::string_view> outputs;
    for (const wire::Field& field : instance.function) {
      switch (field.number) {
        case FunctionField::Name: graph_.name = field.text(); break;
        case FunctionField::Node: nodes.push_back(field.message()); break;
        case FunctionField::Input: addParameter(field.text(), instance.givenInputs); break;
        case FunctionField::Output: outputs.push_back(field.text()); break;
        case FunctionField::ValueInfo: noteType(field.message()); break;
        default: break;
      }
    }
    readBody(nodes, outputs);
  }

 private:
  ValueId define(std::string_view name) {
    const auto [entry, isNew] = values_.try_emplace(name, noId);
    if (entry->second == noId) entry->second = graph_.addValue({.name = std::string(name)});
    return entry->second;
  }

  std::string_view noteType(const wire::Message& valueInfo) {
    const std::string_view name = valueInfo.text(ValueInfoField::Name);
    if (const auto type = valueInfo.find(ValueInfoField::Type)) types_[name] = type->message();
    return name;
  }

  void addInitializer(const wire::Field& field) {
    const bool sparse = field.number == GraphField::SparseInitializer;
    const wire::Message tensor = field.message();
    const std::string_view name =
        (sparse ? tensor.message(SparseTensorField::Values) : tensor).text(TensorField::Name);
    ValueInfo& value = graph_.values[define(name)];
    try {
      value.weight = sparse ? context_.tensors.sparse(tensor) : context_.tensors.dense(tensor);
    } catch (const Error& error) {
      throw inContext("initializer " + inQuotes(name), error);
    }
  }

  void addInput(const wire::Message& valueInfo) {
    const ValueId input = define(noteType(valueInfo));
    // Before IR version 4 every initializer had to be listed, and a body's inputs go by position.
    const bool mayHaveDefault = context_.irVersion >= 4 && outer_ == nullptr;
    if (mayHaveDefault || !graph_.values[input].weight) graph_.inputs.push_back(input);
  }

  // A parameter that the call omits is omitted wherever the body uses it.
  void addParameter(std::string_view name, const std::vector<bool>& given) {
    const size_t position = graph_.inputs.size();
    if (position < given.size()) graph_.inputs.push_back(define(name));
    if (position >= given.size() || !given[position]) values_[name] = noId;
  }

  void readBody(const std::vector<wire::Message>& nodes, const std::vector<std::string_view>& outputs) {
    // Bodies and each instance of a function count too.
    checkNodeCount(context_.nodeCount += std::ssize(nodes));
    // Outputs first, since files are not always sorted.
    const auto givenValues = static_cast<ValueId>(graph_.values.size());
    graph_.nodes.resize(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) declareOutputs(nodes[i], graph_.nodes[i], givenValues);
    for (size_t i = 0; i < nodes.size(); ++i) {
      context_.task.throwIfCancelled();
      readNode(nodes[i], graph_.nodes[i]);
    }
    for (const std::string_view name : outputs) {
      const ValueId output = resolve(name);
      graph_.outputs.push_back(output != noId ? output : addAbsent(name));
    }
    for (ValueInfo& value : graph_.values) {
      const auto type = types_.find(value.name);
      if (type != types_.end()) value.declared = readType(type->second);
      if (value.weight && !value.declared.shape) value.declared = value.weight->type();
      if (value.weight && value.weight->dtype() == DType::Unknown) {
        value.weight.reset();
        markAbsent(value, "opscope does not know its element type");
      }
    }
    readOriginsFromNames(graph_);
    context_.model.graphs[id_] = std::move(graph_);
  }

  void declareOutputs(const wire::Message& message, Node& node, ValueId givenValues) {
    for (const wire::Field& field : message) {
      if (field.number != NodeField::Output) continue;
      node.outputs.push_back(field.text().empty() ? noId : define(field.text()));
      if (node.outputs.back() == noId || node.outputs.back() >= givenValues) continue;
      ValueInfo& value = graph_.values[node.outputs.back()];
      value.weight.reset();
      markAbsent(value, "it is both given and computed");
    }
  }

  void markAbsent(ValueInfo& value, std::string why) {
    context_.model.problems.push_back({fmt::format("tensor {}: {}", inQuotes(value.name), why), id_});
    value.absence = std::move(why);
  }

  ValueId addAbsent(std::string_view name) {
    const ValueId absent = define(name);
    markAbsent(graph_.values[absent], "no node, input or initializer gives it");
    return absent;
  }

  bool defines(std::string_view name) const {
    return values_.contains(name) || (outer_ != nullptr && outer_->defines(name));
  }

  ValueId resolve(std::string_view name) {
    if (name.empty()) return noId;
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    if (!defines(name)) return addAbsent(name);
    const ValueId outerValue = outer_->resolve(name);
    if (outerValue == noId) return noId;
    graph_.captures.push_back(outerValue);
    graph_.inputs.push_back(define(name));
    return graph_.inputs.back();
  }

  void readNode(const wire::Message& message, Node& node) {
    std::vector<std::pair<std::string_view, wire::Message>> attributes;
    std::string_view overload;
    MetadataReader::Entries metadata;
    for (const wire::Field& field : message) {
      switch (field.number) {
        case NodeField::Input: node.inputs.push_back(resolve(field.text())); break;
        case NodeField::Name: node.name = field.text(); break;
        case NodeField::Op: node.op = field.text(); break;
        case NodeField::Domain: node.domain = domainName(field.text()); break;
        case NodeField::Description: node.description = field.text(); break;
        case NodeField::Overload: overload = field.text(); break;
        case NodeField::Metadata:
          metadata.emplace_back(field.message().text(EntryField::Key),
                                field.message().text(EntryField::Value));
          break;
        case NodeField::Attribute:
          if (const auto bound = bind(field.message())) {
            attributes.emplace_back(field.message().text(AttributeField::Name), *bound);
          }
          break;
        default: break;
      }
    }
    metadata_.read(metadata, graph_, node);
    const auto opset = environment_.opsets.find(node.domain);
    node.version = opset != environment_.opsets.end() ? opset->second : 0;
    const GraphId called =
        context_.functions.instantiate(node, overload, {attributes.begin(), attributes.end()});
    if (called != noId) {
      node.role = Role::Call;
      node.attributes.emplace_back("function", GraphRef{called, node.op});
    } else {
      node.schema = context_.model.catalog->find(node.op, node.domain, node.version);
    }
    for (const auto& [name, attribute] : attributes) addAttribute(node, name, attribute);
    addCaptures(node);
    if (node.op == "Constant" && node.domain.empty() && called == noId) storeConstant(node);
  }

  // In a function an attribute may refer to one of the call's, and is left out if the call has none.
  std::optional<wire::Message> bind(const wire::Message& attribute) const {
    const std::string_view reference = attribute.text(AttributeField::Reference);
    if (reference.empty()) return attribute;
    const auto found = environment_.attributes.find(reference);
    return found != environment_.attributes.end() ? std::optional(found->second) : std::nullopt;
  }

  void addAttribute(Node& node, std::string_view name, const wire::Message& attribute) {
    const auto readSubgraph = [&](const wire::Message& subgraph) {
      GraphRef reference{.name = std::string(subgraph.text(GraphField::Name))};
      // A graph that is passed to a function is read where the body uses it.
      if (node.role == Role::Call) return reference;
      if (depth() >= limits::nestingDepth)
        overLimit("graphs are nested more than {} deep", limits::nestingDepth);
      reference.graph = static_cast<GraphId>(context_.model.graphs.size());
      context_.model.graphs.emplace_back();
      GraphReader(context_, environment_, reference.graph, this).readGraph(subgraph);
      return reference;
    };
    node.attributes.emplace_back(std::string(name),
                                 readAttribute(attribute, node.schema, name, context_.tensors, readSubgraph));
  }

  int depth() const { return outer_ != nullptr ? outer_->depth() + 1 : 0; }

  void addCaptures(Node& node) {
    std::unordered_set<ValueId> seen;
    for (const GraphId called : node.calledGraphs()) {
      for (const ValueId captured : context_.model.graphs[called].captures) {
        if (seen.insert(captured).second) node.inputs.push_back(captured);
      }
    }
    node.capturedInputs = static_cast<int32_t>(seen.size());
  }

  void storeConstant(Node& node) {
    const std::optional<Weight> weight = constantOf(node);
    if (!weight || node.outputs.size() != 1 || node.outputs[0] == noId) return;
    node.role = Role::Constant;
    graph_.values[node.outputs[0]].weight = weight;
  }

  ReadContext& context_;
  const Environment& environment_;
  GraphId id_;
  GraphReader* outer_;
  Graph graph_;
  MetadataReader metadata_;
  std::unordered_map<std::string_view, ValueId> values_;
  std::unordered_map<std::string_view, wire::Message> types_;
};

}  // namespace

void readGraphs(ReadContext& context, const wire::Message& mainGraph) {
  context.model.graphs.emplace_back();
  GraphReader(context, {context.opsets}, 0).readGraph(mainGraph);
  while (const std::optional<FunctionInstance> instance = context.functions.takeNext()) {
    Environment environment{context.opsets, instance->attributes};
    readOpsets(instance->function, FunctionField::Opset, environment.opsets);
    withContext("function " + inQuotes(instance->function.text(FunctionField::Name)),
                [&] { GraphReader(context, environment, instance->graph).readFunction(*instance); });
  }
}

}  // namespace opscope::onnx
