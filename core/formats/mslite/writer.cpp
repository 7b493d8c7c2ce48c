#include "formats/mslite/writer.h"

#include <algorithm>

#include "base/data_files.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/mslite/copied_fields.h"
#include "formats/mslite/numbering.h"

// The part becomes a file with one subgraph. Tables are copied from the model's file.
namespace opscope::mslite {
namespace {

constexpr int32_t nodeResultKind = 2;  // What the converter calls a model's inputs too.

int32_t numberOf(DType dtype) {
  for (const int32_t number : {30, 32, 33, 34, 35, 37, 38, 39, 40, 42, 43, 44, 12}) {
    if (dtypeFromNumber(number) == dtype) return number;
  }
  unsupported("MindSpore Lite has no type {}", dtypeName(dtype));
}

void declareType(FlatSpec& copy, const FlatTable& table, const TensorType& type) {
  if (type.dtype != DType::Unknown &&
      type.dtype != dtypeFromNumber(table.scalar<int32_t>(tensor_field::dataType))) {
    copy.scalar(tensor_field::dataType, numberOf(type.dtype));
  }
  if (!type.shape) return;
  Ints sizes;
  for (const Dim dim : *type.shape) sizes.push_back(dim.isInteger() ? dim.value() : -1);
  copy.ints(tensor_field::dims, sizes);
}

Ints upTo(size_t count) {
  Ints indices(count);
  for (size_t i = 0; i < count; ++i) indices[i] = static_cast<int64_t>(i);
  return indices;
}

class Writer {
 public:
  Writer(const Model& model, const Part& part)
      : model_(model),
        part_(part),
        graph_(part.graph),
        file_(model.file),
        root_(file_.root()),
        origins_(graph_.values.size()) {}

  std::string write() {
    const std::vector<FlatSpec> nodes = copyNodes();
    const std::vector<FlatTable> oldTensors = root_.tables(root_field::tensors);
    std::vector<FlatSpec> tensors;
    tensors.reserve(graph_.values.size());
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      tensors.push_back(withContext("tensor " + inQuotes(graph_.values[id].name),
                                    [&] { return copyTensor(oldTensors[origins_[id]], id); }));
    }
    for (const ValueId output : graph_.outputs)
      declareType(tensors[output], oldTensors[origins_[output]], graph_.values[output].declared);
    const Ints inputs(graph_.inputs.begin(), graph_.inputs.end());
    const Ints outputs(graph_.outputs.begin(), graph_.outputs.end());
    const FlatSpec subgraph = FlatSpec()
                                  .string(subgraph_field::name, "part")
                                  .ints(subgraph_field::inputs, inputs)
                                  .ints(subgraph_field::outputs, outputs)
                                  .ints(subgraph_field::nodes, upTo(nodes.size()))
                                  .ints(subgraph_field::tensors, upTo(tensors.size()));
    // The version stays, since it decides what some attributes mean.
    return copyTable(root_, rootFields)
        .string(root_field::name, std::string(partMark))
        .ints(root_field::inputs, inputs)
        .ints(root_field::outputs, outputs)
        .tables(root_field::nodes, nodes)
        .tables(root_field::tensors, tensors)
        .tables(root_field::subgraphs, {subgraph})
        .finish("MSL2");
  }

 private:
  // For each node of a graph, its index in the file's list of all nodes.
  Ints nodeIndices(GraphId graph, size_t nodeCount) const {
    const std::vector<FlatTable> subgraphs = root_.tables(root_field::subgraphs);
    Ints indices = subgraphs.empty() ? upTo(nodeCount) : subgraphs[graph].ints(subgraph_field::nodes);
    std::sort(indices.begin(), indices.end());
    return indices;
  }

  std::vector<FlatSpec> copyNodes() {
    const Scope& scope = part_.nodeOrigins[0].scope;
    const std::vector<FlatTable> tables = root_.tables(root_field::nodes);
    const Ints indices = nodeIndices(scope.graph(), tables.size());
    std::vector<FlatSpec> nodes;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const NodeRef& origin = part_.nodeOrigins[i];
      if (origin.scope != scope) unsupported("a part of a MindSpore Lite model must lie in one subgraph");
      nodes.push_back(withContext(describeNode(model_.graphs[scope.graph()], origin.node),
                                  [&] { return copyNode(tables[indices[origin.node]], graph_.nodes[i]); }));
    }
    return nodes;
  }

