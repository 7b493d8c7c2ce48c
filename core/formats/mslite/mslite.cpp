#include "formats/mslite/mslite.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/mslite/calls.h"
#include "formats/mslite/channel_axes.h"
#include "formats/mslite/fields.h"
#include "formats/mslite/node_reader.h"
#include "formats/mslite/rules/rules.h"
#include "formats/mslite/tensor_reader.h"
#include "formats/mslite/writer.h"
#include "model/size_limits.h"

namespace opscope::mslite {
namespace {

// The root table, whose fields all stood one lower before there was a version.
class Root {
 public:
  explicit Root(const FlatBuffer& buffer) : table_(buffer.root()) {}

  bool beforeVersionField() const { return table_.slotCount() == root_field::tensors; }
  const FlatTable& table() const { return table_; }
  std::string version() const { return beforeVersionField() ? "" : table_.string(root_field::version); }
  Ints indices(int field) const { return table_.ints(slot(field)); }
  std::vector<FlatTable> tables(int field) const { return table_.tables(slot(field)); }
  int64_t count(int field) const { return table_.tableCount(slot(field)); }

 private:
  int slot(int field) const { return beforeVersionField() ? field - 1 : field; }

  FlatTable table_;
};

// An unrelated format of early 2020 has the same extension.
bool isPredictFile(const Root& root, const std::string& path) {
  return root.table().slotCount() == 3 && lowerExtension(path) == ".ms";
}

int generationOf(const MappedFile& file) {
  if (file.hasBytesAt(4, "MSL2")) return 2;
  return file.hasBytesAt(4, "MSL1") ? 1 : 0;
}

FormatMatch match(const MappedFile& file) {
  if (generationOf(file) > 0) return FormatMatch::Certain;
  try {
    const FlatBuffer buffer(file.bytes());
    const Root root(buffer);
    if (isPredictFile(root, file.path())) return FormatMatch::Possible;
    const std::vector<FlatTable> nodes = root.tables(root_field::nodes);
    const bool fits = !nodes.empty() && looksLikeNode(nodes[0]) && !root.tables(root_field::tensors).empty();
    return fits ? FormatMatch::Possible : FormatMatch::No;
  } catch (const Error&) {
    return FormatMatch::No;
  }
}

// A graph in the file's terms: indices into the lists of all nodes and all tensors.
struct Outline {
  std::string name;
  Ints inputs;
  Ints outputs;
  Ints nodes;
};

std::vector<Outline> readOutlines(const Root& root, size_t nodeCount) {
  std::vector<Outline> outlines;
  for (const FlatTable& table : root.tables(root_field::subgraphs)) {
    outlines.push_back({table.string(subgraph_field::name), table.ints(subgraph_field::inputs),
                        table.ints(subgraph_field::outputs), table.ints(subgraph_field::nodes)});
    // The list of all nodes is in run order; a subgraph's need not be.
    std::sort(outlines.back().nodes.begin(), outlines.back().nodes.end());
  }
  if (outlines.empty()) {
    outlines.push_back({.name = root.table().string(root_field::name),
                        .nodes = axisRange(0, static_cast<int64_t>(nodeCount))});
  }
  // The runtime takes the model's inputs and outputs from the root.
  if (Ints inputs = root.indices(root_field::inputs); !inputs.empty()) outlines[0].inputs = std::move(inputs);
  if (Ints outputs = root.indices(root_field::outputs); outlines.size() == 1 && !outputs.empty()) {
    outlines[0].outputs = std::move(outputs);
  }
  return outlines;
}

void checkIndex(int64_t index, size_t count, std::string_view what) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    malformed("it refers to {} {}, but the file has only {}", what, static_cast<uint32_t>(index), count);
  }
}

// Builds one graph, which gets a value for each tensor that it mentions.
class GraphBuilder {
 public:
  GraphBuilder(Model& model, const std::vector<StoredTensor>& tensors)
      : model_(model), tensors_(tensors), id_(static_cast<GraphId>(model.graphs.size())) {}

