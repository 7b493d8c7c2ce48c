#include "formats/onnx/writer.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/disguised.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/ort/ort_file.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/onnx/types.h"
#include "tensor/packed.h"

// Messages are copied from the model's file. Only tensors are rewritten: external data moves in.
namespace opscope::onnx {
namespace {

using wire::Field;
using wire::Message;

// A GraphProto, indexed for the part's look-ups.
struct SourceGraph {
  explicit SourceGraph(const Message& graph) {
    for (const Field& field : graph) {
      if (field.number == GraphField::Node) nodes.push_back(field.message());
      if (field.number == GraphField::ValueInfo) types[field.message().text(ValueInfoField::Name)] = field;
      if (field.number == GraphField::Initializer)
        initializers[field.message().text(TensorField::Name)] = field;
      if (field.number == GraphField::SparseInitializer) {
        initializers[field.message().message(SparseTensorField::Values).text(TensorField::Name)] = field;
      }
    }
  }

  std::vector<Message> nodes;
  std::map<std::string_view, Field> initializers;
  std::map<std::string_view, Field> types;
};

wire::Writer valueInfo(const std::string& name, const TensorType& type) {
  wire::Writer info;
  info.text(ValueInfoField::Name, name);
  if (type.dtype != DType::Unknown) info.message(ValueInfoField::Type, encodeType(type));
  return info;
}

class ModelWriter {
 public:
  ModelWriter(const Model& model, const Part& part)
      : model_(model),
        part_(part),
        file_(messageForCopying(model)),
        root_(file_->bytes()),
        tensors_(model, file_) {}

  std::string write() {
    wire::Writer file;
    for (const Field& field : root_) {
      if (field.number == ModelField::IrVersion) file.copy(field);
    }
    file.text(ModelField::ProducerName, "opscope")
        .text(ModelField::Description, partMark)
        .message(ModelField::Graph, writeGraph());
    for (const Field& field : root_) {
      if (field.number == ModelField::Opset) file.copy(field);
    }
    addFunctions(file);
    return part_.disguise != nullptr ? disguised(file.data(), model_, *part_.disguise) : file.data();
  }

 private:
  const SourceGraph& sourceOf(const Scope& scope) {
    if (const auto known = sources_.find(scope); known != sources_.end()) return known->second;
    if (scope.calls.empty()) return sources_.emplace(scope, root_.message(ModelField::Graph)).first->second;
    const NodeRef caller{{scope.root, {scope.calls.begin(), scope.calls.end() - 1}}, scope.calls.back().node};
    const Node& node = nodeAt(model_, caller);
    if (node.role == Role::Call) {
      unsupported("a part cannot start or end inside the function {}; extract the node that calls it",
                  inQuotes(node.op));
    }
    std::vector<Message> bodies;
    for (const Message& attribute :
         sourceOf(caller.scope).nodes[caller.node].messages(NodeField::Attribute)) {
      for (const Field& field : attribute) {
        if (field.number == AttributeField::Graph || field.number == AttributeField::Graphs)
          bodies.push_back(field.message());
      }
    }
    const std::vector<GraphId> called = node.calledGraphs();
    if (called.size() != bodies.size())
      malformed("the attributes of {} do not hold the graphs that they declare", inQuotes(node.name));
    const auto position = std::find(called.begin(), called.end(), scope.graph()) - called.begin();
    return sources_.emplace(scope, bodies[position]).first->second;
  }

  wire::Writer writeGraph() {
    const Graph& graph = part_.graph;
    wire::Writer out;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const NodeRef& origin = part_.nodeOrigins[i];
      out.message(GraphField::Node, writeNode(sourceOf(origin.scope).nodes[origin.node], graph.nodes[i]));
    }
    out.text(GraphField::Name, "part");
    for (const ValueId id : graph.inputs)
      out.message(GraphField::Input, valueInfo(graph.values[id].name, graph.values[id].declared));
    for (const ValueId id : graph.outputs)
      out.message(GraphField::Output, valueInfo(graph.values[id].name, graph.values[id].declared));
    const std::set<ValueId> outputs(graph.outputs.begin(), graph.outputs.end());
    const bool listsInitializers = root_.integer(ModelField::IrVersion) < 4;
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      const ValueInfo& value = graph.values[id];
      const SourceGraph& source = sourceOf(part_.valueOrigins[id].scope);
      if (value.producer != noId) {
        const auto type = source.types.find(value.name);
        if (type != source.types.end() && !outputs.contains(id)) out.copy(type->second);
      } else if (value.weight) {
        const auto stored = source.initializers.find(value.name);
        if (stored == source.initializers.end())
          unsupported("the part would hold two tensors named {}",
                      inQuotes(valueAt(model_, part_.valueOrigins[id]).name));
        copyGraphField(stored->second, out);
        if (listsInitializers) out.message(GraphField::Input, valueInfo(value.name, value.weight->type()));
      }
    }
    return out;
  }

