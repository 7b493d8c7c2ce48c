#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/tflite/custom_options.h"
#include "formats/tflite/model_metadata.h"
#include "formats/tflite/rules/rules.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/tflite.h"
#include "formats/tflite/variables.h"
#include "formats/tflite/writer.h"
#include "model/size_limits.h"

namespace opscope::tflite {
namespace {

constexpr size_t longestName = 200;  // Of an operator or a subgraph, since each node holds a copy.

// What the operators that share an entry of the file's list of codes have in common.
struct OperatorKind {
  std::string op;
  std::string domain;
  const OpSchema* schema = nullptr;
  int optionsTypeSlot = OperatorField::OptionsType;  // The table is in the next slot.
  int optionsType = 0;
};

std::vector<OperatorKind> readOperatorKinds(const FlatTable& root, const Catalog& catalog) {
  std::map<int, const OpSchema*> builtins;
  for (const OpSchema& schema : catalog.ops()) builtins[schema.entry->value("code", INT32_MIN)] = &schema;
  std::vector<OperatorKind> kinds;
  for (const FlatTable& table : root.tables(ModelField::OperatorCodes)) {
    // Old files have only the one-byte field, and in new ones it stops at 127.
    const int code = std::max<int>(table.scalar<int8_t>(OperatorCodeField::OldCode),
                                   table.scalar<int32_t>(OperatorCodeField::Code));
    const auto found = builtins.find(code);
    const std::string customName = table.string(OperatorCodeField::CustomName);
    if (found == builtins.end()) {
      kinds.push_back({fmt::format("BUILTIN_{}", code)});
    } else if (found->second->name == "CUSTOM" && !customName.empty()) {
      kinds.push_back({printable(customName, longestName), customDomain});
    } else if (const OpSchema* schema = found->second; schema->entry->contains("options2")) {
      kinds.push_back({schema->name, "", schema, OperatorField::Options2Type, schema->entry->at("options2")});
    } else {
      kinds.push_back(
          {schema->name, "", schema, OperatorField::OptionsType, schema->entry->value("options", 0)});
    }
  }
  return kinds;
}

std::vector<ValueId> tensorIds(const FlatTable& table, int slot, const Graph& graph) {
  const Ints indices = table.ints(slot);
  for (const int64_t index : indices) {
    if (index < noId || index >= std::ssize(graph.values)) {
      malformed("it refers to tensor {}, but there are only {}", index, graph.values.size());
    }
  }
  return {indices.begin(), indices.end()};
}

std::string fusedActivationOf(const Node& node) {
  static const std::map<std::string, std::string> titles = {
      {"NONE", ""},       {"RELU", "Relu"}, {"RELU_N1_TO_1", "ReluN1To1"},
      {"RELU6", "Relu6"}, {"TANH", "Tanh"}, {"SIGN_BIT", "SignBit"}};
  const auto* name = std::get_if<std::string>(node.attribute("fused_activation_function"));
  if (name == nullptr) return "";
  const auto title = titles.find(*name);
  return title == titles.end() ? *name : title->second;
}

// An integer LSTM keeps the scale of its hidden state in the last of five tensors that hold no data.
void addHiddenQuantization(const FlatTable& table, const Graph& graph, Node& node) {
  const std::vector<ValueId> intermediates = tensorIds(table, OperatorField::Intermediates, graph);
  if (intermediates.size() != 5 || intermediates[4] == noId) return;
  const Quantization& hidden = graph.values[intermediates[4]].quantization;
  if (hidden.empty() || hidden.scales[0] == 0) return;
  node.attributes.emplace_back("hidden_scale", hidden.scales[0]);
  node.attributes.emplace_back("hidden_zero_point", hidden.zeroPoints.empty() ? 0 : hidden.zeroPoints[0]);
}

// Marks the nodes that only expand a constant, and settles the tensors that nothing gives.
void markConstants(Graph& graph) {
  std::vector<bool> given(graph.values.size());
  std::vector<bool> expanded(graph.values.size());
  for (const ValueId input : graph.inputs) {
    if (input != noId) given[input] = true;
  }
  const auto isConstant = [&](ValueId id) {
    return id != noId &&
           (expanded[id] || (graph.values[id].weight && !given[id] && !graph.values[id].isVariable()));
  };
  for (Node& node : graph.nodes) {
    const bool expands = node.domain.empty() && (node.op == "DEQUANTIZE" || node.op == "DENSIFY");
    if (expands && node.inputs.size() == 1 && isConstant(node.inputs[0])) node.role = Role::Read;
    for (const ValueId output : node.outputs) {
      if (output == noId) continue;
      given[output] = true;
      expanded[output] = node.role == Role::Read;
    }
  }
  for (size_t id = 0; id < graph.values.size(); ++id) {
    ValueInfo& value = graph.values[id];
    if (given[id] || value.weight) continue;
    const TensorType& type = value.declared;
    if (isReal(type.dtype) && type.isConcrete() &&
        std::count(type.shape->begin(), type.shape->end(), Dim(0)) > 0) {
      value.weight = Weight::repeated(Tensor::scalar(type.dtype, 0), toInts(*type.shape));
    } else {
      value.absence = "the file holds no data for it, and no operator computes it";
    }
  }
}

std::vector<Signature::Port> readPorts(const FlatTable& signature, int slot) {
  std::vector<Signature::Port> ports;
  for (const FlatTable& port : signature.tables(slot)) {
    ports.push_back({port.string(NamedIndexField::Name), port.scalar<ValueId>(NamedIndexField::Index)});
  }
  return ports;
}

class Reader {
 public:
  Reader(Model& model, const Task& task)
      : model_(model),
        task_(task),
        content_(contentOf(model)),
        buffer_(content_.file, content_.bytes),
        root_(buffer_.root()),
        tensors_(root_, model.dataFiles),
        kinds_(readOperatorKinds(root_, *model.catalog)) {}

