#include <algorithm>
#include <filesystem>

#include "base/data_files.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/ort/ort_file.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/onnx/types.h"
#include "formats/onnx/writer.h"
#include "formats/revision/revision.h"
#include "tensor/packed.h"

// Writes a whole model again. What was not changed is copied from its file, whether opscope knows it or not.
namespace opscope::onnx {
namespace {

using wire::Field;
using wire::Message;
using NameChanges = std::map<std::string_view, std::string_view>;

enum class Holds : uint8_t { Graph, Node, Attribute, Tensor, SparseTensor, ValueInfo, Function };

struct MessageLayout {
  std::map<uint32_t, Holds> inner;
  std::set<uint32_t> notes;  // The doc string and the metadata.
  uint32_t reference = 0;    // The field that names a tensor, which may be of an outer graph.
};

const MessageLayout& layoutOf(Holds kind) {
  using enum Holds;
  using A = AttributeField;
  using G = GraphField;
  static const std::map<Holds, MessageLayout> layouts = {
      {Graph,
       {{{G::Node, Node},
         {G::Initializer, Tensor},
         {G::SparseInitializer, SparseTensor},
         {G::Input, ValueInfo},
         {G::Output, ValueInfo},
         {G::ValueInfo, ValueInfo}},
        {G::Description, G::Metadata}}},
      {Node,
       {{{NodeField::Attribute, Attribute}},
        {NodeField::Description, NodeField::Metadata},
        NodeField::Input}},
      {Attribute,
       {{{A::Tensor, Tensor},
         {A::Tensors, Tensor},
         {A::Graph, Graph},
         {A::Graphs, Graph},
         {A::SparseTensor, SparseTensor}},
        {A::Description}}},
      {Tensor, {{}, {TensorField::Description, TensorField::Metadata}, TensorField::Name}},
      {SparseTensor, {{{SparseTensorField::Values, Tensor}, {SparseTensorField::Indices, Tensor}}}},
      {ValueInfo, {{}, {ValueInfoField::Description, ValueInfoField::Metadata}, ValueInfoField::Name}},
      {Function,
       {{{FunctionField::Node, Node}, {FunctionField::ValueInfo, ValueInfo}},
        {FunctionField::Description, FunctionField::Metadata}}}};
  return layouts.at(kind);
}

wire::Writer encodeAttribute(const Attribute& attribute) {
  using F = AttributeField;
  enum : uint8_t { FloatType = 1, IntType = 2, StringType = 3, FloatsType = 6, IntsType = 7 };
  wire::Writer out;
  out.text(F::Name, attribute.name);
  const AttributeValue& value = attribute.value;
  if (const auto* one = std::get_if<double>(&value))
    return out.float32(F::Float, static_cast<float>(*one)).integer(F::Type, FloatType);
  if (const auto* one = std::get_if<int64_t>(&value))
    return out.integer(F::Int, *one).integer(F::Type, IntType);
  if (const auto* one = std::get_if<DType>(&value))
    return out.integer(F::Int, codeOf(*one)).integer(F::Type, IntType);
  if (const auto* one = std::get_if<std::string>(&value))
    return out.text(F::String, *one).integer(F::Type, StringType);
  if (const auto* list = std::get_if<Ints>(&value)) {
    for (const int64_t one : *list) out.integer(F::Ints, one);
    return out.integer(F::Type, IntsType);
  }
  const auto* list = std::get_if<std::vector<double>>(&value);
  if (list == nullptr) unsupported("opscope cannot write the attribute {}", inQuotes(attribute.name));
  for (const double one : *list) out.float32(F::Floats, static_cast<float>(one));
  return out.integer(F::Type, FloatsType);
}

class RevisionWriter {
 public:
  RevisionWriter(const Revision& revision, ModelFiles& files)
      : revision_(revision),
        graph_(revision.graph()),
        old_(revision.original->graphs[0]),
        files_(files),
        root_(messageOf(*revision.original)->bytes()),
        orphans_(revision.orphans()),
        reader_(revision.original.get()) {
    double bytes = 0;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const std::optional<Weight>& weight = graph_.values[id].weight;
      if (weight && !orphans_[id])
        bytes += static_cast<double>(weight->size()) * static_cast<double>(elementSize(weight->dtype()));
      if (id >= std::ssize(old_.values)) continue;
      ids_.emplace(old_.values[id].name, id);
      if (old_.values[id].name != graph_.values[id].name)
        renamed_.emplace(old_.values[id].name, graph_.values[id].name);
    }
    isTooLarge_ = bytes > 0.9 * largestPartBytes;
  }

