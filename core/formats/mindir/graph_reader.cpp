#include "formats/mindir/graph_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/mindir/fields.h"
#include "formats/mindir/module_names.h"
#include "formats/mindir/tensors.h"
#include "model/catalog.h"

namespace opscope::mindir {
namespace {

using Kind = Term::Kind;
using Terms = std::vector<Term>;

bool isOneOf(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

// Their further results serve the gradient.
bool hasAuxiliaryResults(const Node& node) {
  const auto has = [&](std::string_view word) { return node.op.find(word) != std::string::npos; };
  return has("Norm") || has("Dropout") || has("MaxPool") || node.op == "LogSigmoid" ||
         (node.op == "LSTM" && node.domain.empty());
}

// MindSpore's ops on dynamic shapes, which the converter passes on. Lite's ops of these names have a vector.
bool worksOnTupleOfSizes(std::string_view op, const Terms& arguments, const wire::Message& type) {
  if (op == "Shape") return type.integer(attribute_field::kind) == attribute_kind::tuple;
  return op == "Reshape" && arguments.size() == 2 && arguments[1].kind == Kind::Tuple &&
         !asTensor(arguments[1]);
}

// The result of a node that only passes things on.
std::optional<Term> foldPlumbing(std::string_view op, const Terms& arguments) {
  if (op == "UpdateState") return Term{Kind::Monad};
  if (isOneOf(op, {"MakeTuple", "make_tuple", "MakeList", "make_list", "RealMakeTuple", "RealMakeList"}))
    return Term::tupleOf(arguments);
  if (arguments.empty()) return std::nullopt;
  if (isOneOf(op, {"Depend", "ListToTuple", "TupleToList", "Return"})) return arguments[0];
  if (op == "make_dict" && arguments.size() == 2) return arguments[1];
  if (!isOneOf(op, {"TupleGetItem", "ListGetItem", "list_getitem", "RealTupleGetItem"})) return std::nullopt;
  const std::span<const Term> items = arguments[0].items();
  const auto* index = std::get_if<int64_t>(&arguments.back().literal);
  if (index == nullptr) return std::nullopt;
  // Lite's converter may leave one after a node that it has given a single result.
  if (arguments[0].kind != Kind::Tuple) return *index == 0 ? std::optional(arguments[0]) : std::nullopt;
  if (*index < -std::ssize(items) || *index >= std::ssize(items))
    malformed("it takes item {} of {}", *index, items.size());
  return items[*index < 0 ? *index + std::ssize(items) : *index];
}

class GraphReader {
 public:
  GraphReader(Globals& globals, Model& model) : globals_(globals), model_(model) {}

  WriteTracker read(const wire::Message& message, const Task& task) {
    graph_.name = message.text(graph_field::name);
    for (const wire::Field& field : message) {
      if (field.number == graph_field::inputs) readInput(field.message());
    }
    for (const wire::Field& field : message) {
      if (field.number != graph_field::nodes) continue;
      task.throwIfCancelled();
      const wire::Message node = field.message();
      withContext("node " + inQuotes(node.text(node_field::output)), [&] { readNode(node); });
    }
    if (!message.find(graph_field::outputs)) malformed("it has no output");
    for (const wire::Message& output : message.messages(graph_field::outputs))
      flatten(find(output.text(port_field::name)), graph_.outputs);
    nameModules(graph_);
    if (model_.graphs.empty()) nameRepeatedOutputs();
    model_.graphs.push_back(std::move(graph_));
    return std::move(writes_);
  }

 private:
  void spend(int64_t count) {
    constexpr int64_t most = 4 * limits::nodesPerModel;
    if ((globals_.spent += count) > most) overLimit("its nodes have more than {} arguments", most);
  }

  const Term& find(std::string_view name) {
    for (const auto* terms : {&locals_, &globals_.terms}) {
      if (const auto found = terms->find(name); found != terms->end()) return found->second;
    }
    malformed("it uses {}, which nothing before it in its graph gives", inQuotes(name));
  }

  // Makes a term of the given type, with `make` giving each tensor in it.
  Term declare(const wire::Message& type, const std::function<Term(const TensorType&)>& make) {
    spend(1);
    const int64_t kind = type.integer(attribute_field::kind);
    if (kind == attribute_kind::none) return {};
    if (kind == attribute_kind::stateMonad || kind == attribute_kind::ioMonad) return {Kind::Monad};
    if (kind == attribute_kind::tuple || kind == attribute_kind::list) {
      if (type.count(attribute_field::items) > limits::outputsPerNode)
        overLimit("a tuple has more than {} items", limits::outputsPerNode);
      Terms items;
      for (const wire::Message& item : type.messages(attribute_field::items))
        items.push_back(declare(item, make));
      return Term::tupleOf(std::move(items));
    }
    if (!type.find(attribute_field::tensors)) return make({});
    TensorType tensor = readTensorType(type.message(attribute_field::tensors));
    if (kind == attribute_kind::scalar) tensor.shape = Dims();
    return make(tensor);
  }

  void readInput(const wire::Message& port) {
    const std::string_view name = port.text(port_field::name);
    const auto make = [&](const TensorType& type) {
      graph_.inputs.push_back(graph_.addValue({unique(shortName(name)), type}));
      return Term{.kind = Kind::Computed, .value = graph_.inputs.back()};
    };
    locals_[name] = port.find(port_field::otherType) ? declare(port.message(port_field::otherType), make)
                    : port.find(port_field::tensor)  ? make(readTensorType(port.message(port_field::tensor)))
                                                     : make({});
  }

  std::string unique(const std::string& name) {
    const int count = nameCounts_[name]++;
    return count == 0 ? name : fmt::format("{}_{}", name, count);
  }

  // The compiler merges equal results, so two outputs may be one tensor.
  void nameRepeatedOutputs() {
    std::set<ValueId> seen;
    for (const ValueId output : graph_.outputs) {
      const std::string& name = graph_.values[output].name;
      graph_.outputNames.push_back(seen.insert(output).second ? name : unique(name));
    }
    if (seen.size() == graph_.outputs.size()) graph_.outputNames.clear();
  }

  ValueId addStored(const std::shared_ptr<const ValueInfo>& info) {
    const auto [found, isNew] = stored_.try_emplace(info, noId);
    if (!isNew) return found->second;
    ValueInfo copy = *info;
    copy.name = unique(copy.name);
    if (!copy.absence.empty())
      model_.problems.push_back({fmt::format("tensor {}: {}", inQuotes(copy.name), copy.absence)});
    return found->second = graph_.addValue(std::move(copy));
  }

  // Not yet with regard to writes.
  ValueId placeOf(const Term& term) {
    spend(term.size);
    if (term.kind == Kind::Computed) return term.value;
    if (term.kind == Kind::Stored) return addStored(term.info);
    if (term.kind == Kind::Graph) return addPartial(term.graph, {}, "Partial");
    if (term.kind == Kind::Auxiliary) {
      std::vector<ValueId>& outputs = graph_.nodes[term.node].outputs;
      if (std::ssize(outputs) <= term.port) outputs.resize(term.port + 1, noId);
      if (outputs[term.port] == noId) outputs[term.port] = graph_.addValue(*term.info);
      return outputs[term.port];
    }
    ValueInfo info{unique("constant")};
    if (const std::optional<Tensor> tensor = asTensor(term)) {
      info.declared = tensor->type();
      info.weight = Weight(*tensor);
    } else {
      info.absence = "it is not a tensor or a number";
    }
    return graph_.addValue(std::move(info));
  }

  ValueId valueOf(const Term& term) {
    if (term.isLoaded) return term.value;
    places_.push_back(writes_.current(placeOf(term)));
    return places_.back();
  }

  // As a graph takes and gives them.
  void flatten(const Term& term, std::vector<ValueId>& values) {
    spend(1);
    for (const Term& item : term.items()) flatten(item, values);
    if (term.kind != Kind::Tuple && term.kind != Kind::Monad && term.kind != Kind::None)
      values.push_back(valueOf(term));
  }

  void addInput(Node& node, const std::string& name, const Term& term) {
    node.inputs.push_back(valueOf(term));
    node.inputNames.push_back(name);
  }

  // By name, in the way of formats/pt2/rules/operator.h.
  void addArgument(Node& node, size_t position, const Term& term) {
    spend(term.size);
    const bool isKnown = node.schema != nullptr && position < node.schema->inputs.size();
    const std::string name = isKnown ? node.schema->inputs[position].name : std::to_string(position);
    const bool isList = isKnown && node.schema->inputs[position].list;
    if (term.kind == Kind::None || term.kind == Kind::Monad) return;
    if (term.kind == Kind::Literal || (!isList && asAttribute(term).index() != 0)) {
      if (isKnown) std::erase_if(node.attributes, [&](const Attribute& old) { return old.name == name; });
      return addAttribute(node, name, term);
    }
    if (term.kind != Kind::Tuple) return addInput(node, name, term);
    Dims sizes;
    for (const Term& item : term.items()) {
      const auto* size = isList ? nullptr : std::get_if<int64_t>(&item.literal);
      if (size == nullptr) addInput(node, fmt::format("{}[{}]", name, sizes.size()), item);
      sizes.push_back(size == nullptr ? Dim::unknown() : *size);
    }
    if (isKnown && !isList) node.attributes.emplace_back(name, Shape(sizes));
  }

  // Lite's ops take tensors by position.
  void addLiteArgument(Node& node, const Term& term) {
    if (asTensor(term)) return node.inputs.push_back(valueOf(term));
    if (term.kind == Kind::None) return node.inputs.push_back(noId);
    flatten(term, node.inputs);
  }

  Term addNode(Node node, const std::string& name, const wire::Message& type) {
    node.name = unique(name.empty() ? node.op : name);

    int32_t count = 0;
    Term result = declare(type, [&](const TensorType& declared) {
      const int32_t port = count++;
      ValueInfo info{port == 0 ? node.name : fmt::format("{}:{}", node.name, port), declared};
      if (port > 0 && hasAuxiliaryResults(node)) {
        return Term{.kind = Kind::Auxiliary,
                    .info = std::make_shared<ValueInfo>(std::move(info)),
                    .node = static_cast<NodeId>(graph_.nodes.size()),
                    .port = port};
      }
      node.outputs.push_back(graph_.addValue(std::move(info)));
      return Term{.kind = Kind::Computed, .value = node.outputs.back()};
    });
    graph_.addNode(std::move(node));
    return result;
  }

  ValueId addPartial(GraphId graph, std::span<const Term> arguments, const std::string& name) {
    Node node{.op = "Partial"};
    node.attributes.emplace_back("sub_graph_index", int64_t{graph});
    for (const Term& argument : arguments) flatten(argument, node.inputs);
    return addNode(std::move(node), name, {}).value;
  }

  Term addCall(const Term& callee, const Terms& arguments, const wire::Message& type) {
    Node node{.op = "Call"};
    const bool isDirect = callee.kind == Kind::Graph;
    node.inputs = {isDirect ? addPartial(callee.graph, arguments, "Partial") : valueOf(callee)};
    if (!isDirect) flatten(Term::tupleOf(arguments), node.inputs);
    return addNode(std::move(node), "", type);
  }

  Term apply(const Primitive& primitive, const Terms& arguments, const std::string& name,
             const wire::Message& type) {
    const std::string& op = primitive.node.op;
    if (std::optional<Term> folded = foldPlumbing(op, arguments)) return *folded;
    const Term first = arguments.empty() ? Term() : arguments[0];
    if (op == "Load") return {.kind = Kind::Computed, .value = valueOf(first), .isLoaded = true};
    if (isOneOf(op, {"Partial", "PartialFusion"}) && first.kind == Kind::Graph)
      return {.kind = Kind::Computed,
              .value = addPartial(first.graph, std::span(arguments).subspan(1), name)};
    if (isOneOf(op, {"Switch", "SwitchLayer", "switch_layer"})) {
      Node node{.op = op == "Switch" ? "Switch" : "SwitchLayer"};
      flatten(Term::tupleOf(arguments), node.inputs);
      return addNode(std::move(node), name, type);
    }
    Node node = primitive.node;
    spend(primitive.cost);
    if (!node.domain.empty() && worksOnTupleOfSizes(op, arguments, type)) {
      node.domain.clear();
      node.schema = model_.catalog->find(op);
    }
    for (size_t i = 0; i < arguments.size(); ++i)
      node.domain.empty() ? addArgument(node, i, arguments[i]) : addLiteArgument(node, arguments[i]);
    Term result = addNode(std::move(node), name, type);
    writes_.add(graph_, graph_.nodes.back(), primitive.touchesMemory, places_);
    return result;
  }

  void readNode(const wire::Message& node) {
    constexpr std::string_view prefix = "REF::";
    const std::string_view output = node.text(node_field::output);
    std::string_view callee = node.text(node_field::callee);
    if (callee == "Constant") return;
    if (!callee.starts_with(prefix)) malformed("it applies {}, which is no primitive", inQuotes(callee));
    callee.remove_prefix(prefix.size());
    Terms arguments;
    wire::Message type;
    for (const wire::Field& field : node) {
      if (field.number == node_field::inputs) {
        spend(1);
        if (std::ssize(arguments) == limits::outputsPerNode)
          overLimit("it has more than {} arguments", limits::outputsPerNode);
        arguments.push_back(find(field.text()));
      } else if (field.number == node_field::attributes &&
                 field.message().text(attribute_field::name) == "shape") {
        type = field.message();
      }
    }
    places_.clear();
    const auto primitive = globals_.primitives.find(callee);
    Term result =
        primitive == globals_.primitives.end()
            ? addCall(find(callee), arguments, type)
            : apply(primitive->second, arguments, std::string(node.text(node_field::fullName)), type);
    locals_[output] = std::move(result);
  }

  Globals& globals_;
  Model& model_;
  Graph graph_;
  std::unordered_map<std::string_view, Term> locals_;
  std::unordered_map<std::shared_ptr<const ValueInfo>, ValueId> stored_;
  std::unordered_map<std::string, int> nameCounts_;
  WriteTracker writes_;
  std::vector<ValueId> places_;  // The inputs of the node being read that do not come from a Load.
};

}  // namespace

std::string shortName(std::string_view name) { return std::string(name.substr(name.find(':') + 1)); }

WriteTracker readGraph(const wire::Message& graph, Globals& globals, Model& model, const Task& task) {
  return GraphReader(globals, model).read(graph, task);
}

}  // namespace opscope::mindir
