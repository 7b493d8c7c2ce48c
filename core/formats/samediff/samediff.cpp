#include "formats/samediff/samediff.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/samediff/arguments.h"
#include "formats/samediff/flat_array.h"
#include "formats/samediff/op_list.h"
#include "formats/samediff/op_names.h"
#include "formats/samediff/rules.h"
#include "model/size_limits.h"

namespace opscope::samediff {
namespace {

enum GraphSlot : uint8_t { Variables = 1, Nodes = 2, Losses = 6, TrainingConfig = 7 };
enum VariableSlot : uint8_t {
  VariableId = 0,
  VariableName = 1,
  VariableType = 2,
  VariableSizes = 3,
  VariableArray = 4,
  VariableKind = 6,
  VariableWaitsFor = 7,
  VariableArray2018 = 3,
};
enum NodeSlot : uint8_t {
  Id = 0,
  Name = 1,
  OpType = 2,
  OpNumber = 3,
  Properties = 4,
  PlainInputs = 5,
  Inputs = 6,
  Numbers = 8,
  Integers = 9,
  Flags = 10,
  Axes = 11,
  OutputNames = 15,
  OpName = 16,
  OutputTypes = 17,
  Scalar = 18,
  WaitsForNodes = 19,
  WaitsForVariables = 20,
  Types = 22,
  Texts = 23,
  Scalar2018 = 13,
};

constexpr int placeholderKind = 3;
constexpr int scalarType2018 = 3;

// A node's id and one of its outputs, or a variable's id.
using Port = std::pair<int32_t, int32_t>;

Port portOf(FlatTable pair) { return {pair.scalar<int32_t>(0), pair.scalar<int32_t>(1)}; }

std::vector<Port> inputsOf(FlatTable node) {
  std::vector<Port> ports;
  for (const FlatTable pair : node.tables(Inputs)) ports.push_back(portOf(pair));
  if (!ports.empty()) return ports;
  for (const int64_t id : node.ints(PlainInputs)) ports.emplace_back(id, 0);
  return ports;
}

Role roleOf(const std::string& op) {
  static const std::map<std::string, Role> roles = {{"switch", Role::Switch},
                                                    {"merge", Role::Merge},
                                                    {"enter", Role::Enter},
                                                    {"exit", Role::Exit},
                                                    {"next_iteration", Role::NextIteration}};
  return roles.contains(op) ? roles.at(op) : Role::Operation;
}

class Reader {
 public:
  Reader(Model& model, FlatTable root)
      : model_(model),
        graph_(model.graphs.emplace_back()),
        root_(root),
        nodes_(root.tables(Nodes)),
        is2018_(std::none_of(nodes_.begin(), nodes_.end(), [](FlatTable node) { return node.has(OpName); })),
        names_(*model.catalog, is2018_) {}

  void read(const Task& task) {
    model_.formatName = is2018_ ? "SameDiff (2018 layout)" : "SameDiff";
    for (const FlatTable node : nodes_) {
      task.throwIfCancelled();
      withContext(fmt::format("node {}", graph_.nodes.size()), [&] { readNode(node); });
    }
    for (const FlatTable variable : root_.tables(Variables)) {
      withContext("variable " + inQuotes(variable.string(VariableName)), [&] { readVariable(variable); });
    }
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) connect(id);
    addControlEdges();
    finish();
    const std::vector<std::string> losses = root_.strings(Losses);
    if (!losses.empty()) model_.properties.emplace_back("Losses", joined(losses, ", "));
    if (root_.has(TrainingConfig)) model_.properties.emplace_back("Training", root_.string(TrainingConfig));
  }

 private:
  void addOutput(NodeId id, std::string name, DType dtype) {
    Node& node = graph_.nodes[id];
    outputs_.spend(node.outputs.size());
    if (name.empty() && !node.name.empty()) {
      name = node.outputs.empty() ? node.name : fmt::format("{}:{}", node.name, node.outputs.size());
    }
    node.outputs.push_back(graph_.addValue({.name = std::move(name), .declared = {dtype}, .producer = id}));
  }

