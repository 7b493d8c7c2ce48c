#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/data_files.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/revision/revision.h"
#include "formats/tflite/copied_fields.h"
#include "formats/tflite/copied_tables.h"
#include "formats/tflite/custom_options.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/writer.h"

// Writes a whole model again. Tensors, buffers and subgraphs keep their indices.
namespace opscope::tflite {
namespace {

// Labels and vocabularies lie in a ZIP archive after the model. Empty if there is none.
Bytes archiveAfter(Bytes file) {
  constexpr size_t endRecordBytes = 22, directoryStartAt = 16, firstFileAt = 42;
  const auto numberAt = [&](size_t place) {
    return static_cast<size_t>(Tensor::fromBytes(DType::UInt32, {}, file.subspan(place, 4)).at(0));
  };
  if (file.size() < endRecordBytes || !asText(file.last(endRecordBytes)).starts_with("PK\5\6")) return {};
  const size_t directory = numberAt(file.size() - endRecordBytes + directoryStartAt);
  if (directory + firstFileAt + 4 > file.size()) return {};
  const Bytes archive = file.subspan(std::min(numberAt(directory + firstFileAt), file.size()));
  if (!asText(archive).starts_with("PK\3\4"))
    unsupported("opscope cannot copy the archive of files at the model's end");
  return archive;
}

std::string movedArchive(Bytes archive, int64_t shift) {
  std::string bytes(asText(archive));
  const auto numberAt = [&](size_t place, DType type) {
    return static_cast<int64_t>(
        Tensor::fromBytes(type, {}, asBytes(bytes.substr(place, elementSize(type)))).at(0));
  };
  const auto moveOffset = [&](size_t place) {
    bytes.replace(
        place, 4,
        asText(Tensor::fromInts(DType::UInt32, {}, {numberAt(place, DType::UInt32) + shift}).bytes()));
  };
  const size_t end = bytes.size() - 22;
  for (size_t entry = end - std::min<size_t>(end, numberAt(end + 12, DType::UInt32)); entry + 46 <= end;) {
    moveOffset(entry + 42);
    entry += 46 + numberAt(entry + 28, DType::UInt16) + numberAt(entry + 30, DType::UInt16) +
             numberAt(entry + 32, DType::UInt16);
  }
  moveOffset(end + 16);
  return bytes;
}

class ModelRewriter {
 public:
  explicit ModelRewriter(const Revision& revision)
      : revision_(revision),
        content_(contentOf(*revision.original)),
        file_(content_.file, content_.bytes),
        root_(file_.root()),
        reader_(root_, revision.original->dataFiles),
        orphans_(revision.orphans()) {}

  void write(ModelFiles& files) {
    OutputFile& out = files.add(files.path());
    FlatSpec root = copyRoot();
    for (const FlatTable& external : root_.tables(ModelField::ExternalFiles))
      files.carry(revision_.original->dataFiles->folder(), external.string(0),
                  std::filesystem::path(files.path()).parent_path());
    // A file's length does not depend on the offsets in it.
    uint64_t length = root.tables(ModelField::Buffers, copyBuffers(0)).finish("TFL3").size();
    out.append(root.tables(ModelField::Buffers, copyBuffers(length)).finish("TFL3"));
    for (const auto& [offset, data] : dataAfter_) {
      out.append(std::string(offset - length, '\0') + content_.file->read(data));
      length = offset + data.size();
    }
    out.append(revisionMark);
    if (const Bytes archive = archiveAfter(content_.bytes); !archive.empty() && !revision_.stripsMetadata)
      out.append(movedArchive(archive, static_cast<int64_t>(length + revisionMark.size()) -
                                           (archive.data() - content_.bytes.data())));
  }

