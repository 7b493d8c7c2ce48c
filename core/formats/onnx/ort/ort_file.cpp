#include "formats/onnx/ort/ort_file.h"

#include <queue>
#include <unordered_map>

#include "base/changed_files.h"
#include "base/limits.h"
#include "formats/flatbuffer/flat_table.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/ort/ort_fields.h"
#include "formats/part_writer.h"
#include "formats/protobuf/writer.h"
#include "model/size_limits.h"

namespace opscope::onnx {
namespace ort {
namespace {

using wire::Writer;

void copyText(const FlatTable& table, int slot, uint32_t field, Writer& out) {
  if (const std::string text = table.string(slot); !text.empty()) out.text(field, text);
}

void checkDepth(int depth) {
  if (depth > limits::nestingDepth)
    overLimit("graphs or types are nested more than {} deep", limits::nestingDepth);
}

Writer encodeTensorType(const FlatTable& type) {
  enum : uint8_t { IsSize = 1, IsName = 2 };
  Writer out, shape;
  out.integer(TensorTypeField::ElementType, type.scalar<int32_t>(TensorTypeSlot::ElementType));
  for (const FlatTable& wrapper : type.table(TensorTypeSlot::Shape).tables(wrappedSlot)) {
    const FlatTable value = wrapper.table(wrappedSlot);
    const auto kind = value.scalar<uint8_t>(DimensionSlot::Kind);
    Writer dimension;
    if (kind == IsSize) dimension.integer(DimensionField::Size, value.scalar<int64_t>(DimensionSlot::Size));
    if (kind == IsName) copyText(value, DimensionSlot::Name, DimensionField::Name, dimension);
    shape.message(1, dimension);
  }
  return type.has(TensorTypeSlot::Shape) ? out.message(TensorTypeField::Shape, shape) : out;
}

Writer encodeAnyType(const FlatTable& type, int depth = 0) {
  enum : uint8_t { IsTensor = 1, IsSequence = 2, IsMap = 3 };
  checkDepth(depth);
  const FlatTable details = type.table(TypeSlot::Details);
  switch (type.scalar<uint8_t>(TypeSlot::Kind)) {
    case IsTensor: return Writer().message(TypeField::Tensor, encodeTensorType(details));
    case IsSequence:
      return Writer().message(TypeField::Sequence,
                              Writer().message(1, encodeAnyType(details.table(wrappedSlot), depth + 1)));
    case IsMap:
      return Writer().message(
          TypeField::Map, Writer()
                              .integer(1, details.scalar<int32_t>(MapTypeSlot::KeyType))
                              .message(2, encodeAnyType(details.table(MapTypeSlot::ValueType), depth + 1)));
    default: return {};
  }
}

// The optimizer puts the nodes that it makes last, and ONNX wants each after those that it reads.
std::vector<FlatTable> producersFirst(const std::vector<FlatTable>& nodes) {
  std::unordered_map<std::string, size_t> producers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].strings(NodeSlot::Outputs)) producers[name] = i;
  }
  producers.erase("");
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> awaited(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const int slot : {NodeSlot::Inputs, NodeSlot::Captures}) {
      for (const std::string& name : nodes[i].strings(slot)) {
        const auto producer = producers.find(name);
        if (producer == producers.end()) continue;
        readers[producer->second].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<FlatTable> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(nodes[next]);
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  return sorted.size() == nodes.size() ? sorted : nodes;  // A cycle still draws.
}

class Encoder {
 public:
  Encoder(const FilePtr& file, bool copiesElements)
      : file_(file), buffer_(file), copiesElements_(copiesElements) {}

  Writer encodeModel() {
    const FlatTable model = buffer_.root().table(SessionSlot::Model);
    if (!model.has(ModelSlot::Graph)) malformed("the .ort file holds no graph");
    Writer out;
    out.integer(ModelField::IrVersion, model.scalar<int64_t>(ModelSlot::IrVersion));
    copyText(model, ModelSlot::ProducerName, ModelField::ProducerName, out);
    copyText(model, ModelSlot::ProducerVersion, ModelField::ProducerVersion, out);
    copyText(model, ModelSlot::Domain, ModelField::Domain, out);
    if (const auto version = model.scalar<int64_t>(ModelSlot::Version); version != INT64_MAX)  // For none.
      out.integer(ModelField::ModelVersion, version);
    copyText(model, ModelSlot::Description, ModelField::Description, out);
    out.message(ModelField::Graph, encodeGraph(model.table(ModelSlot::Graph), "main", 0));
    for (const FlatTable& opset : model.tables(ModelSlot::Opsets)) {
      out.message(ModelField::Opset,
                  Writer()
                      .text(OpsetField::Domain, opset.string(OpsetSlot::Domain))
                      .integer(OpsetField::Version, opset.scalar<int64_t>(OpsetSlot::Version)));
    }
    for (const FlatTable& entry : model.tables(ModelSlot::Metadata)) {
      out.message(ModelField::Metadata, Writer()
                                            .text(EntryField::Key, entry.string(EntrySlot::Key))
                                            .text(EntryField::Value, entry.string(EntrySlot::Value)));
    }
    return out;
  }

 private:
  Writer encodeGraph(const FlatTable& graph, const std::string& name, int depth) {
    checkDepth(depth);
    checkNodeCount(nodeCount_ += graph.tableCount(GraphSlot::Nodes));
    std::unordered_map<std::string, FlatTable> types;
    for (const FlatTable& value : graph.tables(GraphSlot::Types))
      types[value.string(ValueInfoSlot::Name)] = value;
    const auto valueInfo = [&](const std::string& value) {
      Writer info;
      info.text(ValueInfoField::Name, value);
      const FlatTable type = types[value].table(ValueInfoSlot::Type);
      return type ? info.message(ValueInfoField::Type, encodeAnyType(type)) : info;
    };
    Writer out;
    out.text(GraphField::Name, name);
    for (const FlatTable& tensor : graph.tables(GraphSlot::Initializers))
      out.message(GraphField::Initializer, encodeTensor(tensor));
    for (const FlatTable& tensor : graph.tables(GraphSlot::SparseInitializers)) {
      out.message(
          GraphField::SparseInitializer,
          Writer()
              .message(SparseTensorField::Values, encodeTensor(tensor.table(SparseTensorSlot::Values)))
              .message(SparseTensorField::Indices, encodeTensor(tensor.table(SparseTensorSlot::Indices)))
              .packed(SparseTensorField::Dims, tensor.ints(SparseTensorSlot::Dims, DType::Int64)));
    }
    for (const std::string& input : graph.strings(GraphSlot::Inputs))
      out.message(GraphField::Input, valueInfo(input));
    const std::vector<std::string> outputs = graph.strings(GraphSlot::Outputs);
    for (const std::string& output : outputs) out.message(GraphField::Output, valueInfo(output));
    for (const std::string& output : outputs) types.erase(output);
    for (const FlatTable& node : producersFirst(graph.tables(GraphSlot::Nodes))) {
      out.message(GraphField::Node, encodeNode(node, depth));
      for (const std::string& output : node.strings(NodeSlot::Outputs)) {
        if (types[output].has(ValueInfoSlot::Type)) out.message(GraphField::ValueInfo, valueInfo(output));
      }
    }
    return out;
  }

  Writer encodeNode(const FlatTable& node, int depth) {
    Writer out;
    for (const std::string& input : node.strings(NodeSlot::Inputs)) out.text(NodeField::Input, input);
    for (const std::string& output : node.strings(NodeSlot::Outputs)) out.text(NodeField::Output, output);
    copyText(node, NodeSlot::Name, NodeField::Name, out);
    copyText(node, NodeSlot::Op, NodeField::Op, out);
    for (const FlatTable& attribute : node.tables(NodeSlot::Attributes))
      out.message(NodeField::Attribute, encodeOneAttribute(attribute, depth));
    copyText(node, NodeSlot::Description, NodeField::Description, out);
    copyText(node, NodeSlot::Domain, NodeField::Domain, out);
    return out;
  }

  Writer encodeOneAttribute(const FlatTable& attribute, int depth) {
    enum : uint8_t { Float = 1, Int, String, OneTensor, OneGraph, Floats, Integers, Strings, Tensors };
    using F = AttributeField;
    using S = AttributeSlot;
    const std::string name = attribute.string(S::Name);
    const auto type = attribute.scalar<int32_t>(S::Type);
    Writer out;
    out.text(F::Name, name).integer(F::Type, type);
    switch (type) {
      case Float: return out.float32(F::Float, attribute.scalar<float>(S::Float));
      case Int: return out.integer(F::Int, attribute.scalar<int64_t>(S::Int));
      case String: return out.text(F::String, attribute.string(S::String));
      case OneTensor: return out.message(F::Tensor, encodeTensor(attribute.table(S::Tensor)));
      case OneGraph: return out.message(F::Graph, encodeGraph(attribute.table(S::Graph), name, depth + 1));
      case Floats: return out.bytes(F::Floats, attribute.tensor(S::Floats, DType::Float32).bytes());
      case Integers: return out.packed(F::Ints, attribute.ints(S::Ints, DType::Int64));
      case Strings:
        for (const std::string& text : attribute.strings(S::Strings)) out.text(F::Strings, text);
        return out;
      case Tensors:
        for (const FlatTable& tensor : attribute.tables(S::Tensors))
          out.message(F::Tensors, encodeTensor(tensor));
        return out;
      default: unsupported("the attribute {} is of kind {}, which is not implemented", inQuotes(name), type);
    }
  }

  Writer encodeTensor(const FlatTable& tensor) {
    if (tensor.scalar<int64_t>(TensorSlot::ExternalOffset, -1) >= 0)
      unsupported("a tensor lies outside the .ort file, as in a training checkpoint");
    Writer out;
    out.packed(TensorField::Dims, tensor.ints(TensorSlot::Dims, DType::Int64))
        .integer(TensorField::DataType, tensor.scalar<int32_t>(TensorSlot::DataType));
    copyText(tensor, TensorSlot::Name, TensorField::Name, out);
    for (const std::string& text : tensor.strings(TensorSlot::Strings))
      out.text(TensorField::StringData, text);
    const Bytes elements = tensor.bytes(TensorSlot::RawData);
    if (elements.empty()) return out;
    if (!copiesElements_)
      return out.packed(TensorField::PlaceInOrt,
                        {elements.data() - file_->bytes().data(), std::ssize(elements)});
    if ((copiedBytes_ += std::ssize(elements)) > largestPartBytes)
      overLimit("the weights are past the 2 GB that one file can hold");
    return out.bytes(TensorField::RawData, elements);
  }

  FilePtr file_;
  FlatBuffer buffer_;
  bool copiesElements_;
  int64_t nodeCount_ = 0;
  int64_t copiedBytes_ = 0;
};

FilePtr messageOf(const FilePtr& file, bool copiesElements) {
  FilePtr message = file;
  walkMapping(*file, [&] {
    if (isOrtFile(*file))
      message = MappedFile::inMemory(file->path(), Encoder(file, copiesElements).encodeModel().data());
  });
  return message;
}

}  // namespace
}  // namespace ort

bool isOrtFile(const MappedFile& file) { return file.hasBytesAt(4, "ORTM"); }

FilePtr messageForReading(const Model& model) { return ort::messageOf(model.file, false); }
FilePtr messageForCopying(const Model& model) { return ort::messageOf(model.file, true); }

}  // namespace opscope::onnx
