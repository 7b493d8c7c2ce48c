#include "formats/tensorflow/meta_graph.h"

#include <algorithm>
#include <map>

#include "base/data_files.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/meta_graph_fields.h"
#include "formats/tensorflow/node_index.h"
#include "formats/tensorflow/object_graph.h"
#include "formats/tensorflow/restore.h"
#include "formats/tensorflow/roles.h"
#include "formats/tensorflow/tensor_proto.h"

namespace opscope::tensorflow {
namespace {

constexpr uint32_t savedModelMetaGraphs = 2;
constexpr uint32_t variableInitializer = 2;

std::vector<std::string> tagsOf(wire::Message metaGraph) {
  std::vector<std::string> tags;
  for (const wire::Field& field : metaGraph.message(Info)) {
    if (field.number == Tags) tags.push_back(field.string());
  }
  return tags;
}

// Adds what a MetaGraph says around its graph, which has been read. For a bare graph the message is empty.
class MetaGraphReader {
 public:
  MetaGraphReader(Model& model, wire::Message metaGraph)
      : model_(model), graph_(model.graphs[0]), metaGraph_(metaGraph), index_(graph_) {}

  void read(const CheckpointSource& source) {
    const wire::Message saver = metaGraph_.message(Saver);
    const NodeId restore =
        index_.producerOf(saver.find(RestoreOp) ? saver.text(RestoreOp) : "save/restore_all");
    readSignatures();
    readCollections();
    hints_.plumbing = {restore, index_.producerOf(saver.text(SaveTensor)), initOp_};
    std::erase(hints_.plumbing, noId);
    for (Graph& graph : model_.graphs) markReads(graph);
    organizeMainGraph(graph_, hints_);
    useDefaultSignature();
    if (source.prefix.empty()) {
      reportUndecidedCheckpoints();
    } else {
      loadCheckpoint(source, restore);
    }
    if (initOp_ != noId) applyInitOp(model_, initOp_);
    readObjectGraph(model_, metaGraph_.message(ObjectGraph), index_, variablesByObject_);
    shareVariables(model_);
  }

 private:
  void addPort(std::vector<Signature::Port>& ports, const std::string& key, std::string_view tensor) {
    const ValueId value = index_.tensor(tensor);
    if (value == noId)
      malformed("{} is {}, but {}", inQuotes(key), inQuotes(tensor),
                index_.whyAbsent(TensorName(tensor).node));
    ports.push_back({key, value});
  }

  // A sparse or ragged tensor becomes one port for each of its parts.
  void addPorts(std::vector<Signature::Port>& ports, const std::string& key, wire::Message info) {
    if (const auto sparse = info.find(Sparse)) {
      addPort(ports, key + "/values", sparse->message().text(1));
      addPort(ports, key + "/indices", sparse->message().text(2));
      addPort(ports, key + "/dense_shape", sparse->message().text(3));
    } else if (const auto composite = info.find(Composite)) {
      int part = 0;
      for (const wire::Field& field : composite->message()) {
        if (field.number == 2) addPorts(ports, fmt::format("{}/{}", key, part++), field.message());
      }
    } else {
      addPort(ports, key, info.text(Name));
      Shape& declared = graph_.values[ports.back().value].declared.shape;
      // Writers that leave the shape out cannot be told from those that mean a scalar.
      if (!declared && !info.message(Sizes).bytes().empty()) declared = readShape(info.message(Sizes));
    }
  }

  void readSignature(std::string_view name, wire::Message message) {
    Signature signature{.name = std::string(name)};
    for (const auto& [key, info] : mapAt(message, Inputs)) addPorts(signature.inputs, std::string(key), info);
    for (const auto& [key, info] : mapAt(message, Outputs))
      addPorts(signature.outputs, std::string(key), info);
    for (const Signature::Port& port : signature.inputs) hints_.kept.push_back(port.value);
    for (const Signature::Port& port : signature.outputs) hints_.kept.push_back(port.value);
    model_.signatures.insert(name == "serving_default" ? model_.signatures.begin() : model_.signatures.end(),
                             signature);
  }

  void readSignatures() {
    for (const auto& [name, message] : mapAt(metaGraph_, Signatures)) {
      if (name == "__saved_model_init_op")
        initOp_ = index_.producerOf(mapAt(message, Outputs)[name].text(Name));
      if (name.starts_with("__saved_model_")) continue;
      try {
        readSignature(name, message);
      } catch (const Error& error) {
        model_.problems.push_back(
            {fmt::format("signature {} is left out: {}", inQuotes(name), error.what())});
      }
    }
  }

  void readCollections() {
    auto collections = mapAt(metaGraph_, Collections);
    for (const char* name : {"saved_model_main_op", "legacy_init_op"}) {
      const std::string_view node = collections[name].message(NodeList).text(1);
      if (initOp_ == noId && !node.empty()) initOp_ = index_.producerOf(node);
    }
    for (const char* name : {"variables", "local_variables"}) {
      for (const wire::Field& variable : collections[name].message(BytesList)) {
        hints_.initializers.push_back(index_.producerOf(variable.message().text(variableInitializer)));
      }
    }
  }

