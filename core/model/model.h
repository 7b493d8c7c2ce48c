#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/attribute.h"
#include "tensor/quantization.h"

// A file as written, in no format's terms. Nodes and values are identified by index, since names repeat
// or are empty in real files.
namespace opscope {

class Catalog;
class DataFiles;
struct OpSchema;
struct Origin;

using NodeId = int32_t;   // Index into Graph::nodes.
using ValueId = int32_t;  // Index into Graph::values.

// One edge's worth of data: a node's result, a graph input, or a stored tensor.
//
// A run gives a value the first of these that it has:
//   - what the user fed;
//   - its `weight` (for a graph input that is a default, for a variable the checkpoint's value);
//   - for a variable, the value of its `initializer`;
//   - for a graph input with no producer, or whose producer has Role::Input: the caller's argument, else
//     its `sample` if that fits the sizes in force, else generated data;
//   - what its producer computes.
struct ValueInfo {
  std::string name;
  TensorType declared;     // What the file says. Trusted for graph inputs; often stale for inner tensors.
  NodeId producer = noId;  // Set by linkModel.
  std::optional<Weight> weight;
  std::optional<Weight> sample;  // For a graph input, what the author gave it when saving the model.
  std::string stateName;  // A weight's name in the author's module, where the graph has another: "fc.bias".
  Quantization quantization;
  // For a weight that stands for real numbers in few bits, where its type and quantization do not show how
  // many: it is packed, or it decodes to floats, or its scales are other inputs of its reader. Else 0.
  uint8_t storedBits = 0;
  // How many of the model's parameters one element is: 2 for a byte of 4-bit weights, 0 for their scales.
  uint8_t parametersPerElement = 1;

  // A variable is passed around as a handle. `declared` is the type of what it holds. Variables with
  // the same key are one variable, in whichever graph they stand.
  std::string variableKey;
  ValueId initializer = noId;

  // For a value that nothing gives, why: "the graph has no node 'x'". A run through it says so.
  std::string absence;

  bool isVariable() const { return !variableKey.empty(); }
};

// What the diagram and the runner need to know of a node, whatever its format calls it.
enum class Role : uint8_t {
  Operation,
  Input,        // Stands for a graph input: Placeholder.
  Constant,     // Its output has a weight.
  Variable,     // Its output is a variable.
  Read,         // Only passes on a constant or variable: `weights/read`, ReadVariableOp.
  Initializer,  // Only serves to give a variable its first value, or to test that it has one.
  Plumbing,     // Saves, restores or sets up the model; out of the way by default.
  Call,         // Runs the one graph that an attribute names, inputs and outputs matching by position.
  // Dataflow control, which the runner interprets.
  Switch,         // (data, predicate): the data goes to output 0 if false, to output 1 if true.
  Merge,          // Output 0 is whichever input arrived, output 1 its position.
  Enter,          // Leads into the loop that its "frame_name" attribute names; "is_constant" if invariant.
  Exit,           // Leads out of its loop.
  NextIteration,  // Feeds a Merge in the next iteration.
};

struct Node {
  std::string name;
  std::string op;       // As the format spells it.
  std::string domain;   // ONNX's operator domain or the like; empty for the format's own ops.
  int32_t version = 0;  // The operator set version in force; 0 where the format has none.
  Role role = Role::Operation;
  std::vector<ValueId> inputs;          // noId for an optional input that is left out.
  std::vector<ValueId> outputs;         // Likewise.
  std::vector<std::string> inputNames;  // One for each input where the file names its arguments; else empty.
  // So many inputs at the end are not the op's own but outer values that its graphs use.
  int32_t capturedInputs = 0;
  // Nodes that run first. A variable's reader sees just the writes among its ancestors, so a format that
  // orders them by position in the file gets edges here.
  std::vector<NodeId> controlInputs;
  std::vector<Attribute> attributes;
  std::string fusedActivation;  // Shown as a second header: "Relu6".
  std::string device;
  std::string description;
  std::shared_ptr<const Origin> origin;  // Null where the file does not say where the node came from.
  std::vector<std::pair<std::string, std::string>> metadata;  // The file's other notes on it, for display.
  const OpSchema* schema = nullptr;  // Set by linkModel; null for an op that the catalogue lacks.

  const AttributeValue* attribute(std::string_view attributeName) const;  // Null if the file has none.
  std::string inputName(size_t position) const;  // "filter", "values[2]", or the bare position.
  std::vector<GraphId> calledGraphs() const;     // In the order of the attributes.
};

// Something that the sizes of a graph's inputs must meet, or the graph is not the model that was exported.
struct InputCondition {
  using Sizes = std::function<Dim(ValueId input, int64_t axis)>;  // Unknown where there is no such size.

  std::string text;
  std::function<bool(const Sizes&)> isBroken;
};

// The main graph, a function, a branch or a loop body. Graphs are closed: an outer value that a body
// uses is one of its inputs.
struct Graph {
  std::string name;
  std::vector<Node> nodes;  // In the file's order, which need not be an order of execution.
  std::vector<ValueInfo> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  // Names of the outputs where they are not the values' own; else empty.
  std::vector<std::string> outputNames;
  // Nodes that run for their effects whenever the graph is called.
  std::vector<NodeId> controlOutputs;
  // For so many inputs at the end, the outer value in the calling graph that each stands for.
  std::vector<ValueId> captures;
  std::vector<InputCondition> conditions;

  ValueId addValue(ValueInfo value);
  NodeId addNode(Node node);
  std::string valueName(ValueId value) const;  // Its name, or its index if it has none.
  std::string nodeName(NodeId node) const;     // Its name, or that of its first output.
};

// A named way in and out of a graph.
struct Signature {
  struct Port {
    std::string key;
    ValueId value = noId;
  };

  std::string name;
  GraphId graph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// A fault in the file that did not stop it from opening.
struct Problem {
  std::string text;
  GraphId graph = noId;
  NodeId node = noId;
};

// What a file says of a named dimension. The graph holds only for sizes from `least` to `most`.
struct DimensionRange {
  int64_t least = 0;
  std::optional<int64_t> most;
  std::optional<int64_t> usual;  // Its size when the model was saved.
};

struct Model {
  std::string path;
  std::string formatId;                                         // The id of its Format: "onnx".
  std::string formatName;                                       // "TensorFlow GraphDef (text)".
  std::vector<std::pair<std::string, std::string>> properties;  // Producer, version and so on, for display.
  std::vector<Graph> graphs;                                    // The main graph comes first.
  std::vector<Signature> signatures;                            // The default comes first.
  std::map<std::string, DimensionRange> dimensionRanges;
  std::vector<Problem> problems;
  std::shared_ptr<const Catalog> catalog;
  FilePtr file;                          // What the reader mapped, for writers that copy parts of it.
  std::shared_ptr<DataFiles> dataFiles;  // The other files that hold its weights.
  // Where a format has graphs but this file opens only as weights, why: "the architecture 'x' is not ...".
  std::string whyNoGraph;
  // Reads the names of its tokens, if the file has them. May throw Error.
  std::function<std::vector<std::string>()> readVocabulary;

  // Null if `name` is empty and the model has no signatures. Throws on a wrong name.
  const Signature* signature(std::string_view name) const;
};

using ModelPtr = std::shared_ptr<const Model>;

// Finishes what a reader built: checks every index, and sets producers and schemas.
void linkModel(Model& model);

// For each value, the nodes that read it, each once and in the file's order.
std::vector<std::vector<NodeId>> consumersOf(const Graph& graph);

// "node 'fc1' (Gemm)", for messages.
std::string describeNode(const Graph& graph, NodeId node);

}  // namespace opscope
