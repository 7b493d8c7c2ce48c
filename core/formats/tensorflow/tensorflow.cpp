#include "formats/tensorflow/tensorflow.h"

#include <algorithm>
#include <map>

#include "base/data_files.h"
#include "base/error.h"
#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "formats/tensorflow/event_file.h"
#include "formats/tensorflow/folders.h"
#include "formats/tensorflow/meta_graph.h"
#include "formats/tensorflow/revision_writer.h"
#include "formats/tensorflow/rules/rules.h"
#include "formats/tensorflow/sorted_table.h"
#include "formats/tensorflow/state/state_rules.h"
#include "formats/tensorflow/writer.h"

// Tells TensorFlow's kinds of file apart.
namespace opscope::tensorflow {
namespace {

enum class Kind : uint8_t { None, GraphDef, MetaGraph, SavedModel, Events, CheckpointIndex, CheckpointState };

std::string titleOf(Kind kind) {
  switch (kind) {
    case Kind::GraphDef: return "TensorFlow GraphDef";
    case Kind::MetaGraph: return "TensorFlow MetaGraph";
    case Kind::SavedModel: return "TensorFlow SavedModel";
    case Kind::Events: return "TensorFlow event file";
    default: return "TensorFlow checkpoint";
  }
}

// The payload of the first field with that number, or as much of it as is there.
Bytes firstPayload(Bytes message, uint32_t number) {
  constexpr size_t fieldsToTry = 4096;  // Some writers put a MetaGraph's signatures before its graph.
  for (const wire::Field& field : wire::outline(message, fieldsToTry).fields) {
    if (field.number == number && field.type == wire::Type::Length) return field.payload;
  }
  return {};
}

// A graph's field 1 holds nodes, and a node's field 2 is the name of an op.
bool looksLikeNode(Bytes node) {
  const std::string_view op = asText(firstPayload(node, 2));
  const auto isControl = [](unsigned char c) { return c < ' '; };
  return !op.empty() && std::none_of(op.begin(), op.end(), isControl);
}

bool startsAsGraph(Bytes bytes) { return looksLikeNode(firstPayload(bytes, 1)); }

// For a text graph in its binary form, whose first nodes may lack an op.
bool holdsNodes(Bytes bytes) {
  return std::ranges::any_of(wire::outline(bytes, SIZE_MAX).fields, [](const wire::Field& field) {
    return field.number == 1 && field.type == wire::Type::Length && looksLikeNode(field.payload);
  });
}

Kind binaryKind(const MappedFile& file, bool (*looksLikeGraph)(Bytes) = startsAsGraph) {
  if (isEventFile(file)) return Kind::Events;
  if (isSortedTable(file)) return Kind::CheckpointIndex;
  // A MetaGraph has its graph in field 2, as a SavedModel has its MetaGraphs.
  Bytes bytes = file.bytes();
  for (const Kind kind : {Kind::GraphDef, Kind::MetaGraph, Kind::SavedModel}) {
    if (looksLikeGraph(bytes)) return kind;
    bytes = firstPayload(bytes, 2);
  }
  return Kind::None;
}

Kind textKind(const MappedFile& file) {
  static const std::map<std::string_view, Kind> kinds = {
      {"node", Kind::GraphDef},          {"library", Kind::GraphDef},
      {"versions", Kind::GraphDef},      {"meta_info_def", Kind::MetaGraph},
      {"graph_def", Kind::MetaGraph},    {"saved_model_schema_version", Kind::SavedModel},
      {"meta_graphs", Kind::SavedModel}, {"model_checkpoint_path", Kind::CheckpointState},
  };
  const auto found = kinds.find(wire::firstFieldName(asText(file.bytes())));
  return found == kinds.end() ? Kind::None : found->second;
}

FormatMatch match(const MappedFile& file) {
  if (textKind(file) != Kind::None) return FormatMatch::Certain;
  const Kind kind = binaryKind(file);
  if (kind == Kind::Events || kind == Kind::CheckpointIndex) return FormatMatch::Certain;
  return kind == Kind::None ? FormatMatch::No : FormatMatch::Possible;
}

// A checkpoint that bears the graph's name comes before the folder's latest.
CheckpointSource nearbyCheckpoint(const Model& model) {
  const Folder& folder = model.dataFiles->folder();
  const std::string latest = latestCheckpointIn(folder);
  const std::string stem = stemOf(model.dataFiles->modelName());
  for (const std::string& own : {stem, stem + ".ckpt"}) {
    if (seriesOf(latest) != own && folder.has(own + ".index")) return {.prefix = own};
  }
  return {.prefix = latest};
}

CheckpointSource checkpointOfMetaGraph(const Model& model) {
  const Folder& folder = model.dataFiles->folder();
  const std::string stem = stemOf(model.dataFiles->modelName());
  const std::string latest = latestCheckpointIn(folder);
  // A saver may write the graph once and the variables at each step. One that has its own graph is another's.
  const bool borrows = !latest.empty() && !folder.has(stem + ".index") && !folder.has(latest + ".meta");
  return {.prefix = borrows ? latest : stem, .required = true};
}

void readEvents(Model& model, const Task& task) {
  model.formatName = titleOf(Kind::Events);
  const LoggedGraph graph = findLoggedGraph(*model.file);
  if (!graph.message)
    malformed("the event file {}",
              graph.cutShort ? "is truncated before it holds a whole graph" : "holds no graph");
  (graph.isMetaGraph ? readMetaGraph : readBareGraph)(model, *graph.message, nearbyCheckpoint(model), task);
  if (graph.cutShort) model.properties.emplace_back("Log", "ends inside a record");
}

void readMessage(Model& model, Kind kind, bool isText, const CheckpointSource& source, const Task& task) {
  const std::string name = kind == Kind::GraphDef    ? "GraphDef"
                           : kind == Kind::MetaGraph ? "MetaGraphDef"
                                                     : "SavedModel";
  model.formatName = titleOf(kind) + (isText ? " (text)" : "");
  if (isText) {
    wire::EncodedText encoded = wire::encodeText(asText(model.file->bytes()), "tensorflow", name);
    for (const std::string& warning : encoded.warnings) model.problems.push_back({warning});
    model.file = MappedFile::inMemory(model.file->path(), std::move(encoded.data));
  }
  const wire::Message message(model.file->bytes());
  if (kind == Kind::GraphDef) readBareGraph(model, message, source, task);
  if (kind == Kind::SavedModel) readSavedModel(model, message, task);
  if (kind == Kind::MetaGraph) readMetaGraph(model, message, source, task);
}

void readGraphBeside(Model& model, const std::string& name, const CheckpointSource& source,
                     const Task& task) {
  model.file = model.dataFiles->folder().open(name);
  readMessage(model, name.ends_with(".meta") ? Kind::MetaGraph : Kind::GraphDef,
              textKind(*model.file) != Kind::None, source, task);
}

// Takes a graph that was not saved with the checkpoint, if the checkpoint fits it.
bool borrowGraph(Model& model, const std::string& name, const std::string& prefix, const Task& task) {
  if (!model.dataFiles->folder().has(name)) return false;
  Model trial = model;
  try {
    readGraphBeside(trial, name, {.prefix = prefix}, task);
  } catch (const Error&) {
    task.throwIfCancelled();
    return false;  // Nobody asked for that file.
  }
  if (std::ranges::none_of(trial.properties,
                           [](const auto& property) { return property.first == "Checkpoint"; }))
    return false;
  trial.properties.emplace_back("Graph", name);
  model = std::move(trial);
  return true;
}

void readCheckpoint(Model& model, const std::string& prefix, const Task& task) {
  const Folder& folder = model.dataFiles->folder();
  if (folder.has(prefix + ".meta")) {
    readGraphBeside(model, prefix + ".meta", {.prefix = prefix, .required = true}, task);
  } else if (folder.has(prefix) && !folder.has(prefix + ".index")) {
    unsupported(
        "it is a checkpoint in the single-file format of TensorFlow 0.x; save it again with a newer version");
  } else if (!borrowGraph(model, metaGraphFor(folder, prefix), prefix, task) &&
             !borrowGraph(model, "graph.pbtxt", prefix, task)) {
    model.formatName = titleOf(Kind::CheckpointIndex);
    readLoneCheckpoint(model, prefix);
  }
}

void read(Model& model, const Task& task) {
  const Kind text = textKind(*model.file);
  const Kind kind = text != Kind::None ? text : binaryKind(*model.file);
  if (kind == Kind::Events) {
    readEvents(model, task);
  } else if (kind == Kind::CheckpointState) {
    readCheckpoint(model, checkpointNamedBy(asText(model.file->bytes())), task);
  } else if (kind == Kind::CheckpointIndex) {
    const std::string& name = model.dataFiles->modelName();
    readCheckpoint(model, name.ends_with(".index") ? stemOf(name) : name, task);
  } else {
    readMessage(model, kind, text != Kind::None,
                kind == Kind::MetaGraph ? checkpointOfMetaGraph(model) : nearbyCheckpoint(model), task);
  }
}

// The GraphDef that `read` took. By now model.file is the binary message that holds it.
wire::Message graphDefOf(const Model& model) {
  const wire::Message message(model.file->bytes());
  const Kind kind = binaryKind(*model.file, holdsNodes);
  if (kind == Kind::GraphDef) return message;
  if (kind == Kind::MetaGraph) return graphDefIn(message);
  if (kind == Kind::SavedModel) return graphDefIn(servedMetaGraph(message));
  if (kind != Kind::Events) unsupported("a checkpoint without its graph has no nodes to extract");
  const LoggedGraph graph = findLoggedGraph(*model.file);
  return graph.isMetaGraph ? graphDefIn(graph.message.value()) : graph.message.value();
}

void writeRevision(const Revision& revision, ModelFiles& files) {
  const MappedFile& file = *revision.original->file;
  const Kind kind = binaryKind(file, holdsNodes);
  if (kind == Kind::SavedModel)
    return writeRevisedSavedModel(revision, servedMetaGraph(wire::Message(file.bytes())), files);
  if (kind != Kind::GraphDef && kind != Kind::MetaGraph)
    unsupported("a {} cannot be edited; edit what `opscope extract` makes of it", titleOf(kind));
  writeRevisedGraph(revision, kind == Kind::MetaGraph, files);
}

constexpr PartWriter partWriter{
    .write = [](const Model& model,
                const Part& part) { return writeGraphDef(model, graphDefOf(model), part); },
    .writeRevision = writeRevision,
    .freezes = true};

const RuleTable& rules() {
  static const RuleTable table = [] {
    RuleTable all(hasNoEffect);
    addComputeRules(all);
    addControlRules(all);
    addVariableRules(all);
    addListRules(all);
    return all;
  }();
  return table;
}

}  // namespace
}  // namespace opscope::tensorflow

namespace opscope {

Format tensorflowFormat() {
  return {.id = "tensorflow",
          .title = "TensorFlow",
          .extensions = {".pb", ".pbtxt", ".meta", ".index"},
          .match = tensorflow::match,
          .read = tensorflow::read,
          .rules = tensorflow::rules,
          .fileInFolder = tensorflow::fileInFolder,
          .fileForName = tensorflow::fileOfCheckpoint,
          .isPieceOfModel = tensorflow::isPieceOfModel,
          .partWriter = &tensorflow::partWriter,
          .nickname = "tf"};
}

}  // namespace opscope
