#include "formats/pt2/graph_reader.h"

#include <set>
#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"
#include "formats/pt2/argument_reader.h"
#include "formats/pt2/assertions.h"
#include "formats/pt2/module_stack.h"
#include "model/catalog.h"
#include "model/size_limits.h"

namespace opscope::pt2 {
namespace {

// "torch.ops.aten.add.Tensor" has a namespace and an overload. Arithmetic on sizes is "_operator.add".
void readTarget(std::string_view target, Node& node) {
  node.metadata.emplace_back("target", target);
  constexpr std::string_view operators = "torch.ops.";
  const bool isOperator = target.starts_with(operators);
  if (isOperator) target.remove_prefix(operators.size());
  const size_t dot = isOperator ? target.find('.') : target.rfind('.');
  const std::string_view space = dot == std::string_view::npos ? "" : target.substr(0, dot);
  const std::string_view rest = target.substr(dot + 1);
  node.op = rest.substr(0, rest.find('.'));
  node.domain = !isOperator ? "python" : space == "aten" ? "" : space;
}

// The arguments of control flow have no names in the file. The last stands for all that follow.
std::string nameOfPosition(const std::string& op, size_t position) {
  static const std::map<std::string, std::vector<std::string>> names = {
      {"cond", {"pred", "true_graph", "false_graph", "operands"}},
      {"while_loop", {"cond_graph", "body_graph", "carried", "operands"}},
      {"wrap_with_set_grad_enabled", {"enabled", "body", "operands"}},
      {"wrap_with_autocast", {"device_type", "dtype", "enabled", "cache_enabled", "body", "operands"}}};
  const auto found = names.find(op);
  if (found == names.end()) return fmt::format("argument{}", position);
  return found->second[std::min(position, found->second.size() - 1)];
}

class GraphReader : ArgumentContext {
 public:
  GraphReader(GraphReading& reading, const Json& json, int depth)
      : reading_(reading), json_(json), depth_(depth) {}

  Graph read(GraphId id) {
    const Json::array_t& nodes = listOf(json_.at("nodes"));
    checkNodeCount(reading_.nodeCount += std::ssize(nodes));
    for (const Json& node : nodes) {
      for (const Json& input : listOf(node.at("inputs"))) noteUses(input.at("arg"));
    }
    for (const Json& output : listOf(json_.at("outputs"))) noteUses(output);

    for (const Json& input : listOf(json_.at("inputs"))) {
      const std::vector<const std::string*> names = namesIn(input);
      graph_.inputs.push_back(names.size() == 1 && names[0] != nullptr ? define(*names[0])
                                                                       : literalOrNone(input));
    }
    for (const Json& node : nodes) {
      if (graph_.nodes.size() % 1024 == 0) reading_.task.throwIfCancelled();
      readNode(node);
    }
    for (const Json& output : listOf(json_.at("outputs"))) {
      for (const std::string* name : namesIn(output))
        graph_.outputs.push_back(name != nullptr ? valueNamed(*name) : literalOrNone(output));
    }
    if (depth_ > 0) {
      reading_.effects[id] = finishBody(graph_, aliases_);
    } else {
      for (ValueId& output : graph_.outputs) {
        graph_.outputNames.push_back(graph_.values[output].name);
        output = aliases_.current(output);
      }
    }
    awaitAssertions(graph_);
    return std::move(graph_);
  }

 private:
  void noteUses(const Json& argument) {
    for (const std::string* name : namesIn(argument)) {
      if (name != nullptr) used_.insert(*name);
    }
  }

  const Json* described(const char* table, const std::string& name) const {
    const Json* values = optionalField(json_, table);
    return values == nullptr ? nullptr : optionalField(*values, name);
  }

  TensorType typeOf(const std::string& name) const {
    if (const Json* meta = described("tensor_values", name)) return readType(*meta, reading_.symbols);
    if (described("sym_int_values", name) != nullptr) return {DType::Int64, Dims()};
    if (described("sym_bool_values", name) != nullptr) return {DType::Bool, Dims()};
    return described("sym_float_values", name) != nullptr ? TensorType{DType::Float64, Dims()} : TensorType();
  }

  MemoryLayout layoutOf(ValueId value) const {
    const Json* meta = described("tensor_values", graph_.values[value].name);
    return meta == nullptr ? MemoryLayout() : readLayout(*meta);
  }

  ValueId define(const std::string& name) {
    const ValueId id = graph_.addValue({.name = name, .declared = typeOf(name)});
    if (!ids_.emplace(name, id).second) malformed("two tensors are called {}", inQuotes(name));
    return id;
  }

