#include "formats/onnx/stored_quantization.h"

#include "base/error.h"

namespace opscope::onnx {
namespace {

// Opening must stay quick, and longer lists are for blocks, which a Quantization cannot describe.
constexpr int64_t mostScales = 1 << 16;

int64_t integerAttribute(const Node& node, std::string_view name, int64_t fallback) {
  const auto* value = std::get_if<int64_t>(node.attribute(name));
  return value != nullptr ? *value : fallback;
}

const Weight* storedInput(const Graph& graph, const Node& node, size_t index) {
  const std::optional<Weight>& weight = graph.values[node.inputs[index]].weight;
  return weight && weight->shape().size() <= 1 && weight->size() <= mostScales ? &*weight : nullptr;
}

Quantization quantizationOf(const Graph& graph, const Node& node, const TensorType& stored) {
  const Weight* scale = storedInput(graph, node, 1);
  if (scale == nullptr || integerAttribute(node, "block_size", 0) != 0) return {};
  Quantization quantization;
  if (scale->size() > 1) {
    const int64_t axis = integerAttribute(node, "axis", 1);
    const int64_t rank = stored.shape ? std::ssize(*stored.shape) : 0;
    if (axis < -rank || axis >= rank || !(*stored.shape)[(axis + rank) % rank].is(scale->size())) return {};
    quantization.axis = static_cast<int>((axis + rank) % rank);
  }
  if (node.inputs.size() > 2 && node.inputs[2] != noId) {
    const Weight* zeroPoint = storedInput(graph, node, 2);
    if (zeroPoint == nullptr || !isInteger(zeroPoint->dtype()) || zeroPoint->size() != scale->size())
      return {};
    quantization.zeroPoints = zeroPoint->load().toInts();
  } else if (!isInteger(stored.dtype)) {
    return {};
  }
  quantization.scales = scale->load().toDoubles();
  return quantization;
}

}  // namespace

void noteStoredQuantization(Graph& graph) {
  for (const Node& node : graph.nodes) {
    const bool quantizes = node.op == "QuantizeLinear";
    if ((!quantizes && node.op != "DequantizeLinear") || node.schema == nullptr) continue;
    if (node.inputs.size() < 2 || node.inputs[1] == noId || node.outputs.empty()) continue;
    const ValueId stored = quantizes ? node.outputs[0] : node.inputs[0];
    if (stored == noId || !graph.values[stored].quantization.empty()) continue;
    try {
      graph.values[stored].quantization = quantizationOf(graph, node, graph.values[stored].declared);
    } catch (const Error&) {
      continue;  // The scale cannot be read. A run through the node says why.
    }
  }
}

}  // namespace opscope::onnx
