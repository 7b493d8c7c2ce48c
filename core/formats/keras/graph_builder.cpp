#include "formats/keras/graph_builder.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/keras/calls.h"
#include "formats/keras/masks.h"
#include "model/catalog.h"
#include "model/size_limits.h"

namespace opscope::keras {
namespace {

// What an inner model has to know of a tensor that it is called with.
struct Handover {
  enum class Mask : uint8_t { None, Given, Unknown };

  Mask mask = Mask::None;
  DType dtype = DType::Unknown;

  auto operator<=>(const Handover&) const = default;
};

// The flows are in the inner graph's terms. Masks follow the tensors among its inputs and its outputs.
struct BuiltGraph {
  GraphId id = noId;
  std::vector<Flow> inputs;
  std::vector<Flow> outputs;
};

struct ModelBuilding {
  Model& model;
  const Task& task;
  Release release = releaseOf(model);
  int64_t nodeCount = 0;
  int64_t valueCount = 0;
  std::map<std::pair<const Layer*, std::vector<Handover>>, BuiltGraph> built;
};

bool isOperation(const Layer& layer) {
  return layer.domain == operationDomain || layer.is("TFOpLambda") || layer.is("SlicingOpLambda");
}

// These releases also write the argument where the author left it out.
bool predictOverridesTraining(const Release& release) { return release[0] == 3 && release < Release{3, 16}; }

std::string nameOfArgument(const Layer& layer, const Argument& argument, size_t earlier) {
  if (!argument.keyword.empty()) {
    const bool isOperand = isOperation(layer) && isOneOf(argument.keyword, {"x", "y", "b", "x1", "x2"});
    return isOperand || isOneOf(argument.keyword, {"inputs", "sequences"}) ? "input" : argument.keyword;
  }
  if (layer.domain.empty() && hasHeads(layer.className) && argument.position < 3)
    return std::array{"query", "value", "key"}[argument.position];
  if (layer.domain.empty() && isRecurrent(layer.className) && earlier > 0 && argument.position < 2)
    return "initial_state";
  if (layer.className == "GetItem" && argument.position == 1) return "key";
  return argument.position == 0 || isOperation(layer) ? "input"
                                                      : fmt::format("argument_{}", argument.position);
}

void addNamedInput(Node& node, std::string name, ValueId value) {
  node.inputs.push_back(value);
  node.inputNames.push_back(std::move(name));
}

class GraphBuilder {
 public:
  GraphBuilder(ModelBuilding& building, Wiring wiring)
      : building_(building), wiring_(std::move(wiring)), flows_(wiring_.calls.size()) {}

  BuiltGraph build(const std::string& name, const std::vector<Handover>& handovers) {
    BuiltGraph built{static_cast<GraphId>(building_.model.graphs.size())};
    building_.model.graphs.emplace_back();
    id_ = built.id;
    graph_.name = name;
    built.inputs = addInputs(handovers);
    for (const size_t call : wiring_.order) {
      if (flows_[call].empty()) addCall(call);
    }
    for (const Port& port : wiring_.outputs)
      graph_.outputs.push_back(built.outputs.emplace_back(flowAt(port)).value);
    std::set<ValueId> known(graph_.inputs.begin(), graph_.inputs.end());
    for (const Flow& output : built.outputs) {
      if (id_ != 0 && *output.mask != noId && known.insert(*output.mask).second)
        graph_.outputs.push_back(*output.mask);
    }
    checkTensorCount(building_.valueCount += std::ssize(graph_.values));
    building_.model.graphs[id_] = std::move(graph_);
    return built;
  }

 private:
  const Flow& flowAt(const Port& port) const {
    if (port.output >= flows_[port.call].size())
      malformed("layer {} has no result {}", inQuotes(wiring_.calls[port.call].name), port.output);
    return flows_[port.call][port.output];
  }