  void read() {
    model_.formatName = "TensorFlow Lite";
    const std::vector<FlatTable> subgraphs = root_.tables(ModelField::Subgraphs);
    int64_t nodes = 0;
    int64_t tensors = 0;
    for (const FlatTable& subgraph : subgraphs) {
      checkNodeCount(nodes += subgraph.tableCount(SubgraphField::Operators));
      checkTensorCount(tensors += subgraph.tableCount(SubgraphField::Tensors));
      const std::string name = printable(subgraph.string(SubgraphField::Name), longestName);
      graphNames_.push_back(name.empty() ? fmt::format("subgraph_{}", graphNames_.size()) : name);
    }
    for (GraphId id = 0; id < std::ssize(subgraphs); ++id) {
      withContext(fmt::format("subgraph {}", id),
                  [&] { model_.graphs.push_back(readGraph(subgraphs[id], id)); });
    }
    linkVariables(model_);
    readSignatures();
    readProperties();
  }

 private:
  Graph readGraph(const FlatTable& subgraph, GraphId id) {
    const std::vector<FlatTable> tensors = subgraph.tables(SubgraphField::Tensors);
    Graph graph{.name = graphNames_[id], .values = tensors_.read(tensors, id)};
    graph.inputs = tensorIds(subgraph, SubgraphField::Inputs, graph);
    graph.outputs = tensorIds(subgraph, SubgraphField::Outputs, graph);
    for (const FlatTable& table : subgraph.tables(SubgraphField::Operators)) {
      task_.throwIfCancelled();
      withContext(fmt::format("operator {}", graph.nodes.size()),
                  [&] { graph.nodes.push_back(readOperator(table, graph, tensors)); });
    }
    dropIdleScales(graph);
    markConstants(graph);
    return graph;
  }

