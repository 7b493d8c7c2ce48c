#include "formats/tflite/writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/tflite/copied_fields.h"
#include "formats/tflite/copied_tables.h"
#include "formats/tflite/custom_options.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tensors.h"
#include "tensor/packed.h"

// The part becomes subgraph 0, followed by the subgraphs that it calls. Tables are copied from the file.
namespace opscope::tflite {
namespace {

// Their number, where each starts and where the last ends, then their characters.
std::string encodeStrings(const Tensor& tensor) {
  Ints header = {tensor.size(), (tensor.size() + 2) * 4};
  std::string characters;
  for (const std::string& text : tensor.strings()) {
    header.push_back(header.back() + std::ssize(text));
    characters += text;
  }
  return std::string(asText(Tensor::fromInts(DType::Int32, {std::ssize(header)}, header).bytes())) +
         characters;
}

class Writer {
 public:
  Writer(const Model& model, const Part& part)
      : model_(model),
        part_(part),
        file_(model.file, contentOf(model).bytes),
        root_(file_.root()),
        reader_(root_, model.dataFiles),
        subgraphs_(root_.tables(ModelField::Subgraphs)),
        codes_(root_.tables(ModelField::OperatorCodes)),
        usedGraphs_(subgraphs_.size()),
        usedCodes_(codes_.size()) {}

  std::string write() {
    std::vector<FlatSpec> subgraphs = {writePart()};
    while (subgraphs.size() <= usedGraphs_.olds().size())
      subgraphs.push_back(writeWhole(usedGraphs_.olds()[subgraphs.size() - 1]));
    std::vector<FlatSpec> codes;
    for (const int32_t code : usedCodes_.olds()) codes.push_back(copyTable(codes_[code], operatorCodeFields));
    return FlatSpec()
        .scalar(ModelField::Version, root_.scalar<uint32_t>(ModelField::Version))
        .tables(ModelField::OperatorCodes, codes)
        .tables(ModelField::Subgraphs, subgraphs)
        .string(ModelField::Description, std::string(partMark))
        .tables(ModelField::Buffers, buffers_)
        .finish("TFL3");
  }

 private:
  // One subgraph on its way into the new file.
  struct Subgraph {
    GraphId origin;
    std::vector<FlatTable> oldTensors;
    std::vector<FlatTable> oldOperators;
    std::vector<ValueId> origins;  // Of the new tensors.
    std::map<ValueId, int32_t> indices;

    int32_t indexOf(int64_t old) {
      if (old == noId) return noId;
      if (old < 0 || old >= std::ssize(oldTensors))
        malformed("it refers to tensor {}, which the file lacks", old);
      const auto [entry, isNew] =
          indices.try_emplace(static_cast<ValueId>(old), static_cast<int32_t>(origins.size()));
      if (isNew) origins.push_back(entry->first);
      return entry->second;
    }
  };

  Subgraph open(GraphId origin, std::vector<ValueId> origins) const {
    Subgraph subgraph{origin, subgraphs_[origin].tables(SubgraphField::Tensors),
                      subgraphs_[origin].tables(SubgraphField::Operators), std::move(origins)};
    for (int32_t i = 0; i < std::ssize(subgraph.origins); ++i)
      subgraph.indices.emplace(subgraph.origins[i], i);
    return subgraph;
  }

  FlatSpec writePart() {
    const Scope& scope = part_.nodeOrigins[0].scope;
    std::vector<ValueId> values;
    for (const TensorRef& origin : part_.valueOrigins) {
      if (origin.scope != scope) unsupported("a part of a TFLite model must lie in one subgraph");
      values.push_back(origin.value);
    }
    std::vector<NodeId> nodes;
    for (const NodeRef& origin : part_.nodeOrigins) nodes.push_back(origin.node);
    return writeSubgraph(open(scope.graph(), values), part_.graph, nodes);
  }

  FlatSpec writeWhole(GraphId id) {
    const auto upTo = [](size_t count) {
      std::vector<int32_t> indices(count);
      for (size_t i = 0; i < count; ++i) indices[i] = static_cast<int32_t>(i);
      return indices;
    };
    const Graph& graph = model_.graphs[id];
    return writeSubgraph(open(id, upTo(graph.values.size())), graph, upTo(graph.nodes.size()));
  }

  FlatSpec writeSubgraph(Subgraph subgraph, const Graph& graph, const std::vector<NodeId>& nodeOrigins) {
    const Graph& old = model_.graphs[subgraph.origin];
    std::vector<FlatSpec> operators;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      operators.push_back(withContext(describeNode(old, nodeOrigins[i]), [&] {
        return copyOperator(subgraph, subgraph.oldOperators[nodeOrigins[i]], graph.nodes[i]);
      }));
    }
    // Operators and tensors may name further tensors, which no node reads.
    std::vector<FlatSpec> tensors;
    for (size_t i = 0; i < subgraph.origins.size(); ++i) {
      const ValueInfo& value = i < graph.values.size() ? graph.values[i] : old.values[subgraph.origins[i]];
      tensors.push_back(withContext("tensor " + inQuotes(value.name),
                                    [&] { return copyTensor(subgraph, subgraph.origins[i], value); }));
    }
    for (const std::vector<ValueId>* ports : {&graph.inputs, &graph.outputs}) {
      for (const ValueId port : *ports) {
        const Shape& shape = graph.values[port].declared.shape;
        if (&graph == &part_.graph && shape)
          declareShape(tensors[port], subgraph.oldTensors[subgraph.origins[port]], *shape);
      }
    }
    return FlatSpec()
        .tables(SubgraphField::Tensors, tensors)
        .ints(SubgraphField::Inputs, {graph.inputs.begin(), graph.inputs.end()})
        .ints(SubgraphField::Outputs, {graph.outputs.begin(), graph.outputs.end()})
        .tables(SubgraphField::Operators, operators)
        .string(SubgraphField::Name, part_.nameFor(old.name));
  }