  std::vector<Flow> addInputs(std::vector<Handover> handovers) {
    handovers.resize(wiring_.inputs.size());
    std::vector<Flow> inputs;
    for (const Port& port : wiring_.inputs) {
      const Call& call = wiring_.calls[port.call];
      if (!call.arguments.empty() || !flows_[port.call].empty())
        malformed("layer {} cannot be an input of its model", inQuotes(call.name));
      const DType given = handovers[inputs.size()].dtype, wanted = call.outputs[0].dtype;
      Flow flow{
          graph_.inputs.emplace_back(graph_.addValue({.name = call.name, .declared = call.outputs[0]}))};
      // Keras 2 does not say what an inner model gets. Each layer converts to float32 by itself.
      const bool mayDiffer = given != wanted && (given != DType::Unknown || wanted != DType::Float32);
      if (id_ != 0 && mayDiffer && call.layer != nullptr && wanted != DType::Unknown) {
        graph_.values[flow.value].declared.dtype = given;
        const ValueId cast = graph_.addValue({.name = call.name + ":cast"});
        graph_.addNode({.name = call.name + ":cast",
                        .op = "InputLayer",
                        .inputs = {flow.value},
                        .outputs = {cast},
                        .inputNames = {"input"},
                        .attributes = {{"dtype", std::string(dtypeName(wanted))}}});
        flow.value = cast;
      }
      flows_[port.call] = {inputs.emplace_back(flow)};
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = wiring_.calls[wiring_.inputs[i].call].name;
      if (handovers[i].mask == Handover::Mask::Unknown) *inputs[i].mask = addUnknownMask(graph_, name);
      if (handovers[i].mask == Handover::Mask::Given)
        *inputs[i].mask = graph_.inputs.emplace_back(graph_.addValue({name + ":mask", {DType::Bool}}));
    }
    return inputs;
  }

  void addCall(size_t index) {
    const Call& call = wiring_.calls[index];
    const Layer& layer = *call.layer;
    if (layer.is("InputLayer"))
      malformed("its input {} is not among its model's inputs", inQuotes(call.name));
    checkNodeCount(++building_.nodeCount);
    building_.task.throwIfCancelled();
    Node node{.name = call.name, .op = layer.className, .domain = layer.domain};
    node.schema = building_.model.catalog->find(node.op, node.domain);
    addOptions(layer, node);
    const std::vector<Flow> operands = addArguments(call, node);
    const bool isInTraining = std::ranges::any_of(node.attributes, [](const Attribute& attribute) {
      return attribute.name == "training" && toString(attribute.value) != toString(AttributeValue(false));
    });
    std::vector<Flow>& results = flows_[index];
    if (layer.isModel()) {
      results = callModel(call, operands, node);
      // The runner would not look at the arguments of a call.
      const bool isPlain = !isInTraining && std::ranges::all_of(node.inputNames, [](const std::string& name) {
        return name == "input" || name == "mask";
      });
      if (layer.isKnown && isPlain && layer.weights.empty()) node.role = Role::Call;
    } else {
      results = addResults(call, resultCount(call, node), node);
      results[0].mask = routeMasks(layer, building_.release, operands, graph_, node);
      if (layer.is("TimeDistributed")) addStepGraph(layer, operands, results[0], node);
      if (layer.is("Bidirectional") && layer.config().value("merge_mode", Json(0)).is_null())
        *results[1].mask = *results[0].mask;
    }
    addWeights(layer, node);
    graph_.addNode(std::move(node));
  }

  static void addOptions(const Layer& layer, Node& node) {
    if (layer.isModel() || !layer.config().is_object()) return;
    for (const auto& [key, value] : layer.config().items()) {
      // An operation applies no policy, and may have an argument of that name.
      const bool isIdlePolicy =
          key == "dtype" && isOperation(layer) && (value.is_object() || layer.domain.empty());
      if (key != "name" && !isIdlePolicy && !(key == "layer" && !layer.inner.empty()))
        addOption(node, key, value);
    }
    const std::string activation = textField(layer.config(), "activation");
    if (activation != "linear" && !layer.weights.empty() && layer.isKnown && !isRecurrent(layer.className))
      node.fusedActivation = activation;
  }