  Node readOperator(const FlatTable& table, const Graph& graph, const std::vector<FlatTable>& tensors) const {
    const auto index = table.scalar<uint32_t>(OperatorField::CodeIndex);
    if (index >= kinds_.size())
      malformed("it refers to operator code {}, but there are only {}", index, kinds_.size());
    const OperatorKind& kind = kinds_[index];
    Node node{.op = kind.op,
              .domain = kind.domain,
              .inputs = tensorIds(table, OperatorField::Inputs, graph),
              .outputs = tensorIds(table, OperatorField::Outputs, graph)};
    if (!kind.domain.empty()) node.attributes = readCustomOptions(table, kind.op);
    if (kind.schema == nullptr) return node;

    // As in TFLite, options of another operator count as none.
    const bool hasOptions = table.scalar<uint8_t>(kind.optionsTypeSlot) == kind.optionsType;
    const FlatTable options = hasOptions ? table.table(kind.optionsTypeSlot + 1) : FlatTable();
    node.attributes = decodeAttributes(options, *kind.schema, graphNames_);
    node.fusedActivation = fusedActivationOf(node);
    if (node.op == "STABLEHLO_COMPOSITE" || node.op == "CALL") node.role = Role::Call;
    addHiddenQuantization(table, graph, node);
    if (node.inputs.size() > 1 && node.inputs[1] != noId) {
      for (Attribute& attribute : blockAttributes(tensors[node.inputs[1]], graph)) {
        node.attributes.push_back(std::move(attribute));
      }
    }
    return node;
  }

  void readSignatures() {
    std::vector<Signature>& signatures = model_.signatures;
    for (const FlatTable& table : root_.tables(ModelField::Signatures)) {
      signatures.push_back({.name = table.string(SignatureField::Key),
                            .graph = table.scalar<GraphId>(SignatureField::Subgraph),
                            .inputs = readPorts(table, SignatureField::Inputs),
                            .outputs = readPorts(table, SignatureField::Outputs)});
    }
    // An interpreter runs subgraph 0 unless it is told otherwise.
    std::stable_partition(signatures.begin(), signatures.end(),
                          [](const Signature& s) { return s.graph == 0; });
  }

  void readProperties() {
    auto& properties = model_.properties;
    properties.emplace_back("schema version", std::to_string(root_.scalar<uint32_t>(ModelField::Version)));
    if (const std::string text = root_.string(ModelField::Description); !text.empty()) {
      properties.emplace_back("description", text);
    }
    bool isDescribed = false;
    for (const FlatTable& entry : root_.tables(ModelField::Metadata)) {
      const std::string name = entry.string(NamedIndexField::Name);
      try {
        const std::string_view content =
            asText(tensors_.buffer(entry.scalar<uint32_t>(NamedIndexField::Index)));
        if (name == metadataName && !std::exchange(isDescribed, true)) {
          describeMetadata(asBytes(content), model_);
          continue;
        }
        const std::string_view start = content.substr(0, 64);
        properties.emplace_back(name, name == "min_runtime_version"
                                          ? std::string(start.substr(0, start.find('\0')))
                                          : formatBytes(static_cast<double>(content.size())));
      } catch (const Error& error) {
        model_.problems.push_back({fmt::format("metadata {}: {}", inQuotes(name), error.what())});
      }
    }
    describeAttachedFiles(content_, model_);
  }

  Model& model_;
  const Task& task_;
  FilePart content_;
  FlatBuffer buffer_;
  FlatTable root_;
  TensorReader tensors_;
  std::vector<OperatorKind> kinds_;
  std::vector<std::string> graphNames_;
};

}  // namespace
}  // namespace opscope::tflite

namespace opscope {

Format tfliteFormat() {
  return {.id = "tflite",
          .title = "TFLite",
          .extensions = {".tflite", ".lite", ".tfl", ".task", ".litertlm"},
          .match =
              [](const MappedFile& file) {
                return file.hasBytesAt(4, "TFL3") ? FormatMatch::Certain : FormatMatch::No;
              },
          .read = [](Model& model, const Task& task) { tflite::Reader(model, task).read(); },
          .rules = tflite::allRules,
          .partWriter = &tflite::partWriter};
}

}  // namespace opscope