  FlatSpec copyOperator(Subgraph& subgraph, const FlatTable& table, const Node& node) {
    FlatSpec copy = copyTable(table, operatorFields);
    copy.scalar(OperatorField::CodeIndex, usedCodes_(table.scalar<uint32_t>(OperatorField::CodeIndex)))
        .ints(OperatorField::Inputs, {node.inputs.begin(), node.inputs.end()})
        .ints(OperatorField::Outputs, {node.outputs.begin(), node.outputs.end()});
    for (const int slot : {OperatorField::Options, OperatorField::Options2}) {
      if (!table.has(slot)) continue;
      const OpSchema* schema = node.domain.empty() ? node.schema : nullptr;
      FlatSpec options =
          copyOptions(table.table(slot), schema, [&](GraphId graph) { return usedGraphs_(graph) + 1; });
      for (int name = 0; node.op == "VAR_HANDLE" && name < 2; ++name)  // Its container's, and its own.
        options.string(name, part_.nameFor(table.table(slot).string(name)));
      copy.table(slot, options);
    }
    if (const Bytes options = customOptionsOf(table); !options.empty()) {
      copy.bytes(OperatorField::CustomOptions,
                 part_.disguise != nullptr ? asBytes(disguisedCustomOptions(options, node, *part_.disguise))
                                           : options);
    }
    Ints intermediates = table.ints(OperatorField::Intermediates);
    for (int64_t& tensor : intermediates) tensor = subgraph.indexOf(tensor);
    if (!intermediates.empty()) copy.ints(OperatorField::Intermediates, intermediates);
    return copy;
  }

  FlatSpec copyTensor(Subgraph& subgraph, ValueId origin, const ValueInfo& value) {
    const FlatTable& table = subgraph.oldTensors[origin];
    FlatSpec copy = copyTensorType(table, [&](int32_t old) { return subgraph.indexOf(old); });
    copy.string(TensorField::Name, part_.nameFor(value.name));
    if (!value.weight) return copy;
    if (const FlatTable sparsity = table.table(TensorField::Sparsity))
      copy.table(TensorField::Sparsity, copySparsity(sparsity));
    return copy.scalar(TensorField::Buffer, bufferFor(table, value));
  }

  std::string replacedData(const std::string& data, const ValueInfo& value) const {
    if (value.declared.dtype == DType::String)
      return encodeStrings(part_.disguise->replaced(value.weight.value().load()));
    // As a flat list, so that a sparse tensor keeps its pattern. Any byte is a valid pair of 4-bit weights.
    const DType dtype = elementsPerByte(value.declared.dtype) > 1 ? DType::UInt8 : value.declared.dtype;
    const size_t count = data.size() / elementSize(dtype);
    const Tensor stored = Tensor::fromBytes(dtype, {static_cast<int64_t>(count)},
                                            asBytes(data).first(count * elementSize(dtype)));
    return std::string(asText(part_.disguise->replaced(stored).bytes()));
  }

  uint32_t bufferFor(const FlatTable& tensor, const ValueInfo& value) {
    const auto external = tensor.scalar<uint32_t>(TensorField::ExternalBuffer);
    const auto old = tensor.scalar<uint32_t>(TensorField::Buffer);
    const auto [entry, isNew] = bufferIndices_.try_emplace({external, old, part_.hides(value)}, 0);
    if (!isNew) return entry->second;
    const std::string data =
        external != 0 ? packedBytes(value.weight.value().load()) : model_.file->read(reader_.buffer(old));
    if (data.empty()) return 0;
    if ((bufferBytes_ += std::ssize(data)) > largestPartBytes)
      overLimit("the part's weights are past the 2 GB that one file can hold");
    buffers_.push_back(
        FlatSpec().bytes(BufferField::Data, asBytes(part_.hides(value) ? replacedData(data, value) : data)));
    return entry->second = static_cast<uint32_t>(buffers_.size() - 1);
  }

  const Model& model_;
  const Part& part_;
  FlatBuffer file_;
  FlatTable root_;
  TensorReader reader_;
  std::vector<FlatTable> subgraphs_;
  std::vector<FlatTable> codes_;
  Renumbering usedGraphs_;
  Renumbering usedCodes_;
  std::vector<FlatSpec> buffers_ = {FlatSpec()};  // The first stands for no data.
  std::map<std::tuple<uint32_t, uint32_t, bool>, uint32_t> bufferIndices_;
  int64_t bufferBytes_ = 0;
};

}  // namespace

const PartWriter partWriter{
    [](const Model& model, const Part& part) { return WrittenPart{Writer(model, part).write()}; },
    writeRevision};

}  // namespace opscope::tflite