  wire::Writer writeNode(const Message& message, const Node& node) {
    wire::Writer out;
    const auto nameOf = [&](ValueId id) { return id == noId ? "" : part_.graph.values[id].name; };
    for (int i = 0; i < std::ssize(node.inputs) - node.capturedInputs; ++i)
      out.text(NodeField::Input, nameOf(node.inputs[i]));
    for (const ValueId output : node.outputs) out.text(NodeField::Output, nameOf(output));
    return copyNode(message, out, false);
  }

  wire::Writer copyNode(const Message& node, wire::Writer out = {}, bool withEdges = true) {
    if (const std::pair op(domainName(node.text(NodeField::Domain)), node.text(NodeField::Op));
        usedOps_.insert(op).second) {
      newOps_.push_back(op);
    }
    for (const Field& field : node) {
      if (field.number == NodeField::Attribute) {
        out.message(field.number, copyAttribute(field.message(), node));
      } else if (withEdges || (field.number != NodeField::Input && field.number != NodeField::Output)) {
        out.copy(field);
      }
    }
    return out;
  }

  wire::Writer copyAttribute(const Message& attribute, const Message& node) {
    wire::Writer out;
    for (const Field& field : attribute) {
      switch (field.number) {
        case AttributeField::Tensor:
        case AttributeField::Tensors:
          out.message(field.number, copyTensor(field.message(), node.text(NodeField::Output)));
          break;
        case AttributeField::SparseTensor:
          out.message(field.number, copySparseTensor(field.message()));
          break;
        case AttributeField::Graph:
        case AttributeField::Graphs: {
          wire::Writer graph;
          for (const Field& inner : field.message()) copyGraphField(inner, graph);
          out.message(field.number, graph);
          break;
        }
        default: out.copy(field);
      }
    }
    return out;
  }

  void copyGraphField(const Field& field, wire::Writer& graph) {
    switch (field.number) {
      case GraphField::Node: graph.message(field.number, copyNode(field.message())); break;
      case GraphField::Initializer:
        graph.message(field.number, copyTensor(field.message(), field.message().text(TensorField::Name)));
        break;
      case GraphField::SparseInitializer:
        graph.message(field.number, copySparseTensor(field.message()));
        break;
      default: graph.copy(field);
    }
  }

  wire::Writer copySparseTensor(const Message& tensor) {
    wire::Writer out;
    for (const Field& field : tensor) {
      const bool isTensor =
          field.number == SparseTensorField::Values || field.number == SparseTensorField::Indices;
      isTensor ? out.message(field.number, copyTensor(field.message(), "")) : out.copy(field);
    }
    return out;
  }

  wire::Writer copyTensor(const Message& tensor, std::string_view valueName) {
    const Weight weight = tensors_.dense(tensor);
    const bool rewrites = tensor.integer(TensorField::DataLocation) != 0;
    wire::Writer out;
    for (const Field& field : tensor) {
      const bool describes = field.number == TensorField::Dims || field.number == TensorField::DataType ||
                             field.number == TensorField::Name;
      if (describes || !rewrites) out.copy(field);
    }
    if (!rewrites) return out;
    const Tensor elements = withContext("tensor " + inQuotes(valueName), [&] { return weight.load(); });
    return out.text(TensorField::RawData, packedBytes(elements));
  }

  // Those that the nodes so far call, and those that these call in turn, in the file's order.
  void addFunctions(wire::Writer& file) {
    const std::vector<Message> functions = root_.messages(ModelField::Function);
    std::multimap<Op, size_t> byName;
    for (size_t i = 0; i < functions.size(); ++i) {
      byName.emplace(
          Op(domainName(functions[i].text(FunctionField::Domain)), functions[i].text(FunctionField::Name)),
          i);
    }
    std::map<size_t, wire::Writer> copies;
    while (!newOps_.empty()) {
      const auto [first, last] = byName.equal_range(newOps_.back());
      newOps_.pop_back();
      for (auto entry = first; entry != last; ++entry) {
        wire::Writer& copy = copies[entry->second];
        for (const Field& field : functions[entry->second]) {
          field.number == FunctionField::Node ? copy.message(field.number, copyNode(field.message()))
                                              : copy.copy(field);
        }
      }
    }
    for (const auto& [index, copy] : copies) file.message(ModelField::Function, copy);
  }

  using Op = std::pair<std::string, std::string_view>;  // Domain and name.

  const Model& model_;
  const Part& part_;
  FilePtr file_;
  Message root_;
  TensorReader tensors_;
  std::map<Scope, SourceGraph> sources_;
  std::set<Op> usedOps_;
  std::vector<Op> newOps_;
};

}  // namespace

const PartWriter partWriter{
    [](const Model& model, const Part& part) { return WrittenPart{ModelWriter(model, part).write()}; },
    writeRevision};

}  // namespace opscope::onnx
