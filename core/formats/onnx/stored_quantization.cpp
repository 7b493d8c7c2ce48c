#include "formats/onnx/stored_quantization.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"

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

// From the scale and the zero point that start at input `first`.
Quantization quantizationOf(const Graph& graph, const Node& node, size_t first, const TensorType& stored) {
  const Weight* scale = storedInput(graph, node, first);
  if (scale == nullptr || integerAttribute(node, "block_size", 0) != 0) return {};
  Quantization quantization;
  if (scale->size() > 1) {
    if (node.op != "QuantizeLinear" && node.op != "DequantizeLinear") return {};
    const int64_t axis = integerAttribute(node, "axis", 1);
    const int64_t rank = stored.shape ? std::ssize(*stored.shape) : 0;
    if (axis < -rank || axis >= rank || !(*stored.shape)[(axis + rank) % rank].is(scale->size())) return {};
    quantization.axis = static_cast<int>((axis + rank) % rank);
  }
  if (node.inputs.size() > first + 1 && node.inputs[first + 1] != noId) {
    const Weight* zeroPoint = storedInput(graph, node, first + 1);
    if (zeroPoint == nullptr || !isInteger(zeroPoint->dtype()) || zeroPoint->size() != scale->size())
      return {};
    quantization.zeroPoints = zeroPoint->load().toInts();
  } else if (!isInteger(stored.dtype)) {
    return {};
  }
  quantization.scales = scale->load().toDoubles();
  return quantization;
}

void noteQuantization(Graph& graph, const Node& node, ValueId stored, size_t scale) {
  if (stored == noId || scale >= node.inputs.size() || node.inputs[scale] == noId) return;
  if (!graph.values[stored].quantization.empty()) return;
  try {
    graph.values[stored].quantization = quantizationOf(graph, node, scale, graph.values[stored].declared);
  } catch (const Error&) {
    return;  // The scale cannot be read. A run through the node says why.
  }
}

// Where an op's inputs hold the scales of its result and of its quantized inputs. An input's follows it.
struct ScalePlaces {
  std::optional<size_t> result;
  std::vector<size_t> inputs;
};

const std::map<std::string, ScalePlaces>& scalePlaces() {
  static const std::map<std::string, ScalePlaces> places = {{"QuantizeLinear", {1, {}}},
                                                            {"DequantizeLinear", {{}, {0}}},
                                                            {"QLinearConv", {6, {0, 3}}},
                                                            {"QLinearMatMul", {6, {0, 3}}},
                                                            {"QLinearAdd", {6, {0, 3}}},
                                                            {"QLinearMul", {6, {0, 3}}},
                                                            {"QGemm", {7, {0, 3}}},
                                                            {"QLinearWhere", {7, {1, 4}}},
                                                            {"QLinearConcat", {0, {2, 5}}},
                                                            {"QLinearAveragePool", {3, {0}}},
                                                            {"QLinearGlobalAveragePool", {3, {0}}},
                                                            {"QLinearSigmoid", {3, {0}}},
                                                            {"QLinearLeakyRelu", {3, {0}}},
                                                            {"QLinearSoftmax", {3, {0}}}};
  return places;
}

// The bits of the integer weights that the op reads with their scales beside them. 0 for any other op.
int bitsOfWeights(const Node& node) {
  if (node.op == "MatMulNBits" || node.op == "MatMulBnb4" || node.op == "GatherBlockQuantized")
    return static_cast<int>(std::clamp<int64_t>(integerAttribute(node, "bits", 4), 1, 8));
  const bool isInteger =
      node.op.find("Integer") != std::string::npos || node.op.starts_with("DynamicQuantize");
  return isInteger || node.op == "QAttention" || scalePlaces().contains(node.op) ? 8 : 0;
}

void noteBits(Graph& graph, ValueId value, int bits) {
  if (value == noId || bits == 0) return;
  ValueInfo& info = graph.values[value];
  if (info.weight && isInteger(info.weight->dtype()) && elementSize(info.weight->dtype()) == 1)
    info.storedBits = bits;
}

// Scales and zero points are no parameters of the model that was quantized.
void noteParameters(Graph& graph, const Node& node, int bits) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == noId) continue;
    ValueInfo& info = graph.values[node.inputs[i]];
    const std::string role = lowerCase(node.inputName(i));
    if (role.find("scale") != std::string::npos || role.find("zero_point") != std::string::npos ||
        role == "absmax") {
      info.parametersPerElement = 0;
    } else if (info.weight && info.weight->dtype() == DType::UInt8) {
      info.parametersPerElement = 8 / bits;
    }
  }
}

// Weights may also be decoded by plain ops: a Cast of bytes, times a stored scale, that a product reads.
void noteHandDecodedWeights(Graph& graph) {
  std::map<ValueId, std::pair<ValueId, bool>>
      decoded;  // The bytes that it comes from, and whether scaled yet.
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (node.op == "Cast") decoded[node.outputs[0]] = {node.inputs[0], false};
    for (const ValueId input : node.inputs) {
      if (!decoded.contains(input)) continue;
      const auto [bytes, isScaled] = decoded.at(input);
      if (node.op == "MatMul" || node.op == "Gemm" || node.op == "Conv")
        noteBits(graph, bytes, isScaled ? 8 : 0);
      const auto isStored = [&](ValueId other) {
        return other == input || (other != noId && graph.values[other].weight);
      };
      if (std::all_of(node.inputs.begin(), node.inputs.end(), isStored))
        decoded[node.outputs[0]] = {bytes, isScaled || node.op == "Mul" || node.op == "Div"};
    }
  }
}

}  // namespace

void noteStoredQuantization(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.schema == nullptr || node.outputs.empty()) continue;
    const int bits = bitsOfWeights(node);
    for (const ValueId input : node.inputs) noteBits(graph, input, bits);
    if (bits > 0) noteParameters(graph, node, bits);
    const auto places = scalePlaces().find(node.op);
    if (places == scalePlaces().end()) continue;
    if (places->second.result) noteQuantization(graph, node, node.outputs[0], *places->second.result);
    for (const size_t input : places->second.inputs) {
      if (input < node.inputs.size()) noteQuantization(graph, node, node.inputs[input], input + 1);
    }
  }
  noteHandDecodedWeights(graph);
}

}  // namespace opscope::onnx