  // Gives the tensors and constants, which are the node's first inputs.
  std::vector<Flow> addArguments(const Call& call, Node& node) {
    std::vector<Flow> operands;
    std::vector<ValueId> givenMasks;
    // Keywords come sorted, and the first argument may be among them.
    std::vector<Argument> arguments = call.arguments;
    std::stable_partition(arguments.begin(), arguments.end(), [](const Argument& argument) {
      return isOneOf(argument.keyword, {"", "inputs", "sequences", "query"});
    });
    for (const Argument& argument : arguments) {
      const std::string name = nameOfArgument(*call.layer, argument, operands.size());
      const std::optional<Tensor> constant =
          !argument.tensor && name == "input" ? constantOf(*argument.value) : std::nullopt;
      if (name == "mask" && !constantOf(argument.tensor ? Json() : *argument.value)) {
        givenMasks.push_back(argument.tensor ? flowAt(*argument.tensor).value : noId);
      } else if (argument.tensor) {
        addNamedInput(node, name, operands.emplace_back(flowAt(*argument.tensor)).value);
      } else if (constant) {
        const ValueId value = graph_.addValue({.name = fmt::format("{}/{}", call.name, operands.size()),
                                               .declared = constant->type(),
                                               .weight = Weight(*constant),
                                               .parametersPerElement = 0});
        addNamedInput(node, name, operands.emplace_back(Flow{value}).value);
      } else if (name != "name" && !(name == "training" && predictOverridesTraining(building_.release))) {
        addOption(node, name, *argument.value);
      }
    }
    for (size_t i = 0; i < std::min(givenMasks.size(), operands.size()); ++i) {
      if (givenMasks[i] == noId) continue;
      // A model hangs it on the tensor itself.
      if (!call.layer->isModel()) operands[i].mask = Flow().mask;
      *operands[i].mask = givenMasks[i];
    }
    if (!givenMasks.empty() && givenMasks[0] != noId && isRecurrent(node.op))
      addNamedInput(node, "mask", givenMasks[0]);
    return operands;
  }

  // The file shows only the results that are used.
  static size_t resultCount(const Call& call, const Node& node) {
    const auto isSet = [&](const char* name) {
      const bool* flag = std::get_if<bool>(node.attribute(name));
      return flag != nullptr && *flag;
    };
    size_t count = isSet("return_attention_scores") ? 2 : 1;
    if (isSet("return_state")) count += node.op == "LSTM" ? 2 : 1;
    if (call.layer->is("Bidirectional") && call.layer->config().value("merge_mode", Json(0)).is_null())
      count = 2;
    return std::max(count, call.outputs.size());
  }

  std::vector<Flow> addResults(const Call& call, size_t count, Node& node) {
    std::vector<Flow> results;
    for (size_t i = 0; i < count; ++i) {
      node.outputs.push_back(
          graph_.addValue({.name = i == 0 ? call.name : fmt::format("{}:{}", call.name, i),
                           .declared = i < call.outputs.size() ? call.outputs[i] : TensorType()}));
      results.push_back({node.outputs.back()});
    }
    return results;
  }

  void addWeights(const Layer& layer, Node& node) {
    for (const LayerWeight& weight : layer.weights) {
      const auto [place, isNew] = weights_.try_emplace(&weight, noId);
      if (isNew) {
        ValueInfo value{.name = layer.name + "/" + weight.name, .weight = weight.data};
        if (weight.data) value.declared = weight.data->type();
        if (!weight.data)
          value.absence = fmt::format("the weight {}: {}", inQuotes(value.name), weight.absence);
        if (!weight.data && !std::exchange(lacksWeights_, true))
          building_.model.problems.push_back({value.absence, id_, static_cast<NodeId>(graph_.nodes.size())});
        place->second = graph_.addValue(std::move(value));
      }
      addNamedInput(node, weight.name, place->second);
    }
  }