  void write() {
    constexpr uint32_t unusedField = 9999;
    OutputFile& file = files_.add(files_.path());
    const std::set<uint32_t> notes = {ModelField::ProducerName, ModelField::ProducerVersion,
                                      ModelField::Description, ModelField::Metadata};
    wire::Writer out;
    for (const Field& field : root_) {
      if (field.number == ModelField::Graph) {
        out.message(field.number, writeGraph(field.message()));
      } else if (field.number == ModelField::Function) {
        out.message(field.number, copy(field.message(), Holds::Function, {}));
      } else if (field.number != unusedField && !(revision_.stripsMetadata && notes.contains(field.number))) {
        out.copy(field);
      }
    }
    file.append(out.text(unusedField, revisionMark).data());
    if (data_ != nullptr) data_->append(revisionMark);
  }

 private:
  wire::Writer copy(const Message& message, Holds kind, const NameChanges& names) {
    wire::Writer out;
    const bool movesData = kind == Holds::Tensor && (message.integer(TensorField::DataLocation) != 0 ||
                                                     (isTooLarge_ && message.find(TensorField::RawData)));
    for (const Field& field : message) {
      const bool holdsData = field.number == TensorField::RawData ||
                             field.number == TensorField::ExternalData ||
                             field.number == TensorField::DataLocation;
      if (!movesData || !holdsData) copyField(field, kind, names, out);
    }
    if (movesData) addData(TensorReader(*reader_, messageOf(*reader_)).dense(message).load(), true, out);
    return out;
  }

  void copyField(const Field& field, Holds kind, const NameChanges& names, wire::Writer& out) {
    const MessageLayout& layout = layoutOf(kind);
    if (revision_.stripsMetadata && layout.notes.contains(field.number)) return;
    if (const auto inner = layout.inner.find(field.number); inner != layout.inner.end()) {
      out.message(field.number, copy(field.message(), inner->second, names));
    } else if (field.number == layout.reference && names.contains(field.text())) {
      out.text(field.number, names.at(field.text()));
    } else if (kind == Holds::ValueInfo && field.number == ValueInfoField::Type) {
      const TensorType type = readType(field.message());
      TensorType fixed = type;
      for (size_t i = 0; fixed.shape && i < fixed.shape->size(); ++i)
        (*fixed.shape)[i] = (*fixed.shape)[i].with(revision_.fixedSizes);
      fixed == type ? out.copy(field) : out.message(field.number, encodeType(fixed));
    } else {
      out.copy(field);
    }
  }

  void addData(const Tensor& tensor, bool mayLieOutside, wire::Writer& out) {
    constexpr size_t alignment = 64,
                     leastOutside = 1024;  // Shape inference reads small ones from the model's own file.
    std::string bytes = packedBytes(tensor);
    if (!mayLieOutside || bytes.size() < leastOutside) return void(out.text(TensorField::RawData, bytes));
    if (data_ == nullptr) data_ = &files_.add(files_.path() + ".data");
    const auto addEntry = [&](const char* key, const std::string& value) {
      out.message(TensorField::ExternalData,
                  wire::Writer().text(EntryField::Key, key).text(EntryField::Value, value));
    };
    addEntry("location", std::filesystem::path(data_->path()).filename());
    addEntry("offset", std::to_string(dataBytes_));
    addEntry("length", std::to_string(bytes.size()));
    out.integer(TensorField::DataLocation, 1);
    bytes.append((alignment - bytes.size() % alignment) % alignment, '\0');
    data_->append(bytes);
    dataBytes_ += bytes.size();
  }

  wire::Writer newInitializer(const ValueInfo& value) {
    const Tensor tensor = value.weight.value().load();
    if (!isReal(tensor.dtype())) unsupported("opscope cannot write the tensor {}", inQuotes(value.name));
    wire::Writer out;
    for (const int64_t size : tensor.shape()) out.integer(TensorField::Dims, size);
    out.integer(TensorField::DataType, codeOf(tensor.dtype())).text(TensorField::Name, value.name);
    addData(tensor, isTooLarge_ || revision_.original->dataFiles->count() > 0, out);
    return out;
  }

  // `stated` is what the file said of it, if anything.
  wire::Writer valueInfo(ValueId id, const Message* stated) {
    const ValueInfo& value = graph_.values[id];
    if (stated != nullptr && value.declared == old_.values[id].declared)
      return copy(*stated, Holds::ValueInfo, renamed_);
    wire::Writer out;
    out.text(ValueInfoField::Name, value.name);
    if (value.declared.dtype != DType::Unknown) out.message(ValueInfoField::Type, encodeType(value.declared));
    for (const Field& field : stated != nullptr ? *stated : Message()) {
      if (field.number > ValueInfoField::Type) copyField(field, Holds::ValueInfo, {}, out);
    }
    return out;
  }

