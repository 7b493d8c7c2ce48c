#include "analysis/repair/layers.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "runner/inputs.h"

namespace opscope {
namespace {

// Gives the node that stands for them.
std::optional<NodeRef> listNodes(const TensorSource& source, size_t last, const std::vector<size_t>& passed,
                                 std::vector<NodeRef>& nodes) {
  std::optional<NodeRef> main = source.tensors[last].node();
  for (const size_t index : passed) {
    const SourceTensor& tensor = source.tensors[index];
    nodes.insert(nodes.end(), tensor.nodes.begin(), tensor.nodes.end());
    if (tensor.isProduct) main = tensor.node();
  }
  return main;
}

bool hasOneScale(const Model& model, const Layer& layer) {
  const ValueInfo* stored = largestWeightOf(model, layer.nodesB);
  if (stored == nullptr || !stored->quantization.empty())
    return stored != nullptr && stored->quantization.scales.size() == 1;
  // An integer product leaves its scales to later nodes, but has as many zero points.
  return std::ranges::any_of(layer.nodesB, [&](const NodeRef& ref) {
    const Node& node = nodeAt(model, ref);
    if (!mentions(node.op, {"integer", "dynamicquantizematmul"}) || node.inputs.size() < 4 ||
        node.inputs[3] == noId)
      return false;
    const std::optional<Weight>& ofChannels = valueAt(model, {ref.scope, node.inputs[3]}).weight;
    return ofChannels && ofChannels->size() == 1;
  });
}

}  // namespace

Layers::Layers(const PairedModels& models) {
  const TensorSource &a = *models.a, &b = *models.b;
  for (const Match& match : models.pairing.matches) {
    if (match.certainty == Certainty::ByPosition || !b.tensors[match.b].isAvailable) continue;
    // Of a result and its quantized copy, the next layer reads the later.
    const Match*& best = matches[match.a];
    if (best == nullptr || best->b < match.b) best = &match;
  }
  std::set<size_t> pairedInB;
  for (const auto& [index, match] : matches) pairedInB.insert(match->b);
  for (const auto& [index, match] : matches) {
    if (a.tensors[index].isLabel() || b.tensors[match->b].isLabel()) continue;
    Layer layer{match};
    std::vector<size_t> inA, inB;
    layer.starts = a.nearest(
        index, [&](size_t other) { return matches.contains(other); }, &inA);
    b.nearest(
        match->b, [&](size_t other) { return pairedInB.contains(other); }, &inB);
    layer.a = listNodes(a, index, inA, layer.nodesA);
    layer.b = listNodes(b, match->b, inB, layer.nodesB);
    bool roundsResults = false;
    for (const size_t tensor : inB) {
      layer.roundsWeights = layer.roundsWeights || b.tensors[tensor].weights > Precision::Full;
      layer.roundsInside = layer.roundsInside || b.tensors[tensor].inside > Precision::Full;
      roundsResults = roundsResults || b.tensors[tensor].stored > Precision::Full;
    }
    if (layer.roundsWeights || layer.roundsInside || roundsResults) all.push_back(std::move(layer));
  }
}

const ValueInfo* largestWeightOf(const Model& model, const std::vector<NodeRef>& nodes) {
  const ValueInfo* largest = nullptr;
  for (const NodeRef& ref : nodes) {
    const Graph& graph = model.graphs[ref.scope.graph()];
    for (ValueId input : graph.nodes[ref.node].inputs) {
      for (int step = 0;
           step < 2 && input != noId && !graph.values[input].weight && graph.values[input].producer != noId;
           ++step) {
        const Node& before = graph.nodes[graph.values[input].producer];
        const bool onlyPassesOn =
            changesEncoding(before) || before.role == Role::Read || mentions(before.op, {"transpose"});
        input = onlyPassesOn && !before.inputs.empty() ? before.inputs[0] : noId;
      }
      const ValueInfo* value = input != noId && graph.values[input].weight ? &graph.values[input] : nullptr;
      if (value != nullptr && (largest == nullptr || value->weight->size() > largest->weight->size()))
        largest = value;
    }
  }
  return largest;
}

std::optional<double> leftByChannelScales(const Layer& layer, const Model& a, const Model& b) {
  const ValueInfo* stored = largestWeightOf(a, layer.nodesA);
  if (!layer.a || stored == nullptr || stored->weight->shape().size() < 2 || stored->weight->size() == 0 ||
      !hasOneScale(b, layer))
    return std::nullopt;
  const Node& node = nodeAt(a, *layer.a);
  const auto* transposes = std::get_if<int64_t>(node.attribute("transB"));
  const bool isLast = a.formatId == "tensorflow" || node.op == "MatMul" || node.op == "DEPTHWISE_CONV_2D" ||
                      (node.op == "Gemm" && (transposes == nullptr || *transposes == 0));
  const Tensor weights = stored->weight->load();
  const int64_t channels = isLast ? weights.shape().back() : weights.shape().front();
  std::vector<double> squares(channels);  // A step is in proportion to the largest magnitude.
  const std::vector<double> values = weights.toDoubles();
  for (int64_t i = 0; i < weights.size(); ++i) {
    double& square = squares[isLast ? i % channels : i / (weights.size() / channels)];
    square = std::max(square, values[i] * values[i]);
  }
  return std::accumulate(squares.begin(), squares.end(), 0.0) / static_cast<double>(channels) /
         std::ranges::max(squares);
}

}  // namespace opscope
