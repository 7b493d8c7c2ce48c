#include "analysis/extract/learned_weights.h"

#include <algorithm>

#include "base/text.h"
#include "formats/part_writer.h"
#include "model/catalog.h"

namespace opscope {
namespace {

bool isNamedLike(const Node& node, std::initializer_list<std::string_view> parts) {
  const std::string op = lowerCase(node.op);
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return op.find(part) != std::string::npos; });
}

bool isProduct(const Node& node) { return isNamedLike(node, {"conv", "matmul", "gemm", "connect"}); }

bool castsToIndices(const Node& node) {
  constexpr int64_t onnxInt32 = 6;
  constexpr int64_t onnxInt64 = 7;
  if (!isNamedLike(node, {"cast"})) return false;
  return std::any_of(node.attributes.begin(), node.attributes.end(), [](const Attribute& attribute) {
    const auto* type = std::get_if<DType>(&attribute.value);
    const auto* code = attribute.name == "to" ? std::get_if<int64_t>(&attribute.value) : nullptr;
    return (type != nullptr && (*type == DType::Int32 || *type == DType::Int64)) ||
           (code != nullptr && (*code == onnxInt32 || *code == onnxInt64));
  });
}

class Classifier {
 public:
  explicit Classifier(const Graph& graph)
      : graph_(graph),
        readers_(consumersOf(graph)),
        sources_(graph.values.size(), Source::Constants),
        steers_(graph.values.size()) {
    findSources();
    findSteering();
  }

  bool isLearned(ValueId id, const Weight& weight) const {
    const ValueInfo& value = graph_.values[id];
    const DType dtype = weight.dtype();
    if (dtype == DType::String) return true;
    if (!isReal(dtype) && !isComplex(dtype)) return false;
    if (dtype == DType::Bool || weight.size() == 0 || weight.repeatedElement().valid()) return false;
    const bool isWideInteger = isInteger(dtype) && elementSize(dtype) >= 4 && value.quantization.empty();
    if (isWideInteger || weight.size() == 1) return !weight.shape().empty() && joinsProduct(id, weight);
    return weight.size() > longestSetting || !steers_[id];
  }

 private:
  enum class Source : uint8_t { Constants, Shapes, Data };  // The last that a value depends on.

  void findSources() {
    std::vector<ValueId> pending;
    const auto raise = [&](ValueId id, Source source) {
      if (id == noId || sources_[id] >= source) return;
      sources_[id] = source;
      pending.push_back(id);
    };
    for (const ValueId input : graph_.inputs) {
      if (!graph_.values[input].weight) raise(input, Source::Data);
    }
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      for (const NodeId reader : readers_[id]) {
        const Node& node = graph_.nodes[reader];
        const std::string op = lowerCase(node.op);
        const bool measures = op == "shape" || op == "shapen" || op == "size" || op == "rank";
        for (const ValueId output : node.outputs) raise(output, measures ? Source::Shapes : sources_[id]);
      }
    }
  }

  // Values that decide sizes, or of which nothing is known because an inner graph or a foreign op reads them.
  void findSteering() {
    std::vector<ValueId> pending;
    for (const Node& node : graph_.nodes) {
      Source source = Source::Constants;
      for (const ValueId input : node.inputs)
        source = input == noId ? source : std::max(source, sources_[input]);
      if (source == Source::Shapes || node.schema == nullptr || !node.calledGraphs().empty() ||
          castsToIndices(node) || isNamedLike(node, {"resize", "upsample", "onehot"}))
        pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (id == noId || sources_[id] == Source::Data || steers_[id]) continue;
      steers_[id] = true;
      if (const NodeId producer = graph_.values[id].producer; producer != noId)
        pending.insert(pending.end(), graph_.nodes[producer].inputs.begin(),
                       graph_.nodes[producer].inputs.end());
    }
  }

  // As a factor, or as the bias that is added in it or after it.
  bool joinsProduct(ValueId id, const Weight& weight) const {
    const auto isProductsResult = [&](ValueId other) {
      const NodeId producer = other == noId ? noId : graph_.values[other].producer;
      return producer != noId && isProduct(graph_.nodes[producer]);
    };
    return std::any_of(readers_[id].begin(), readers_[id].end(), [&](NodeId reader) {
      const Node& node = graph_.nodes[reader];
      if (!isProduct(node))
        return isNamedLike(node, {"add"}) &&
               std::any_of(node.inputs.begin(), node.inputs.end(), isProductsResult);
      if (weight.shape().size() > 1 || node.schema == nullptr) return true;
      const size_t position = std::find(node.inputs.begin(), node.inputs.end(), id) - node.inputs.begin();
      const std::string role = lowerCase(node.inputName(position));
      return role == "b" || role == "c" || role.starts_with("bias");
    });
  }

  const Graph& graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<Source> sources_;
  std::vector<bool> steers_;
};

}  // namespace

std::set<const void*> learnedWeights(const Model& model) {
  std::set<const void*> learned;
  for (const Graph& graph : model.graphs) {
    const Classifier classifier(graph);
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      const std::optional<Weight>& weight = graph.values[id].weight;
      if (weight && classifier.isLearned(id, *weight)) learned.insert(weight->identity());
    }
  }
  return learned;
}

}  // namespace opscope
