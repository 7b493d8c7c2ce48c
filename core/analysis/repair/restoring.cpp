#include <algorithm>

#include "analysis/repair/edits.h"
#include "analysis/repair/fixes.h"
#include "analysis/repair/layers.h"
#include "analysis/repair/trial_runs.h"
#include "analysis/sources/plain_channels.h"

// Puts A's own nodes in the place of some of B's layers.
namespace opscope {
namespace {

using Partners = std::map<ValueId, ValueId>;  // From A's main graph to B's.

// Those that B's nodes can read in place of A's, and the reverse.
Partners partnersIn(const PairedModels& models) {
  Partners partners;
  for (const auto& [index, match] : Layers(models).matches) {
    const SourceTensor &a = models.a->tensors[index], &b = models.b->tensors[match->b];
    const bool isAlike = a.shape == b.shape &&
                         channelBlockOf(*models.a->model, a) == channelBlockOf(*models.b->model, b) &&
                         std::ranges::is_sorted(match->permutation) &&
                         (a.dtype == b.dtype || b.quantization.scales.size() == 1);
    // Indices and masks may be equal by chance, or only at these sizes.
    if (!isAlike || (a.isLabel() && !match->byName) || !b.ref.scope.calls.empty()) continue;
    for (const TensorRef& alias : a.aliases) {
      if (alias.scope.calls.empty()) partners[alias.value] = b.ref.value;
    }
  }
  return partners;
}

class Restorer {
 public:
  Restorer(const FixRequest& request, const Partners& partners, const std::set<ValueId>& restored)
      : revision(request.quantized),
        source_(request.source),
        a_(source_->graphs[0]),
        partners_(partners),
        restored_(restored) {
    for (const Node& node : revision.graph().nodes) versions_.emplace(node.domain, node.version);
    for (const ValueId input : a_.inputs) {
      if (!a_.values[input].weight)
        inputs_[input] = resolveName(revision.model, 0, nullptr, a_.values[input].name, true).at(0).ref.value;
    }
    const std::vector<bool> copied = nodesToCopy();
    for (const NodeId node : executionOrder(a_)) {
      if (copied[node]) copyNode(node);
    }
    for (const ValueId result : restored) replace(partners.at(result), valueFor(result));
    model = revision.settle();
  }

  Revision revision;
  ModelPtr model;
  std::vector<std::string> names;  // Of the copied nodes.

 private:
  bool isFromB(ValueId value) const { return partners_.contains(value) && !restored_.contains(value); }

  std::vector<bool> nodesToCopy() const {
    std::vector<bool> copied(a_.nodes.size());
    for (std::vector<ValueId> pending(restored_.begin(), restored_.end()); !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      const NodeId node =
          value == noId || isFromB(value) || a_.values[value].weight ? noId : a_.values[value].producer;
      if (node == noId || copied[node]) continue;
      copied[node] = true;
      pending.insert(pending.end(), a_.nodes[node].inputs.begin(), a_.nodes[node].inputs.end());
    }
    return copied;
  }

  // Between integers with one scale, and floats.
  ValueId convert(ValueId from, const ValueInfo& stored, bool quantizes) {
    const Quantization& steps = stored.quantization;
    DType dtype = stored.declared.dtype;
    if (!isInteger(dtype))
      dtype = inferShapes(*revision.original, 0)
                  .types[resolveName(*revision.original, 0, nullptr, stored.name).at(0).ref.value]
                  .dtype;
    const ValueId scale = revision.addValue(
        {.name = stored.name + "_scale", .weight = Weight(Tensor::scalar(DType::Float32, steps.scales[0]))});
    const ValueId zero = revision.addValue(
        {.name = stored.name + "_zero_point",
         .weight =
             Weight(Tensor::fromInts(dtype, {}, steps.zeroPoints.empty() ? Ints{0} : steps.zeroPoints))});
    const ValueId result = revision.addValue({.name = stored.name + (quantizes ? "_requantized" : "_float")});
    revision.addNode({.op = quantizes ? "QuantizeLinear" : "DequantizeLinear",
                      .version = versions_[""],
                      .inputs = {from, scale, zero},
                      .outputs = {result}});
    return result;
  }

  ValueId valueFor(ValueId value) {
    if (value == noId) return noId;
    if (isFromB(value)) {
      const ValueInfo partner = revision.original->graphs[0].values[partners_.at(value)];
      if (partner.quantization.empty() || !a_.values[value].quantization.empty()) return partners_.at(value);
      if (!dequantized_.contains(value)) dequantized_[value] = convert(partners_.at(value), partner, false);
      return dequantized_.at(value);
    }
    if (inputs_.contains(value)) return inputs_.at(value);
    const ValueInfo& info = a_.values[value];
    if (!copies_.contains(value))
      copies_[value] =
          revision.addValue({.name = info.name, .declared = info.declared, .weight = info.weight});
    return copies_.at(value);
  }

