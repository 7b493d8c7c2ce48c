#include "formats/keras/masks.h"

#include <set>

#include "base/error.h"
#include "base/text.h"

namespace opscope::keras {
namespace {

class MaskRouter {
 public:
  MaskRouter(const Layer& layer, const Release& release, const std::vector<Flow>& operands, Graph& graph,
             Node& node)
      : layer_(layer),
        kind_(layer.className),
        release_(release),
        operands_(operands),
        graph_(graph),
        node_(node) {}

  bool givesItsInputBack() const {
    return release_[0] >= 3 && (actsOnlyInTraining(kind_) || kind_ == "Identity" ||
                                (kind_ == "Activation" && field(layer_.config(), "activation") == "linear"));
  }

  ValueId route() {
    if (kind_ == "Masking" || (kind_ == "Embedding" && flagField(layer_.config(), "mask_zero", false)))
      return addOutput();
    if (hasHeads(kind_)) return throughHeads();
    if (isRecurrent(kind_) || kind_ == "TimeDistributed") return throughSequence();
    if (isOneOf(kind_, {"Add", "Subtract", "Average", "Multiply", "Maximum", "Minimum", "Concatenate"}))
      return throughMerge();
    if (kind_.ends_with("Attention")) {
      addInputUnlessGiven("query_mask", maskOf(0));
      addInputUnlessGiven("value_mask", maskOf(1));
      return maskOf(0);
    }
    if (isOneOf(kind_, {"GlobalAveragePooling1D", "Softmax"}) ||
        (kind_ == "GroupNormalization" && release_[0] < 3))
      addInputUnlessGiven("mask", maskOf(0));
    const bool keeps = actsOnlyInTraining(kind_) ||
                       isOneOf(kind_, {"Activation", "ReLU", "LeakyReLU", "PReLU", "ELU", "ThresholdedReLU",
                                       "Softmax", "Dense", "BatchNormalization", "LayerNormalization",
                                       "GroupNormalization", "UnitNormalization"}) ||
                       (release_[0] >= 3 && isOneOf(kind_, {"Rescaling", "Normalization"}));
    return keeps ? maskOf(0) : noId;
  }

 private:
  ValueId maskOf(size_t operand) const {
    return operand < operands_.size() ? *operands_[operand].mask : noId;
  }
  bool hasInput(std::string_view name) const { return std::ranges::count(node_.inputNames, name) > 0; }

  void addInput(const std::string& name, ValueId mask) {
    node_.inputs.push_back(mask);
    node_.inputNames.push_back(name);
  }
  void addInputUnlessGiven(const std::string& name, ValueId mask) {
    if (mask != noId && !hasInput(name)) addInput(name, mask);
  }

  ValueId addOutput() {
    if (node_.outputs.size() != 1) malformed("layer {} has just one result", inQuotes(node_.name));
    return node_.outputs.emplace_back(
        graph_.addValue({.name = node_.name + ":mask", .declared = {DType::Bool}}));
  }

  ValueId throughHeads() {
    if (release_ < Release{2, 10}) return noId;
    const ValueId queryMask = maskOf(0);
    // It takes the masks off its inputs, so that layers that run later find none there.
    const bool takesMasks = kind_ == "MultiHeadAttention" && release_ >= Release{3, 8};
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      if (takesMasks && node_.inputNames[i] == "query_mask") node_.inputs[i] = queryMask;
    }
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (isOneOf(node_.inputNames[i], {"query", "value", "key"}))
        addInputUnlessGiven(node_.inputNames[i] + "_mask", maskOf(i));
    }
    for (size_t i = 0; takesMasks && i < operands_.size(); ++i) {
      if (isOneOf(node_.inputNames[i], {"query", "value", "key"})) *operands_[i].mask = noId;
    }
    return queryMask;
  }

  ValueId throughSequence() {
    const Json& config =
        kind_ == "Bidirectional" ? field(field(layer_.config(), "layer"), "config") : layer_.config();
    // Keras 3 hands a mask over by itself only to a layer that is called with a single tensor.
    if (isRecurrent(kind_) && (release_[0] < 3 || !hasInput("initial_state")))
      addInputUnlessGiven("mask", maskOf(0));
    if (maskOf(0) == noId || (isRecurrent(kind_) && !flagField(config, "return_sequences", false)))
      return noId;
    // Until 3.16.0 these layers passed it on.
    constexpr Release dropsMasks = {3, 16, 0};
    return release_ < dropsMasks    ? maskOf(0)
           : release_ == dropsMasks ? noId
                                    : addUnknownMask(graph_, node_.name);
  }

  // Before 3.4 a step is kept if every mask keeps it. Since then one is enough, as is a tensor without a
  // mask.
  ValueId throughMerge() {
    std::set<ValueId> masks;
    for (const Flow& operand : operands_) masks.insert(*operand.mask);
    const bool lacksOne = masks.erase(noId) > 0;
    if (masks.empty()) return noId;
    const bool needsEvery = release_ < Release{3, 4};
    const bool joins = kind_ == "Concatenate";
    const bool changesValues = !needsEvery && isOneOf(kind_, {"Multiply", "Maximum", "Minimum"});
    const bool givesNone = !needsEvery && lacksOne && !joins;
    const bool keepsSteps = !joins || field(layer_.config(), "axis") == -1;
    if (!changesValues && givesNone) return noId;
    if (!changesValues && masks.size() == 1 && keepsSteps && (needsEvery || !lacksOne)) return *masks.begin();
    for (const Flow& operand : operands_) addInput("mask", *operand.mask);
    return givesNone ? noId : addOutput();
  }

  const Layer& layer_;
  const std::string& kind_;
  const Release& release_;
  const std::vector<Flow>& operands_;
  Graph& graph_;
  Node& node_;
};

}  // namespace

ValueId addUnknownMask(Graph& graph, const std::string& layerName) {
  return graph.addValue({.name = layerName + ":mask",
                         .declared = {DType::Bool},
                         .absence = fmt::format("opscope does not know which mask this Keras passes on at {}",
                                                inQuotes(layerName))});
}

MaskCell routeMasks(const Layer& layer, const Release& release, const std::vector<Flow>& operands,
                    Graph& graph, Node& node) {
  if (operands.empty() || !layer.isKnown) return Flow().mask;
  MaskRouter router(layer, release, operands, graph, node);
  if (layer.domain.empty() && router.givesItsInputBack()) return operands[0].mask;
  // A cast to the tensor's own type gives that tensor back, mask and all.
  if (isOneOf(layer.className, {"Cast", "ConvertToTensor"}) && *operands[0].mask != noId)
    return std::make_shared<ValueId>(addUnknownMask(graph, node.name));
  return std::make_shared<ValueId>(layer.domain.empty() ? router.route() : noId);
}

}  // namespace opscope::keras