  void readAttributes(FlatTable table, Node& node) const {
    const int shift = is2018_ ? 1 : 0;  // The old layout has one more field before these lists.
    storeArguments(node, {.integers = table.ints(Integers + shift, DType::Int64),
                          .numbers = table.numbers(Numbers + shift, DType::Float64),
                          .flags = is2018_ ? Ints() : table.ints(Flags, DType::UInt8)});
    if (const Ints axes = table.ints(Axes); !axes.empty()) node.attributes.emplace_back(axesAttribute, axes);
    if (is2018_) {
      const bool hasScalar = table.scalar<int8_t>(OpType) == scalarType2018;
      if (hasScalar) node.attributes.emplace_back(scalarAttribute, double{table.scalar<float>(Scalar2018)});
      return;
    }
    if (const FlatTable scalar = table.table(Scalar)) {
      const Weight weight = readArray(scalar);
      if (weight.size() == 1) node.attributes.emplace_back(scalarAttribute, weight.load().at(0));
    }
    std::vector<DType> types;
    for (const int64_t code : table.ints(Types, DType::Int8)) types.push_back(dtypeOfCode(code));
    if (!types.empty()) node.attributes.emplace_back("type arguments", types);
    if (const auto texts = table.strings(Texts); !texts.empty())
      node.attributes.emplace_back("text arguments", texts);
  }

  void readNode(FlatTable table) {
    Node node{.name = table.string(Name), .version = is2018_ ? version2018 : 0};
    node.op =
        names_.find(table.scalar<int8_t>(OpType), table.scalar<int64_t>(OpNumber), table.string(OpName));
    node.role = roleOf(node.op);
    node.schema = model_.catalog->find(node.op);
    readAttributes(table, node);
    const NodeId id = graph_.addNode(std::move(node));
    if (!nodeById_.emplace(table.scalar<int32_t>(Id), id).second) malformed("another node has the same id");
    if (is2018_) {
      addOutput(id, "", DType::Unknown);
      return;
    }
    const Ints types = table.ints(OutputTypes, DType::Int8);
    size_t port = 0;
    for (std::string& name : table.strings(OutputNames)) {
      addOutput(id, std::move(name), port < types.size() ? dtypeOfCode(types[port]) : DType::Unknown);
      ++port;
    }
  }

  void readVariable(FlatTable table) {
    const Port port = portOf(table.table(VariableId));
    if (nodeById_.contains(port.first)) return;
    ValueInfo value{.name = table.string(VariableName)};
    if (const FlatTable array = table.table(is2018_ ? VariableArray2018 : VariableArray)) {
      value.weight = readArray(array);
      value.declared = value.weight->type();
    }
    const bool isInput = !value.weight || (!is2018_ && table.scalar<int8_t>(VariableKind) == placeholderKind);
    if (isInput) value.declared = is2018_ ? TensorType{DType::Float32} : declaredType(table);
    const ValueId id = graph_.addValue(std::move(value));
    variables_[port] = id;
    if (isInput) graph_.inputs.push_back(id);
    if (!is2018_ && table.has(VariableWaitsFor)) waits_[id] = table.strings(VariableWaitsFor);
  }

  // An empty list of sizes means a scalar or an unknown rank, so it says nothing.
  static TensorType declaredType(FlatTable variable) {
    TensorType type{dtypeOfCode(variable.scalar<int8_t>(VariableType))};
    const Ints sizes = variable.ints(VariableSizes, DType::Int64);
    if (sizes.empty()) return type;
    type.shape.emplace();
    for (const int64_t size : sizes) type.shape->push_back(size < 0 ? Dim::unknown() : Dim(size));
    return type;
  }

  ValueId valueAt(NodeId reader, Port port) {
    const auto node = nodeById_.find(port.first);
    if (node != nodeById_.end() && port.second >= 0 && port.second < limits::outputsPerNode) {
      const std::vector<ValueId>& outputs = graph_.nodes[node->second].outputs;
      while (std::ssize(outputs) <= port.second) addOutput(node->second, "", DType::Unknown);
      return outputs[port.second];
    }
    const auto [entry, isNew] = variables_.try_emplace(port);
    if (isNew) {
      const std::string absence =
          fmt::format("the graph has no node or variable with the id {}:{}", port.first, port.second);
      entry->second = graph_.addValue({.absence = absence});
      model_.problems.push_back({describeNode(graph_, reader) + ": " + absence, 0, reader});
    }
    return entry->second;
  }

  void connect(NodeId id) {
    for (const Port& port : inputsOf(nodes_[id])) {
      const ValueId value = valueAt(id, port);
      graph_.nodes[id].inputs.push_back(value);
    }
  }