 private:
  FlatSpec copyRoot() {
    using F = ModelField;
    TableFields fields{.numbers = {F::Version},
                       .strings = {F::Description},
                       .vectors32 = {F::MetadataBuffers},
                       .leftOut = {F::OperatorCodes, F::Subgraphs, F::Buffers, F::Metadata, F::Signatures,
                                   F::ExternalFiles, F::ExternalBuffers}};
    if (revision_.stripsMetadata)
      fields.leftOut.insert(fields.leftOut.end(), {F::Description, F::MetadataBuffers});
    FlatSpec root = copyTable(root_, fields);
    const auto copyList = [&](int slot, const TableFields& ofEach) {
      if (root_.has(slot))
        root.tables(slot, copyEach(root_.tables(slot),
                                   [&](const FlatTable& table) { return copyTable(table, ofEach); }));
    };
    copyList(F::OperatorCodes, operatorCodeFields);
    copyList(F::ExternalFiles, {.strings = {0}});
    using E = ExternalBufferField;
    copyList(F::ExternalBuffers,
             {.numbers = {E::Id, E::File, E::Offset, E::Length}, .strings = {E::Packing}});
    if (!revision_.stripsMetadata) {
      copyList(F::Metadata, {.numbers = {NamedIndexField::Index}, .strings = {NamedIndexField::Name}});
      for (const FlatTable& entry : root_.tables(F::Metadata))
        usedBuffers_.insert(entry.scalar<uint32_t>(NamedIndexField::Index));
      for (const int64_t index : root_.ints(F::MetadataBuffers)) usedBuffers_.insert(index);
    }
    if (root_.has(F::Signatures))
      root.tables(F::Signatures, copyEach(root_.tables(F::Signatures),
                                          [&](const FlatTable& table) { return writeSignature(table); }));
    GraphId next = 0;
    return root.tables(F::Subgraphs, copyEach(root_.tables(F::Subgraphs), [&](const FlatTable& table) {
                         return writeSubgraph(table, next++);
                       }));
  }

  // Those that lay after the tables, as in a model past 2 GB, do so again.
  std::vector<FlatSpec> copyBuffers(uint64_t end) {
    constexpr uint64_t alignment = 64;
    std::vector<FlatSpec> buffers;
    dataAfter_.clear();
    const FlatBuffer again(content_.file, content_.bytes);
    for (const FlatTable& table : again.root().tables(ModelField::Buffers)) {
      const auto index = static_cast<uint32_t>(buffers.size());
      const Bytes data = usedBuffers_.contains(index) ? reader_.buffer(index) : Bytes();
      FlatSpec& copy = buffers.emplace_back();
      if (data.empty()) continue;
      if (table.scalar<uint64_t>(BufferField::Offset) <= 1) {
        copy.bytes(BufferField::Data, data);
        continue;
      }
      dataAfter_.emplace_back((end + alignment) / alignment * alignment, data);
      copy.scalar<uint64_t>(BufferField::Offset, dataAfter_.back().first)
          .scalar<uint64_t>(BufferField::Size, data.size());
      end = dataAfter_.back().first + data.size();
    }
    return buffers;
  }

  FlatSpec writeSignature(const FlatTable& table) const {
    const Signature& signature =
        *std::ranges::find(revision_.model.signatures, table.string(SignatureField::Key), &Signature::name);
    FlatSpec copy = FlatSpec()
                        .string(SignatureField::Key, signature.name)
                        .scalar(SignatureField::Subgraph, signature.graph);
    for (const int slot : {SignatureField::Inputs, SignatureField::Outputs}) {
      std::vector<FlatSpec> ports;
      for (const Signature::Port& port :
           slot == SignatureField::Inputs ? signature.inputs : signature.outputs)
        ports.push_back(
            FlatSpec().string(NamedIndexField::Name, port.key).scalar(NamedIndexField::Index, port.value));
      copy.tables(slot, ports);
    }
    return copy;
  }

