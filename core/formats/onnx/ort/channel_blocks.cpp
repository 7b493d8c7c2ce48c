#include "formats/onnx/ort/channel_blocks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "model/channel_block.h"

namespace opscope::onnx {
namespace {

constexpr int64_t smallBlock = 8, largeBlock = 16;
constexpr const char* blockVariable = "OPSCOPE_NCHWC_BLOCK";

const Weight* storedInput(const Graph& graph, const Node& node, size_t input) {
  const ValueId id = input < node.inputs.size() ? node.inputs[input] : noId;
  return id != noId && graph.values[id].weight ? &*graph.values[id].weight : nullptr;
}

const Weight* blockedFilters(const Graph& graph, const Node& node) {
  const Weight* weights =
      node.domain == nchwcDomain && node.op == "Conv" ? storedInput(graph, node, 1) : nullptr;
  return weights != nullptr && weights->shape().size() == 4 && weights->size() > 0 ? weights : nullptr;
}

int64_t integerOr(const Node& node, std::string_view attribute, int64_t fallback) {
  const auto* value = std::get_if<int64_t>(node.attribute(attribute));
  return value != nullptr ? *value : fallback;
}

// What is known of a tensor from the nodes before it.
struct Blocking {
  bool isBlocked = false;
  bool isPlain = false;
  int64_t channels = 0;  // With their padding; 0 if unknown.
};

// Blocked tensors have whole blocks of channels, and less than a block of padding. A convolution reads a
// plain tensor only if that has less than a block. Gives 0 if both sizes fit.
int64_t blockThatNodeNeeds(const Graph& graph, const Node& node, const Blocking& input) {
  if (const Weight* weights = blockedFilters(graph, node)) {
    const int64_t groups = std::max<int64_t>(integerOr(node, "group", 1), 1);
    const int64_t outputs = weights->shape()[0], inputs = weights->shape()[1];
    if (outputs % largeBlock != 0) return smallBlock;
    if (groups > 1)
      return inputs > 1 && (inputs % largeBlock != 0 || outputs / groups % largeBlock != 0) ? smallBlock : 0;
    if (inputs % largeBlock != 0 && (inputs > largeBlock || input.isBlocked)) return smallBlock;
    return inputs < largeBlock && (inputs > smallBlock || (inputs == smallBlock && input.isPlain))
               ? largeBlock
               : 0;
  }
  if (node.domain == nchwcDomain && node.op == "ReorderOutput") {
    const int64_t kept = integerOr(node, "channels", 0);
    return kept > 0 && input.channels - kept >= smallBlock ? largeBlock : 0;
  }
  // For broadcasting, the optimizer makes the block an axis.
  const Weight* shape = node.op == "Reshape" && input.isBlocked ? storedInput(graph, node, 1) : nullptr;
  if (shape == nullptr || shape->dtype() != DType::Int64 || shape->size() != 5) return 0;
  const int64_t last = shape->load().toInts().back();
  return last == smallBlock || last == largeBlock ? last : 0;
}

int64_t blockThatShapesNeed(const Graph& graph, bool inputsArePlain) {
  std::vector<Blocking> known(graph.values.size());
  for (const ValueId input : graph.inputs) known[input].isPlain = inputsArePlain;
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || node.inputs[0] == noId || node.outputs.empty() || node.outputs[0] == noId)
      continue;
    Blocking state = known[node.inputs[0]];
    if (const int64_t block = blockThatNodeNeeds(graph, node, state)) return block;
    const Weight* weights = blockedFilters(graph, node);
    if (node.domain == nchwcDomain) {
      state.isPlain = node.op == "ReorderOutput";
      state.isBlocked = !state.isPlain;
    }
    if (weights != nullptr || !state.isBlocked || node.op == "Concat")
      state.channels = weights != nullptr ? weights->shape()[0] : 0;
    known[node.outputs[0]] = state;
  }
  return 0;
}

// Trained filters differ in strength. The weights of 16 filters are rows of 8 numbers, one of each of 8
// filters. With small blocks the first 8 filters fill the first half of the rows; with large ones, every
// other row. So the split that is true shows two different patterns of strength, and the other shows one.
class FilterContrast {
 public:
  void add(const Weight& weights) {
    constexpr int64_t largestRead = 1 << 17, enoughSets = 128;
    const Ints& shape = weights.shape();
    if (sets_ >= enoughSets || weights.size() > largestRead || weights.dtype() != DType::Float32 ||
        shape[0] % largeBlock != 0 || shape[1] % largeBlock != 0)
      return;
    const Tensor tensor = weights.load();
    const size_t length = weights.size() / shape[0] * largeBlock;
    for (std::span<const float> rest = tensor.values<float>(); !rest.empty(); rest = rest.subspan(length)) {
      const double halves = contrast(rest.first(length), length / 2);
      const double alternating = contrast(rest.first(length), smallBlock);
      if (!(halves + alternating > 0) || !std::isfinite(halves + alternating)) continue;
      votesForSmall_ += halves > alternating ? 1 : 0;
      ++sets_;
    }
  }