  // Makes each value's index the file's own, by which users name tensors.
  void addAllTensors() {
    for (int64_t index = 0; index < std::ssize(tensors_); ++index) valueFor(index);
  }

  void addNode(Node node) {
    const bool isConvolution = node.op.find("Conv2") != std::string::npos && node.inputs.size() > 1;
    const ValueId weights = isConvolution ? node.inputs[1] : noId;
    const bool isInstanceNorm =
        node.op == "InstanceNorm" && node.version == newOperatorSet && !node.inputs.empty();
    const ValueId normalized = isInstanceNorm ? node.inputs[0] : noId;
    for (ValueId& input : node.inputs) input = valueFor(input);
    for (ValueId& output : node.outputs) output = valueFor(output);
    // The only layout labels that the runtime goes by.
    if (isConvolution && tensors_[weights].labelledKchw)
      node.attributes.emplace_back("weight_layout", std::string("KCHW"));
    if (isInstanceNorm && tensors_[normalized].labelledNhwc)
      node.attributes.emplace_back("input_layout", std::string("NHWC"));
    graph_.addNode(std::move(node));
  }

  void setPorts(const Outline& outline) {
    graph_.name = outline.name;
    graph_.inputs = valuesFor(outline.inputs);
    graph_.outputs = valuesFor(outline.outputs);
  }

  // The main graph may end in a Call with a dummy result, while a later subgraph makes the model's outputs.
  void redirectTailCall(const Ints& modelOutputs) {
    for (Node& node : graph_.nodes) {
      if (modelOutputs.empty() || !isTailCall(graph_, node)) continue;
      node.outputs.clear();
      for (const int64_t index : modelOutputs) node.outputs.push_back(addValue(index));
      graph_.outputs = node.outputs;
      return;
    }
  }

  void finish() {
    std::vector<bool> given(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      for (const ValueId output : node.outputs) {
        given[output] = true;
        graph_.values[output].weight.reset();
      }
    }
    for (const ValueId input : graph_.inputs) {
      given[input] = true;
      settleInput(graph_.values[input]);
    }
    for (ValueId value = 0; value < std::ssize(given); ++value) {
      if (!given[value] && !graph_.values[value].weight) explainAbsence(value);
    }
    model_.graphs.push_back(std::move(graph_));
  }

 private:
  ValueId addValue(int64_t index) {
    checkIndex(index, tensors_.size(), "tensor");
    ValueInfo info = tensors_[index].info;
    if (info.name.empty() && index != std::ssize(graph_.values)) info.name = std::to_string(index);
    indices_.push_back(index);
    return graph_.addValue(std::move(info));
  }

  ValueId valueFor(int64_t index) {
    const auto found = values_.find(index);
    return found != values_.end() ? found->second : values_.emplace(index, addValue(index)).first->second;
  }

  std::vector<ValueId> valuesFor(const Ints& indices) {
    std::vector<ValueId> values;
    for (const int64_t index : indices) values.push_back(valueFor(index));
    return values;
  }

  void settleInput(ValueInfo& input) const {
    // A subgraph always takes its caller's argument, and a size of 0 is how some converters say "any".
    if (id_ != 0 || (input.weight && input.weight->size() == 0)) input.weight.reset();
    // An input without dims is a scalar or has any shape; the file does not tell which.
    if (Shape& shape = input.declared.shape; id_ == 0 && shape)
      std::replace(shape->begin(), shape->end(), Dim(0), Dim::unknown());
  }

  void explainAbsence(ValueId value) {
    const std::string& fault = tensors_[indices_[value]].fault;
    graph_.values[value].absence =
        fault.empty() ? "it has no data, and no node of its graph makes it" : fault;
    if (!fault.empty()) {
      model_.problems.push_back(
          {fmt::format("tensor {}: {}", inQuotes(graph_.valueName(value)), fault), id_});
    }
  }

  Model& model_;
  const std::vector<StoredTensor>& tensors_;
  GraphId id_;
  Graph graph_;
  std::unordered_map<int64_t, ValueId> values_;  // By index in the file.
  Ints indices_;                                 // The reverse.
};