  FlatSpec copyNode(const FlatTable& table, const Node& node) {
    if (node.op == "Call" || node.op == "PartialFusion") {
      unsupported(
          "opscope does not write MindSpore Lite's branches and loops; choose nodes inside one subgraph");
    }
    const FlatTable primitive = table.table(node_field::primitive);
    FlatSpec operation = copyTable(primitive, primitiveFields);
    if (const FlatTable options = primitive.table(primitive_field::options)) {
      operation.table(primitive_field::options,
                      copyOptions(options, node.schema, [](GraphId graph) { return graph; }));
    }
    FlatSpec copy = copyTable(table, nodeFields);
    copy.string(node_field::name, part_.nameFor(table.string(node_field::name)));
    for (const auto& [slot, values] :
         {std::pair(node_field::inputs, &node.inputs), std::pair(node_field::outputs, &node.outputs)}) {
      const Ints olds = table.ints(slot);
      for (size_t k = 0; k < values->size(); ++k) origins_[(*values)[k]] = olds[k];
      copy.ints(slot, {values->begin(), values->end()});
    }
    return copy.table(node_field::primitive, operation);
  }

  // As the file holds it, compressed or not.
  std::string storedData(const FlatTable& table) const {
    const std::vector<FlatTable> places = table.tables(tensor_field::external);
    if (const Bytes data = table.bytes(tensor_field::data); !data.empty() || places.empty())
      return model_.file->read(data);
    const FilePart part = model_.dataFiles->add(places[0].string(external_field::location), 0)->open();
    const auto offset = places[0].scalar<int64_t>(external_field::offset);
    const auto length = places[0].scalar<int64_t>(external_field::length, -1);
    return part.file->read(part.slice(offset, length == -1 ? part.bytes.size() - offset : length));
  }

  std::string dataOf(const FlatTable& table, const ValueInfo& value) const {
    std::string data = storedData(table);
    if (part_.disguise != nullptr && !value.weight && !data.empty() && value.declared.dtype != DType::Variant)
      unsupported("opscope cannot read its data, and so cannot replace it");
    if (!part_.hides(value)) return data;
    const Tensor weights = value.weight->load();
    if (asText(weights.bytes()) != data)
      unsupported("its data is compressed, and opscope cannot write random weights in that form");
    return std::string(asText(part_.disguise->replaced(weights).bytes()));
  }

  FlatSpec copyTensor(const FlatTable& table, ValueId id) const {
    const ValueInfo& value = graph_.values[id];
    const bool isInput = value.producer == noId && !value.weight;
    TableFields fields = tensorFields;
    // An input has no data, so nothing tells how that is coded.
    if (isInput)
      fields.leftOut.insert(fields.leftOut.end(), {tensor_field::huffman, tensor_field::compression});
    FlatSpec copy = copyTable(table, fields);
    copy.string(tensor_field::name, part_.nameFor(value.name));
    if (table.has(tensor_field::quantParams)) {
      copy.tables(tensor_field::quantParams,
                  copyEach(table.tables(tensor_field::quantParams),
                           [](const FlatTable& channel) { return copyTable(channel, quantFields); }));
    }
    if (!isInput) {
      const std::string data = dataOf(table, value);
      return data.empty() ? copy : copy.bytes(tensor_field::data, asBytes(data));
    }
    declareType(copy, table, value.declared);
    // The runtime works out an inner tensor's layout, but takes an input's from the file, and convolves only
    // NHWC. InstanceNorm alone goes by the label of an inner tensor too.
    const auto goesByLabel = [&](const Node& node) {
      return node.op == "InstanceNorm" && !node.inputs.empty() && node.inputs[0] == id;
    };
    if (valueAt(model_, part_.valueOrigins[id]).producer != noId &&
        std::none_of(graph_.nodes.begin(), graph_.nodes.end(), goesByLabel))
      copy.scalar(tensor_field::format, nhwcFormat);
    return copy.scalar(tensor_field::kind, nodeResultKind);
  }

  const Model& model_;
  const Part& part_;
  const Graph& graph_;
  FlatBuffer file_;
  FlatTable root_;
  Ints origins_;  // By value: its index in the file's list of all tensors.
};

WrittenPart writePart(const Model& model, const Part& part) {
  if (!model.file->hasBytesAt(4, "MSL2")) {
    unsupported("this is {}; opscope writes only MSL2, whose operators differ", model.formatName);
  }
  return {Writer(model, part).write()};
}

}  // namespace

const PartWriter partWriter{writePart, writeRevision};

}  // namespace opscope::mslite