  // 0 unless the votes are four standard deviations from those of a coin.
  int64_t block() const {
    const auto lead = static_cast<double>(2 * votesForSmall_ - sets_);
    if (sets_ == 0 || std::abs(lead) < 4 * std::sqrt(sets_)) return 0;
    return lead > 0 ? smallBlock : largeBlock;
  }

 private:
  // How far the columns' shares of the magnitude differ between runs of that length, taken in turn.
  static double contrast(std::span<const float> weights, size_t run) {
    std::array<std::array<double, smallBlock>, 2> sums{};
    for (size_t i = 0; i < weights.size(); ++i)
      sums.at(i / run % 2).at(i % smallBlock) += std::abs(weights[i]);
    const double first = std::reduce(sums[0].begin(), sums[0].end());
    const double second = std::reduce(sums[1].begin(), sums[1].end());
    double distance = 0;
    for (size_t i = 0; i < smallBlock; ++i)
      distance += std::abs(sums[0].at(i) / first - sums[1].at(i) / second);
    return distance;
  }

  int64_t sets_ = 0;
  int64_t votesForSmall_ = 0;
};

int64_t blockThatUserChose() {
  const char* text = std::getenv(blockVariable);
  const std::string_view chosen = text != nullptr ? text : "";
  if (!chosen.empty() && chosen != "8" && chosen != "16")
    wrongUsage("{} must be 8 or 16, not {}", blockVariable, inQuotes(chosen));
  return chosen.empty() ? 0 : chosen == "8" ? smallBlock : largeBlock;
}

// With the doubt about it, if any.
std::pair<int64_t, std::string> findBlock(const Model& model) {
  // A part that opscope cut out may start at a blocked tensor.
  const bool isPart =
      std::ranges::count(model.properties, std::pair<std::string, std::string>("Producer", "opscope")) > 0;
  FilterContrast filters;
  try {
    for (const Graph& graph : model.graphs) {
      if (const int64_t block = blockThatShapesNeed(graph, !isPart)) return {block, ""};
      for (const Node& node : graph.nodes) {
        if (const Weight* weights = blockedFilters(graph, node)) filters.add(*weights);
      }
    }
  } catch (const Error&) {
    // The model still opens, and a run through this weight says why it fails.
  }
  if (const int64_t block = blockThatUserChose()) return {block, ""};
  if (const int64_t block = filters.block()) return {block, ""};
  return {largeBlock,
          fmt::format(
              "nothing in the file shows the size of its channel blocks, so they are taken as 16, as with "
              "AVX-512; if another processor saved it, the results are wrong: set {}=8",
              blockVariable)};
}

// Standard ops between the blocked ones pass the order on.
void markBlockedResults(Graph& graph, int64_t block) {
  std::vector<bool> isBlocked(graph.values.size());
  for (Node& node : graph.nodes) {
    const bool readsBlocks =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return id != noId && isBlocked[id]; });
    if (node.domain == nchwcDomain ? node.op == "ReorderOutput" : !readsBlocks || node.op == "Shape")
      continue;
    node.metadata.emplace_back(channelBlockKey, std::to_string(block));
    for (const ValueId output : node.outputs) {
      if (output != noId) isBlocked[output] = true;
    }
  }
}

}  // namespace

void settleChannelBlocks(Model& model) {
  std::vector<Node*> nodes;
  for (Graph& graph : model.graphs) {
    for (Node& node : graph.nodes) {
      if (node.domain == nchwcDomain) nodes.push_back(&node);
    }
  }
  if (nodes.empty()) return;
  const auto [block, doubt] = findBlock(model);
  model.properties.emplace_back("Channel blocks",
                                fmt::format("{}{}", block, doubt.empty() ? "" : ", assumed"));
  for (Graph& graph : model.graphs) markBlockedResults(graph, block);
  for (Node* node : nodes) {
    std::erase_if(node->attributes,
                  [](const Attribute& given) { return given.name.starts_with(blockAttribute); });
    if (const auto* activation = std::get_if<std::string>(node->attribute("activation")))
      node->fusedActivation = *activation;
    node->attributes.emplace_back(blockAttribute, block);
    if (!doubt.empty() && node->op == "Conv") node->attributes.emplace_back(blockDoubtAttribute, doubt);
  }
}

}  // namespace opscope::onnx