// A Call gives its results in the order of the subgraph that makes them.
Ints outputsInCallOrder(const Ints& modelOutputs, const std::vector<Outline>& outlines) {
  const auto sorted = [](Ints indices) {
    std::sort(indices.begin(), indices.end());
    return indices;
  };
  const Ints wanted = sorted(modelOutputs);
  for (const Outline& outline : outlines) {
    if (sorted(outline.outputs) == wanted) return outline.outputs;
  }
  return modelOutputs;
}

void describe(Model& model, const Root& root, int generation) {
  static const std::vector<std::string> frameworks = {"TensorFlow", "Caffe",   "ONNX",       "MindSpore",
                                                      "TFLite",     "PyTorch", "third party"};
  model.formatName = fmt::format("MindSpore Lite (MSL{})", generation);
  if (std::string version = root.version(); !version.empty())
    model.properties.emplace_back("Producer", version);
  // MSL0 files say TensorFlow whatever their origin.
  if (generation == 0) return;
  const auto framework = root.table().scalar<uint32_t>(root_field::framework);
  if (framework < frameworks.size()) model.properties.emplace_back("Converted from", frameworks[framework]);
}

void readGraphs(Model& model, const Root& root, const Dialect& dialect, const Task& task) {
  checkNodeCount(root.count(root_field::nodes));
  checkTensorCount(root.count(root_field::tensors));
  std::vector<StoredTensor> tensors;
  for (const FlatTable& table : root.tables(root_field::tensors)) {
    task.throwIfCancelled();
    tensors.push_back(readTensor(table, model, dialect.operatorSet));
  }
  const NodeReader nodeReader(*model.catalog, dialect);
  const std::vector<FlatTable> nodes = root.tables(root_field::nodes);
  const std::vector<Outline> outlines = readOutlines(root, nodes.size());
  int64_t listed = 0;  // Subgraphs may share nodes.
  for (const Outline& outline : outlines) checkNodeCount(listed += std::ssize(outline.nodes));
  for (const Outline& outline : outlines) {
    GraphBuilder graph(model, tensors);
    if (outlines.size() == 1) graph.addAllTensors();
    graph.setPorts(outline);
    for (const int64_t index : outline.nodes) {
      task.throwIfCancelled();
      checkIndex(index, nodes.size(), "node");
      withContext(fmt::format("node {}", index), [&] { graph.addNode(nodeReader.read(nodes[index])); });
    }
    if (model.graphs.empty())
      graph.redirectTailCall(outputsInCallOrder(root.indices(root_field::outputs), outlines));
    graph.finish();
  }
}

void read(Model& model, const Task& task) {
  const FlatBuffer buffer(model.file);
  const Root root(buffer);
  const int generation = generationOf(*model.file);
  if (generation == 0 && isPredictFile(root, model.file->path())) {
    unsupported("it looks like a model for MindSpore Predict, the forerunner of MindSpore Lite");
  }
  if (root.table().flag(root_field::obfuscated))
    unsupported("its graph was scrambled on purpose (obfuscated)");
  // Only OpenHarmony has this flag. Elsewhere its slot holds an offset, which is a multiple of 4.
  if (root.table().scalar<uint8_t>(root_field::encrypted) == 1)
    unsupported("it is marked as encrypted, as OpenHarmony's converter can do");
  Dialect dialect{.operatorSet = oldOperatorSet, .beforeVersionField = root.beforeVersionField()};
  if (generation == 2) dialect = {.operatorSet = newOperatorSet, .release = parseRelease(root.version())};
  describe(model, root, generation);
  readGraphs(model, root, dialect, task);
  settleChannelAxes(model, dialect.release);
  listCalledGraphs(model);
}

}  // namespace
}  // namespace opscope::mslite

namespace opscope {

Format msliteFormat() {
  return {.id = "mslite",
          .title = "MindSpore Lite",
          .extensions = {".ms"},
          .match = mslite::match,
          .read = mslite::read,
          .rules = mslite::rules,
          .partWriter = &mslite::partWriter};
}

}  // namespace opscope