  wire::Writer writeNode(const Node& node, const Revision::Source& source) {
    wire::Writer out;
    const auto nameOf = [&](ValueId id) { return id == noId ? std::string_view() : graph_.values[id].name; };
    NameChanges captures;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (i < std::ssize(node.inputs) - node.capturedInputs) {
        out.text(NodeField::Input, nameOf(node.inputs[i]));
      } else {
        captures.emplace(old_.values[old_.nodes[source.node].inputs[i]].name, nameOf(node.inputs[i]));
      }
    }
    for (const ValueId output : node.outputs) out.text(NodeField::Output, nameOf(output));
    if (!node.name.empty()) out.text(NodeField::Name, node.name);
    out.text(NodeField::Op, node.op);
    reader_ = source.model.get();
    for (const Field& field : source.model ? nodesOf(*source.model)[source.node] : Message()) {
      const bool isSet =
          field.number == NodeField::Attribute &&
          source.setAttributes.contains(std::string(field.message().text(AttributeField::Name)));
      if (field.number > NodeField::Op && !isSet) copyField(field, Holds::Node, captures, out);
    }
    reader_ = revision_.original.get();
    for (const Attribute& attribute : node.attributes) {
      if (!source.model || source.setAttributes.contains(attribute.name))
        out.message(NodeField::Attribute, encodeAttribute(attribute));
    }
    return out;
  }

  const FilePtr& messageOf(const Model& model) {
    FilePtr& file = messages_[&model];
    if (!file) file = messageForCopying(model);
    return file;
  }

  const std::vector<Message>& nodesOf(const Model& model) {
    const auto [nodes, isNew] = nodes_.try_emplace(&model);
    if (isNew)
      nodes->second =
          Message(messageOf(model)->bytes()).message(ModelField::Graph).messages(GraphField::Node);
    return nodes->second;
  }

  ValueId idOf(const Field& field) const {
    const Message named = field.number == GraphField::SparseInitializer
                              ? field.message().message(SparseTensorField::Values)
                              : field.message();
    const bool isTensor =
        field.number == GraphField::Initializer || field.number == GraphField::SparseInitializer;
    const auto id = ids_.find(named.text(isTensor ? uint32_t{TensorField::Name} : ValueInfoField::Name));
    return id == ids_.end() ? noId : id->second;
  }

  wire::Writer writeGraph(const Message& message) {
    using G = GraphField;
    wire::Writer out;
    for (size_t i = 0; i < graph_.nodes.size(); ++i)
      out.message(G::Node, writeNode(graph_.nodes[i], revision_.sources[i]));
    std::map<ValueId, Message> outputs;
    const std::set<ValueId> ends(graph_.outputs.begin(), graph_.outputs.end());
    const std::set<uint32_t> ofOneTensor = {G::Initializer, G::SparseInitializer, G::Input, G::Output,
                                            G::ValueInfo};
    for (const Field& field : message) {
      const ValueId id = ofOneTensor.contains(field.number) ? idOf(field) : noId;
      if (field.number == G::Node || (id != noId && orphans_[id]) ||
          (field.number == G::ValueInfo && ends.contains(id)))
        continue;
      const Message stated = id != noId ? field.message() : Message();
      if (field.number == G::Output) {
        outputs.emplace(id, stated);
      } else if (id != noId && (field.number == G::Input || field.number == G::ValueInfo)) {
        out.message(field.number, valueInfo(id, &stated));
      } else {
        copyField(field, Holds::Graph, renamed_, out);
      }
    }
    for (auto id = static_cast<ValueId>(old_.values.size()); id < std::ssize(graph_.values); ++id) {
      if (!graph_.values[id].weight || graph_.values[id].producer != noId || orphans_[id]) continue;
      out.message(G::Initializer, newInitializer(graph_.values[id]));
      if (root_.integer(ModelField::IrVersion) < 4) out.message(G::Input, valueInfo(id, nullptr));
    }
    for (const ValueId id : graph_.outputs)
      out.message(G::Output, valueInfo(id, outputs.contains(id) ? &outputs.at(id) : nullptr));
    return out;
  }

  const Revision& revision_;
  const Graph& graph_;
  const Graph& old_;
  ModelFiles& files_;
  std::map<const Model*, FilePtr> messages_;
  Message root_;
  std::vector<bool> orphans_;
  const Model* reader_;                      // Whose file the message in hand is from.
  std::map<std::string_view, ValueId> ids_;  // By the original's names.
  NameChanges renamed_;
  std::map<const Model*, std::vector<Message>> nodes_;
  bool isTooLarge_ = false;
  OutputFile* data_ = nullptr;
  size_t dataBytes_ = 0;
};

}  // namespace

void writeRevision(const Revision& revision, ModelFiles& files) { RevisionWriter(revision, files).write(); }

}  // namespace opscope::onnx