  ValueId literalOrNone(const Json& argument) {
    const std::optional<Tensor> literal = literalIn(argument);
    return literal ? addLiteral(*literal) : graph_.addValue({.absence = "it is not a tensor or a number"});
  }

  ValueId valueNamed(const std::string& name) override {
    const auto found = ids_.find(name);
    if (found == ids_.end()) malformed("{} is used before anything gives it", inQuotes(name));
    return found->second;
  }

  ValueId addLiteral(const Tensor& number) override {
    return graph_.addValue({.declared = number.type(), .weight = Weight(number)});
  }

  Dim sizeNamed(const std::string& name) const override {
    const Json* size = described("sym_int_values", name);
    return size == nullptr ? Dim::unknown() : readSize(*size, reading_.symbols);
  }

  GraphRef readBody(const Json& body) override {
    const std::string& name = textOf(body.at("name"));
    return {reading_.read(body.at("graph"), name, depth_ + 1), name};
  }

  void readArguments(const Json& json, Node& node) {
    size_t position = 0;
    for (const Json& input : listOf(json.at("inputs"))) {
      const std::string& given = textOf(input.at("name"));
      const std::string name = given.empty() ? nameOfPosition(node.op, position++) : given;
      const bool isOperand = given.empty() && (name == "operands" || name == "carried" || name == "pred");
      readArgument(*this, node, name, input.at("arg"), isOperand);
    }
    // Only these ops look at how a tensor lies in memory.
    if (node.op.starts_with("as_strided") && !node.inputs.empty() && node.inputs[0] != noId) {
      if (const std::optional<Ints> order = layoutOf(node.inputs[0]).denseOrder())
        node.attributes.emplace_back("_memory_order", *order);
    }
  }

  // Gives whether anything reads one of them.
  bool readResults(const Json& json, Node& node) {
    bool isUsed = false;
    for (const Json& output : listOf(json.at("outputs"))) {
      for (const std::string* name : namesIn(output)) {
        const bool isRead = name != nullptr && used_.contains(*name);
        // The exporter makes such a name up for a result that the program never took.
        const bool isDropped = name == nullptr || (!isRead && name->find("_unused_") != std::string::npos);
        node.outputs.push_back(isDropped ? noId : define(*name));
        isUsed = isUsed || isRead;
      }
    }
    return isUsed;
  }

  void readNode(const Json& json) {
    Node node;
    readTarget(textOf(json.at("target")), node);
    node.schema = reading_.model.catalog->find(node.op, node.domain);
    if (const Json* metadata = optionalField(json, "metadata")) readNodeMetadata(*metadata, node);
    const Json* name = optionalField(json, "name");
    const bool isUsed =
        withContext(fmt::format("node {} ({})", graph_.nodes.size(), printable(node.op, 100)), [&] {
          readArguments(json, node);
          return readResults(json, node);
        });
    const bool hasResult = !node.outputs.empty() && node.outputs[0] != noId;
    node.name = name != nullptr ? textOf(*name) : hasResult ? graph_.values[node.outputs[0]].name : node.op;
    const std::vector<GraphId> bodies = node.calledGraphs();
    const bool isCall =
        node.domain == "higher_order" && bodies.size() == 1 && node.attribute("body") != nullptr;
    if (isCall) node.role = Role::Call;

    const std::vector<ValueId> operands = node.inputs;
    for (ValueId& input : node.inputs) input = aliases_.current(input);
    const NodeEffects effects{graph_, aliases_, graph_.addNode(std::move(node)), operands,
                              [this](ValueId value) { return layoutOf(value); }};
    if (bodies.empty()) effects.addOfOperator(isUsed);
    for (const GraphId body : bodies) {
      if (isCall) effects.addOfCall(reading_.effects[body]);
      if (!isCall)
        effects.addOfControlFlow(reading_.effects[body], reading_.model.graphs[body].inputs.size());
    }
  }

  GraphReading& reading_;
  const Json& json_;
  int depth_;
  Graph graph_;
  Aliases aliases_{graph_};
  std::unordered_map<std::string, ValueId> ids_;
  std::set<std::string_view> used_;
};

}  // namespace

GraphId GraphReading::read(const Json& graph, const std::string& name, int depth) {
  if (depth > limits::nestingDepth) overLimit("graphs nest past the limit of {}", limits::nestingDepth);
  const auto id = static_cast<GraphId>(model.graphs.size());
  model.graphs.emplace_back();
  Graph result = GraphReader(*this, graph, depth).read(id);
  result.name = name;
  model.graphs[id] = std::move(result);
  return id;
}

}  // namespace opscope::pt2
