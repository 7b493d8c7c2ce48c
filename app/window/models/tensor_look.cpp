#include "window/models/tensor_look.h"

#include <algorithm>

#include "model/catalog.h"
#include "runner/inputs.h"

namespace opscope::gui {
namespace {

bool isConvolution(const Node& node) {
  return mentions(node.op, {"conv"}) && !mentions(node.op, {"convert", "backprop"});
}

bool isOnImages(const Node& node) { return isConvolution(node) || mentions(node.op, {"pool"}); }

// Its result's axes mean what those of its first input do.
bool keepsAxes(const Node& node, const Inference* known) {
  if (node.inputs.empty() || node.inputs[0] == noId || node.outputs.empty() || node.outputs[0] == noId)
    return false;
  if (mentions(node.op, {"transpose", "permute", "reshape", "view", "matmul", "bmm", "addmm", "einsum"}))
    return false;
  const std::string category = node.schema != nullptr ? node.schema->category : "";
  if (category == "Activation" || category == "Normalization" ||
      mentions(node.op, {"concat", "resize", "upsample", "pad", "add", "clip"}))
    return true;
  return known != nullptr && known->types[node.inputs[0]].shape &&
         known->types[node.inputs[0]].shape == known->types[node.outputs[0]].shape;
}

// The first node that reads a tensor as that input, and for which `fits` holds.
const Node* readerOf(const Graph& graph, ValueId value, size_t position, bool (*fits)(const Node&)) {
  const auto reader = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return position < node.inputs.size() && node.inputs[position] == value && fits(node);
  });
  return reader != graph.nodes.end() ? &*reader : nullptr;
}

// The convolution or pool that gives the tensor its layout.
const Node* imageOpOf(const Graph& graph, ValueId value, const Inference* known) {
  constexpr int farthest = 12;
  if (const Node* reader = readerOf(graph, value, 0, isOnImages);
      reader != nullptr && !mentions(reader->op, {"transpose"}))
    return reader;
  for (int step = 0; step < farthest && value != noId && graph.values[value].producer != noId; ++step) {
    const Node& node = graph.nodes[graph.values[value].producer];
    if (isOnImages(node)) return &node;
    value = keepsAxes(node, known) ? node.inputs[0] : noId;
  }
  return nullptr;
}

bool hasChannelsFirst(const Model& model, const Node& node) {
  const auto says = [&](const char* attribute, const char* wanted = "NCHW") {
    const auto* layout = std::get_if<std::string>(node.attribute(attribute));
    return layout != nullptr && *layout == wanted;
  };
  if (model.formatId == "onnx")
    return !mentions(node.op, {"nhwc"}) && node.attribute("channels_last") == nullptr;
  if (model.formatId == "mindir") return node.domain.empty() ? !says("format", "NHWC") : says("format");
  if (model.formatId == "keras") return says("data_format", "channels_first");
  return model.formatId == "pt2" || (model.formatId == "tensorflow" && says("data_format"));
}

bool isSoftmax(const Node& node) { return mentions(node.op, {"softmax"}); }

// A softmax whose result soon goes into a matrix product, or the scores that it reads.
bool isAttention(const Graph& graph, ValueId value) {
  constexpr int farthest = 5;
  const NodeId producer = graph.values[value].producer;
  const Node* node = producer != noId && isSoftmax(graph.nodes[producer])
                         ? &graph.nodes[producer]
                         : readerOf(graph, value, 0, isSoftmax);
  for (int step = 0; step < farthest && node != nullptr && !node->outputs.empty(); ++step) {
    if (mentions(node->op, {"matmul", "bmm", "einsum"})) return true;
    const ValueId result = node->outputs[0];
    const auto reader = std::ranges::find_if(graph.nodes, [&](const Node& next) {
      return !next.outputs.empty() && std::ranges::count(next.inputs, result) > 0;
    });
    node = reader != graph.nodes.end() ? &*reader : nullptr;
  }
  return false;
}

std::optional<TensorLook> filtersLook(const Model& model, const Graph& graph, ValueId value) {
  using enum TensorLook::Kind;
  if (const Node* decoder = readerOf(
          graph, value, 0,
          [](const Node& node) { return node.role == Role::Read || mentions(node.op, {"dequantize"}); });
      decoder != nullptr && !decoder->outputs.empty())
    value = decoder->outputs[0];
  const Node* conv = readerOf(graph, value, 1, isConvolution);
  if (conv == nullptr || mentions(conv->op, {"transpose"})) return std::nullopt;
  if (const auto* isTransposed = std::get_if<bool>(conv->attribute("transposed"));
      isTransposed != nullptr && *isTransposed)
    return std::nullopt;
  const bool isDepthwise = mentions(conv->op, {"depthwise"});
  if (model.formatId == "onnx" || model.formatId == "pt2" ||
      (model.formatId == "mindir" && hasChannelsFirst(model, *conv)))
    return TensorLook{Filters, {"out", "in", "H", "W"}, PlaneAxes{2, 3, 0}};
  if (model.formatId == "tensorflow" || model.formatId == "keras")
    return TensorLook{Filters, {"H", "W", "in", "out"}, PlaneAxes{0, 1, isDepthwise ? 2 : 3}};
  if (model.formatId == "tflite" && isDepthwise)
    return TensorLook{Filters, {"", "H", "W", "out"}, PlaneAxes{1, 2, 3}};
  return TensorLook{Filters, {"out", "H", "W", "in"}, PlaneAxes{1, 2, 0}};
}

TensorLook lookOfFourAxes(const Model& model, const Graph& graph, ValueId value, const Inference* known) {
  using enum TensorLook::Kind;
  if (model.formatId == "samediff") return {};  // Its layouts are numbered arguments.
  if (std::optional<TensorLook> filters = filtersLook(model, graph, value)) return *filters;
  if (isAttention(graph, value)) return {Attention, {"batch", "head", "query", "key"}, PlaneAxes{2, 3, 1}};
  const Node* op = imageOpOf(graph, value, known);
  if (op == nullptr) return {};
  return hasChannelsFirst(model, *op) ? TensorLook{FeatureMap, {"N", "C", "H", "W"}, PlaneAxes{2, 3, 1}}
                                      : TensorLook{FeatureMap, {"N", "H", "W", "C"}, PlaneAxes{1, 2, 3}};
}

}  // namespace

TensorLook lookOf(const Model& model, const TensorRef& tensor, const Ints& shape,
                  const Inference* inference) {
  const Inference* known = inference != nullptr ? inference->find(tensor.scope) : nullptr;
  TensorLook look = shape.size() == 4
                        ? lookOfFourAxes(model, model.graphs[tensor.scope.graph()], tensor.value, known)
                        : TensorLook();
  if (look.kind != TensorLook::Kind::Plain || known == nullptr) return look;
  for (const Dim dim : known->types[tensor.value].shape.value_or(Dims()))
    look.axes.push_back(dim.isInteger() || dim.isUnknown() ? "" : dim.toString());
  if (look.axes.size() != shape.size()) look.axes.clear();
  return look;
}

}  // namespace opscope::gui