  void useDefaultSignature() {
    if (model_.signatures.empty()) return;
    graph_.outputs.clear();
    for (const Signature::Port& port : model_.signatures[0].outputs) graph_.outputs.push_back(port.value);
  }

  bool hasVariables() const { return std::ranges::any_of(graph_.values, &ValueInfo::isVariable); }

  void reportUndecidedCheckpoints() {
    const size_t count = hasVariables() ? prefixesIn(model_.dataFiles->folder()).size() : 0;
    if (count > 1) {
      model_.problems.push_back({fmt::format(
          "none of the {} checkpoints in this folder is used, as no file 'checkpoint' says which is meant",
          count)});
    }
  }

  void loadCheckpoint(const CheckpointSource& source, NodeId restore) {
    std::vector<Restored> restored =
        restore != noId ? traceRestore(model_, restore) : std::vector<Restored>();
    // A SavedModel that was written without a saver has only its objects to go by.
    std::map<int64_t, ValueId> objects;
    if (restore == noId) objects = findObjectVariables(model_, metaGraph_.message(ObjectGraph));
    for (const auto& [object, variable] : objects) restored.push_back({.variable = variable});
    variablesByObject_ = objects;
    std::optional<Checkpoint> checkpoint;
    try {
      checkpoint.emplace(model_, source.prefix);
    } catch (const Error& error) {
      const std::string reason = fmt::format("the checkpoint is missing or unreadable: {}", error.what());
      if (source.required) {
        withholdVariables(model_, restored, reason);
      } else if (hasVariables()) {
        model_.problems.push_back({reason});
      }
      return;
    }
    if (restore == noId)
      restored = objects.empty() ? restoreByName(graph_, *checkpoint) : restoreByObject(objects, *checkpoint);
    if (source.required || fits(graph_, restored, *checkpoint)) {
      restoreVariables(model_, restored, *checkpoint);
      if (objects.empty()) variablesByObject_ = variablesByObject(restored, *checkpoint);
    } else if (!restored.empty()) {
      model_.problems.push_back(
          {fmt::format("the checkpoint {} in this folder does not fit the graph and is not used",
                       inQuotes(source.prefix))});
    }
  }

  Model& model_;
  Graph& graph_;
  wire::Message metaGraph_;
  NodeIndex index_;
  GraphHints hints_;
  std::map<int64_t, ValueId> variablesByObject_;
  NodeId initOp_ = noId;
};

}  // namespace

void readMetaGraph(Model& model, wire::Message metaGraph, const CheckpointSource& source, const Task& task) {
  const std::string version(metaGraph.message(Info).text(TensorFlowVersion));
  if (!version.empty()) model.properties.emplace_back("Producer", "TensorFlow " + version);
  if (const auto tags = tagsOf(metaGraph); !tags.empty())
    model.properties.emplace_back("Tags", joined(tags, ", "));
  readGraphDef(model, metaGraph.message(GraphDef), task);
  MetaGraphReader(model, metaGraph).read(source);
}

void readBareGraph(Model& model, wire::Message graphDef, const CheckpointSource& source, const Task& task) {
  readGraphDef(model, graphDef, task);
  MetaGraphReader(model, {}).read(source);
}

wire::Message graphDefIn(wire::Message metaGraph) { return metaGraph.message(GraphDef); }

wire::Message servedMetaGraph(wire::Message savedModel) {
  const std::vector<wire::Message> metaGraphs = savedModel.messages(savedModelMetaGraphs);
  if (metaGraphs.empty()) malformed("the SavedModel holds no graph");
  // "serve" alone comes before "serve, tpu", and both before "train".
  const auto rank = [](wire::Message metaGraph) {
    const std::vector<std::string> tags = tagsOf(metaGraph);
    return std::pair(std::count(tags.begin(), tags.end(), "serve") == 0, tags.size());
  };
  return *std::min_element(metaGraphs.begin(), metaGraphs.end(),
                           [&](wire::Message a, wire::Message b) { return rank(a) < rank(b); });
}

void readSavedModel(Model& model, wire::Message savedModel, const Task& task) {
  readMetaGraph(model, servedMetaGraph(savedModel), {.prefix = "variables/variables", .required = true},
                task);
  if (const size_t count = savedModel.messages(savedModelMetaGraphs).size(); count > 1)
    model.properties.emplace_back("MetaGraphs not shown", std::to_string(count - 1));
}

void readLoneCheckpoint(Model& model, const std::string& prefix) {
  Checkpoint checkpoint(model, prefix);
  Graph& graph = model.graphs.emplace_back();
  std::vector<Restored> restored;
  for (const std::string& key : checkpoint.keys()) {
    const ValueId value = graph.addValue({.name = key + ":0", .variableKey = key});
    graph.values[value].producer =
        graph.addNode({.name = key, .op = "VariableV2", .role = Role::Variable, .outputs = {value}});
    graph.outputs.push_back(value);
    restored.push_back({value, key});
  }
  restoreVariables(model, restored, checkpoint);
  for (ValueInfo& value : graph.values) {
    if (value.weight) value.declared = value.weight->type();
  }
}

}  // namespace opscope::tensorflow