  void copyNode(NodeId id) {
    Node node = a_.nodes[id];
    if (!node.calledGraphs().empty() || (!node.domain.empty() && !versions_.contains(node.domain)))
      unsupported("{} cannot be copied into B", describeNode(a_, id));
    node.version = versions_.contains(node.domain) ? versions_.at(node.domain) : node.version;
    for (ValueId& input : node.inputs) input = valueFor(input);
    for (ValueId& output : node.outputs)
      output = output != noId && isFromB(output) ? revision.addValue({.name = a_.values[output].name})
                                                 : valueFor(output);
    names.push_back(a_.nodeName(id));
    revision.addNode(std::move(node), {source_, id});
  }

  void replace(ValueId old, ValueId now) {
    const ValueInfo stored = revision.original->graphs[0].values[old];
    const std::vector<ValueId>& outputs = revision.original->graphs[0].outputs;
    const bool isOutput = std::ranges::count(outputs, old) > 0;
    if (!stored.quantization.empty()) {
      for (const Node& reader : revision.original->graphs[0].nodes) {
        if (reader.op == "DequantizeLinear" && reader.inputs[0] == old) replace(reader.outputs[0], now);
      }
      now = convert(now, stored, true);
    }
    if (old == now) return;
    if (isOutput) revision.graph().values[now].declared = stored.declared;
    // With B's name, it pairs with A's as before.
    revision.redirect(old, now, isOutput || stored.name == a_.valueName(originOf(now)));
  }

  ValueId originOf(ValueId copy) const {
    const auto found = std::ranges::find_if(copies_, [&](const auto& entry) { return entry.second == copy; });
    return found != copies_.end() ? found->first : 0;
  }

  ModelPtr source_;
  const Graph& a_;
  const Partners& partners_;
  const std::set<ValueId>& restored_;
  std::map<std::string, int32_t> versions_;  // Of B's operator sets.
  std::map<ValueId, ValueId> inputs_, copies_, dequantized_;
};

}  // namespace

Fix fixQuantized(const FixRequest& request, const Task& task) {
  constexpr size_t mostToThinOut = 24;
  if (request.source->formatId != "onnx")
    unsupported("to restore layers, A must be an ONNX model too; `opscope diff --rank` takes any format");
  checkRevisionPath(*request.quantized, request.path);
  const TrialRuns runs(request.source, request.samples, task);
  Fix fix{.bound = request.maxError.value_or(allowanceOf(Precision::Quantized).output),
          .errorBefore = runs.errorOf(request.quantized, Precision::Quantized)};
  std::vector<std::string> notes;
  const Partners partners = partnersIn(PairedModels({.a = request.source,
                                                     .options = runs.optionsFor(*request.source, 0),
                                                     .outputs = modelOutputs(*request.source, 0, nullptr),
                                                     .b = request.quantized},
                                                    notes, task));
  std::vector<ValueId> order;
  for (const RankedLayer& layer : fix.errorBefore > fix.bound
                                      ? rankOver(runs, request.source, request.quantized, task).layers
                                      : std::vector<RankedLayer>()) {
    if (layer.tensorA.scope.calls.empty() && partners.contains(layer.tensorA.value))
      order.push_back(layer.tensorA.value);
  }
  const auto suffice = [&](const std::set<ValueId>& restored) {
    task.report(fmt::format("Trying {} layers", restored.size()));
    return runs.errorOf(Restorer(request, partners, restored).model, Precision::Quantized, fix.bound) <=
           fix.bound;
  };
  size_t tooFew = 0, enough = order.size();
  while (tooFew + 1 < enough) {
    const size_t middle = (tooFew + enough) / 2;
    (suffice({order.data(), order.data() + middle}) ? enough : tooFew) = middle;
  }
  std::set<ValueId> restored(order.data(), order.data() + enough);
  // The last may have made an earlier one needless.
  for (size_t i = enough; i-- > 1 && enough - i <= mostToThinOut;) {
    restored.erase(order[i - 1]);
    if (!suffice(restored)) restored.insert(order[i - 1]);
  }
  const Restorer result(request, partners, restored);
  fix.kept = result.names;
  finishFix(result.revision, request, runs, Precision::Quantized, fix, task);
  return fix;
}

}  // namespace opscope
