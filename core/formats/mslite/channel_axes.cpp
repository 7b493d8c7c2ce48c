#include "formats/mslite/channel_axes.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace opscope::mslite {
namespace {

template <class T>
T attributeOr(const Node& node, std::string_view name, T fallback) {
  const T* value = std::get_if<T>(node.attribute(name));
  return value != nullptr ? *value : fallback;
}

int64_t matMulAxis(const Node& node, size_t input, Release release) {
  if (input > 1) return 0;
  const bool transposed = input == 0
                              ? attributeOr(node, "transpose_a", attributeOr(node, "transposeA", false))
                              : attributeOr(node, "transpose_b", attributeOr(node, "transposeB", false));
  const bool rows = transposed == (input == 1);
  if (release < Release{1, 6}) return rows ? 0 : 1;
  return rows ? -2 : -1;
}

int64_t gatherAxis(const Graph& graph, const Node& node) {
  if (node.inputs.size() < 3) return 0;
  const std::optional<Weight>& axis = graph.values[node.inputs[2]].weight;
  return axis && axis->size() == 1 ? axis->load().toInts()[0] : 0;
}

int64_t axisForReader(const Graph& graph, const Node& node, size_t input, Release release) {
  if (node.op == "MatMulFusion" || node.op == "MatMul") return matMulAxis(node, input, release);
  if (node.op == "QuantDTypeCast") return attributeOr<int64_t>(node, "axis", 0);
  if (node.op == "Gather" && release >= Release{1, 6}) return gatherAxis(graph, node);
  if (node.op == "Conv2dTransposeFusion" && release >= Release{1, 8}) {
    return attributeOr<int64_t>(node, "group", 1) > 1 ? 0 : -1;
  }
  return 0;
}

// The axis that the reader calls for; if the sizes rule that out, the only one that they allow.
std::optional<int> fittingAxis(const Ints& shape, int64_t channels, int64_t wanted) {
  const int64_t axis = wanted < 0 ? wanted + std::ssize(shape) : wanted;
  if (axis >= 0 && axis < std::ssize(shape) && shape[axis] == channels) return static_cast<int>(axis);
  if (std::count(shape.begin(), shape.end(), channels) != 1) return std::nullopt;
  return static_cast<int>(std::find(shape.begin(), shape.end(), channels) - shape.begin());
}

// The runtime takes a file without a version for one of the oldest, and dequantizes its weights as it did
// theirs. Their readers get an attribute that says what comes of it.
void followRuntimeWithoutVersion(Graph& graph) {
  std::map<ValueId, int> misread;
  for (Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueInfo& value = graph.values[node.inputs[i]];
      if (!value.weight || !value.quantization.perChannel() || value.weight->dtype() == DType::Int32)
        continue;
      const bool staysInteger = i > 0 && graph.values[node.inputs[0]].declared.dtype == DType::Int8;
      const int64_t axis = axisForReader(graph, node, i, Release());
      if (staysInteger || node.op == "QuantDTypeCast" || node.op == "PartialFusion" ||
          axis == value.quantization.axis)
        continue;
      const Ints& shape = value.weight->shape();
      const bool fits = axis < std::ssize(shape) && shape[axis] == std::ssize(value.quantization.scales);
      if (fits) misread[node.inputs[i]] = static_cast<int>(axis);
      node.attributes.emplace_back("channel_axis", std::string(fits ? "misread" : "not found"));
    }
  }
  for (const auto& [value, axis] : misread) graph.values[value].quantization.axis = axis;
}

void settleGraph(Model& model, GraphId graphId, Release release) {
  Graph& graph = model.graphs[graphId];
  std::vector<int64_t> wanted(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.values[node.inputs[i]].quantization.perChannel()) {
        wanted[node.inputs[i]] = axisForReader(graph, node, i, release);
      }
    }
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    ValueInfo& value = graph.values[id];
    if (!value.weight || !value.quantization.perChannel()) continue;
    const int64_t channels = std::ssize(value.quantization.scales);
    if (const std::optional<int> axis = fittingAxis(value.weight->shape(), channels, wanted[id])) {
      value.quantization.axis = *axis;
      continue;
    }
    value.absence = fmt::format("its {} sets of quantization parameters fit no one axis of {}", channels,
                                toString(value.weight->shape()));
    model.problems.push_back(
        {fmt::format("tensor {}: {}", inQuotes(graph.valueName(id)), value.absence), graphId});
    value.weight.reset();
    value.quantization = {};
  }
}

}  // namespace

void settleChannelAxes(Model& model, Release release) {
  for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
    settleGraph(model, id, release);
    if (release == unnamedRelease) followRuntimeWithoutVersion(model.graphs[id]);
  }
}

}  // namespace opscope::mslite