  const BuiltGraph& graphOf(const Layer& layer, const std::vector<Handover>& handovers) {
    const auto [place, isNew] = building_.built.try_emplace({&layer, handovers});
    if (isNew) place->second = GraphBuilder(building_, readWiring(layer)).build(layer.name, handovers);
    return place->second;
  }

  std::vector<Flow> callModel(const Call& call, const std::vector<Flow>& operands, Node& node) {
    std::vector<Handover> handovers;
    for (const Flow& operand : operands) {
      handovers.push_back({*operand.mask != noId ? Handover::Mask::Given : Handover::Mask::None,
                           graph_.values[operand.value].declared.dtype});
      if (*operand.mask != noId) addNamedInput(node, "mask", *operand.mask);
    }
    const BuiltGraph& inner = graphOf(*call.layer, handovers);
    node.attributes.emplace_back("model", GraphRef{inner.id, call.layer->name});
    std::vector<Flow> results = addResults(call, inner.outputs.size(), node);
    if (!call.layer->isKnown) return results;
    if (inner.inputs.size() != operands.size())
      malformed("model {} takes {} tensors, but gets {}", inQuotes(call.name), inner.inputs.size(),
                operands.size());
    const Graph& graph = building_.model.graphs[inner.id];
    std::map<ValueId, ValueId> outerMasks = {{noId, noId}};
    for (size_t i = operands.size(); i < graph.inputs.size(); ++i)
      outerMasks[graph.inputs[i]] = node.inputs[i];
    for (size_t i = results.size(); i < graph.outputs.size(); ++i) {
      const std::string name =
          fmt::format("{}:mask{}", call.name, i == results.size() ? "" : std::to_string(i));
      outerMasks[graph.outputs[i]] = node.outputs.emplace_back(graph_.addValue({name, {DType::Bool}}));
    }
    std::map<MaskCell, MaskCell> outerCells;
    for (size_t i = 0; i < operands.size(); ++i) {
      outerCells[inner.inputs[i].mask] = operands[i].mask;
      if (*inner.inputs[i].mask == noId) *operands[i].mask = noId;
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const MaskCell& cell = inner.outputs[i].mask;
      results[i].mask =
          outerCells.try_emplace(cell, std::make_shared<ValueId>(outerMasks.at(*cell))).first->second;
    }
    return results;
  }

  // Releases differ in which mask a single step gets, and in what becomes of one that the step makes.
  void addStepGraph(const Layer& layer, const std::vector<Flow>& operands, Flow& result, Node& node) {
    const bool isMasked = !operands.empty() && *operands[0].mask != noId;
    const BuiltGraph& step = graphOf(layer, {{isMasked ? Handover::Mask::Unknown : Handover::Mask::None}});
    node.attributes.emplace_back("layer", GraphRef{step.id, layer.inner[0].name});
    const ValueId made = *step.outputs[0].mask;
    if (made != noId && made != *step.inputs[0].mask) *result.mask = addUnknownMask(graph_, node.name);
  }

  ModelBuilding& building_;
  Wiring wiring_;
  std::vector<std::vector<Flow>> flows_;  // The results of each call.
  std::map<const LayerWeight*, ValueId> weights_;
  GraphId id_ = noId;
  Graph graph_;
  bool lacksWeights_ = false;
};

}  // namespace

void buildGraphs(const Layer& root, Model& model, const Task& task) {
  ModelBuilding building{model, task};
  const bool showsLayers = root.isModel() && root.isKnown;
  GraphBuilder(building, showsLayers ? readWiring(root) : wiringAround(root)).build(root.name, {});
  if (!showsLayers) {
    model.problems.push_back(
        {fmt::format("the model is of the class {}, whose code is not in the file; convert it "
                     "to TFLite or export it as a SavedModel to run it",
                     inQuotes(root.className))});
  }
}

}  // namespace opscope::keras