  // A constant is no node here, so its readers wait for what it waits for. A Merge must not: it would die
  // with the branch.
  void addControlEdges() {
    if (is2018_) return;
    std::map<std::string_view, NodeId> byName;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) byName.emplace(graph_.nodes[id].name, id);
    for (const ValueInfo& value : graph_.values) byName.emplace(value.name, value.producer);
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      Node& node = graph_.nodes[id];
      const auto waitFor = [&](const std::vector<std::string>& names) {
        for (const std::string& name : names) {
          const auto found = byName.find(name);
          if (found != byName.end() && found->second != noId) node.controlInputs.push_back(found->second);
        }
      };
      waitFor(nodes_[id].strings(WaitsForNodes));
      waitFor(nodes_[id].strings(WaitsForVariables));
      for (const ValueId input : node.inputs) {
        if (node.role != Role::Merge && waits_.contains(input)) waitFor(waits_.at(input));
      }
      std::sort(node.controlInputs.begin(), node.controlInputs.end());
      node.controlInputs.erase(std::unique(node.controlInputs.begin(), node.controlInputs.end()),
                               node.controlInputs.end());
    }
  }

  // The first integer tells loops apart. What enters a loop without meeting a Merge is the same in each
  // iteration.
  void describeEnter(Node& node, const std::vector<NodeId>& readers) const {
    const bool changes = std::any_of(readers.begin(), readers.end(),
                                     [&](NodeId id) { return graph_.nodes[id].role == Role::Merge; });
    const std::string frame = fmt::format("loop {}", argumentsOf(node).integer(0, 0));
    node.attributes.clear();
    node.attributes.emplace_back("frame_name", frame);
    node.attributes.emplace_back("is_constant", !changes);
  }

  void finish() {
    const std::vector<std::vector<NodeId>> readers = consumersOf(graph_);
    std::vector<bool> awaited(graph_.nodes.size());
    for (const Node& node : graph_.nodes) {
      for (const NodeId other : node.controlInputs) awaited[other] = true;
    }
    std::vector<ValueId> exits;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      Node& node = graph_.nodes[id];
      if (node.role == Role::Enter && !node.outputs.empty()) describeEnter(node, readers[node.outputs[0]]);
      const NodeId source = node.inputs.empty() ? noId : graph_.values[node.inputs[0]].producer;
      const bool isPivot =
          node.op == "identity" && source != noId && graph_.nodes[source].role == Role::Switch;
      if (node.role == Role::Switch || isPivot || awaited[id] || node.op == "noop" || node.op == "Assert")
        continue;
      for (const ValueId output : node.outputs) {
        if (readers[output].empty()) (node.role == Role::Exit ? exits : graph_.outputs).push_back(output);
      }
    }
    if (graph_.outputs.empty()) graph_.outputs = exits;
  }

  Model& model_;
  Graph& graph_;
  FlatTable root_;
  std::vector<FlatTable> nodes_;
  bool is2018_;
  OpNames names_;
  OutputBudget outputs_;
  std::map<int32_t, NodeId> nodeById_;
  std::map<Port, ValueId> variables_;
  std::map<ValueId, std::vector<std::string>> waits_;
};

// There is no file identifier, so this goes by the shape of the root table.
FormatMatch match(const MappedFile& file) {
  try {
    const FlatBuffer buffer(file.bytes());
    const std::vector<FlatTable> variables = buffer.root().tables(Variables);
    const auto isVariable = [](FlatTable variable) {
      return variable.table(VariableId) && variable.table(VariableId).slotCount() <= 2 &&
             variable.has(VariableName);
    };
    const bool fits = !variables.empty() && std::all_of(variables.begin(), variables.end(), isVariable) &&
                      buffer.root().tableCount(Nodes) > 0;
    return fits ? FormatMatch::Possible : FormatMatch::No;
  } catch (const Error&) {
    return FormatMatch::No;
  }
}

void read(Model& model, const Task& task) {
  const FlatBuffer buffer(model.file);
  checkNodeCount(buffer.root().tableCount(Nodes));
  checkTensorCount(buffer.root().tableCount(Variables));
  Reader(model, buffer.root()).read(task);
}

const RuleTable& rules() {
  static const RuleTable table = [] {
    RuleTable all(hasNoEffect);
    addElementwiseRules(all);
    addArrayRules(all);
    addNetworkRules(all);
    return all;
  }();
  return table;
}

}  // namespace
}  // namespace opscope::samediff

namespace opscope {

Format samediffFormat() {
  return {.id = "samediff",
          .title = "SameDiff",
          .extensions = {".fb"},
          .match = samediff::match,
          .read = samediff::read,
          .rules = samediff::rules,
          .nickname = "nd4j",
          .readOpList = [](const MappedFile& file) {
            return samediff::isOpList(file) ? std::optional(samediff::readOpList(file)) : std::nullopt;
          }};
}

}  // namespace opscope