  FlatSpec writeSubgraph(const FlatTable& table, GraphId id) {
    using F = SubgraphField;
    const Graph& graph = revision_.model.graphs[id];
    const std::vector<FlatTable> oldOperators = table.tables(F::Operators);
    std::vector<FlatSpec> operators, tensors;
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
      const Revision::Source source = id == 0 ? revision_.sources[node] : Revision::Source{.node = node};
      operators.push_back(withContext(describeNode(graph, node), [&] {
        return writeOperator(oldOperators.at(source.node), graph.nodes[node], source);
      }));
    }
    for (const FlatTable& tensor : table.tables(F::Tensors)) {
      const ValueInfo& value = graph.values[tensors.size()];
      const ValueInfo& old = revision_.original->graphs[id].values[tensors.size()];
      const bool isOrphan = id == 0 && orphans_[tensors.size()];
      FlatSpec& copy = tensors.emplace_back(copyTensorType(tensor, [](int32_t index) { return index; }));
      copy.string(TensorField::Name, value.name != old.name ? value.name : tensor.string(TensorField::Name));
      if (value.declared.shape && value.declared != old.declared)
        declareShape(copy, tensor, *value.declared.shape);
      if (isOrphan) continue;
      if (const FlatTable sparsity = tensor.table(TensorField::Sparsity))
        copy.table(TensorField::Sparsity, copySparsity(sparsity));
      for (const int slot : {TensorField::Buffer, TensorField::ExternalBuffer}) {
        if (tensor.has(slot)) copy.scalar(slot, tensor.scalar<uint32_t>(slot));
      }
      usedBuffers_.insert(tensor.scalar<uint32_t>(TensorField::Buffer));
    }
    TableFields fields{.numbers = {F::DebugMetadata},
                       .strings = {F::Name},
                       .leftOut = {F::Tensors, F::Inputs, F::Outputs, F::Operators}};
    if (revision_.stripsMetadata) fields.leftOut.push_back(F::DebugMetadata);
    return copyTable(table, fields)
        .tables(F::Tensors, tensors)
        .tables(F::Operators, operators)
        .ints(F::Inputs, {graph.inputs.begin(), graph.inputs.end()})
        .ints(F::Outputs, {graph.outputs.begin(), graph.outputs.end()});
  }

  FlatSpec writeOperator(const FlatTable& table, const Node& node, const Revision::Source& source) const {
    using F = OperatorField;
    const OpSchema* schema = node.domain.empty() ? node.schema : nullptr;
    FlatSpec copy = copyTable(table, operatorFields);
    copy.scalar(F::CodeIndex, table.scalar<uint32_t>(F::CodeIndex))
        .ints(F::Inputs, {node.inputs.begin(), node.inputs.end()})
        .ints(F::Outputs, {node.outputs.begin(), node.outputs.end()});
    if (table.has(F::Intermediates)) copy.ints(F::Intermediates, table.ints(F::Intermediates));
    if (table.has(F::DebugMetadata) && !revision_.stripsMetadata)
      copy.scalar(F::DebugMetadata, table.scalar<int32_t>(F::DebugMetadata));
    if (const Bytes options = customOptionsOf(table); !options.empty()) copy.bytes(F::CustomOptions, options);
    const bool isSecondKind =
        table.has(F::Options2) || (schema != nullptr && schema->entry->contains("options2"));
    const int slot = isSecondKind ? F::Options2 : F::Options;
    if (!table.has(slot) && source.setAttributes.empty()) return copy;
    FlatSpec options = copyOptions(table.table(slot), schema, [](GraphId graph) { return graph; });
    for (const std::string& name : source.setAttributes) {
      setOption(options, schema, name, *node.attribute(name));
      copy.scalar<uint8_t>(slot - 1, schema->entry->value(isSecondKind ? "options2" : "options", 0));
    }
    return copy.table(slot, options);
  }

  const Revision& revision_;
  FilePart content_;
  FlatBuffer file_;
  FlatTable root_;
  TensorReader reader_;
  std::vector<bool> orphans_;
  std::set<int64_t> usedBuffers_;
  std::vector<std::pair<uint64_t, Bytes>> dataAfter_;  // Each with its new offset.
};

}  // namespace

void writeRevision(const Revision& revision, ModelFiles& files) { ModelRewriter(revision).write(files); }

}  // namespace opscope::tflite
