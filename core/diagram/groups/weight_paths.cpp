#include "diagram/groups/weight_paths.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "model/catalog.h"
#include "model/node_order.h"

namespace opscope::diagram {
namespace {

constexpr size_t leastNamedWeights = 4;
constexpr int64_t mostDotsInWeight = 24;

// "layers.3.fc1" for "layers.3.fc1.bias"; empty for a name that is no such path.
std::string_view modulePathIn(std::string_view weight) {
  const auto isPlain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  const size_t dot = weight.rfind('.');
  const bool isPath = dot != std::string_view::npos && dot + 1 < weight.size() &&
                      std::isalpha(static_cast<unsigned char>(weight[dot + 1])) != 0 &&
                      std::ranges::all_of(weight, isPlain) &&
                      std::ranges::count(weight, '.') <= mostDotsInWeight;
  return isPath ? weight.substr(0, dot) : "";
}

// The levels of a path are its words, each with the numbers after it: "layers.3", then "layers.3.fc1".
std::vector<ModuleCall> levelsOfPath(std::string_view path) {
  std::vector<ModuleCall> levels;
  for (size_t end = 1; end <= path.size(); ++end) {
    const bool endsWord = end + 1 < path.size() && path[end] == '.' &&
                          (std::isdigit(static_cast<unsigned char>(path[end + 1])) == 0 ||
                           std::isdigit(static_cast<unsigned char>(path[end - 1])) != 0);
    if (endsWord || end == path.size()) levels.push_back({std::string(path.substr(0, end))});
  }
  return levels;
}

bool isListElement(const ModuleCall& level) {
  return std::isdigit(static_cast<unsigned char>(level.path[level.path.rfind('.') + 1])) != 0;
}

// By node: the module whose weight it reads. A shared weight tells nothing.
std::vector<std::string_view> ownersByNode(const Graph& graph) {
  std::vector<std::string_view> owners(graph.nodes.size());
  const std::vector<std::vector<NodeId>> consumers = consumersOf(graph);
  for (size_t value = 0; value < graph.values.size(); ++value) {
    if (graph.values[value].weight && consumers[value].size() == 1 && owners[consumers[value][0]].empty())
      owners[consumers[value][0]] = modulePathIn(graph.values[value].name);
  }
  // An exporter transposes a linear layer's matrix, which loses its name. The bias that follows keeps its
  // own.
  for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
    if (graph.nodes[node].op != "Add") continue;
    for (const NodeId producer : producersOf(graph, node)) {
      if (graph.nodes[producer].op == "MatMul" && owners[producer].empty()) owners[producer] = owners[node];
    }
  }
  return owners;
}

// Places the nodes without a weight between the nearest nodes that have one, the anchors.
class AnchorWalk {
 public:
  AnchorWalk(const Graph& graph, const std::vector<std::string_view>& owners)
      : graph_(graph),
        owners_(owners),
        order_(executionOrder(graph)),
        before_(owners.size(), noId),
        after_(owners.size(), noId),
        placed_(owners.size()) {
    for (const NodeId node : order_) {
      for (const NodeId producer : producersOf(graph, node))
        before_[node] = std::max(before_[node], before_[producer]);
      if (owners[node].empty()) continue;
      before_[node] = after_[node] = static_cast<int32_t>(anchors_.size());
      anchors_.push_back(levelsOfPath(owners[node]));
    }
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      for (const NodeId producer : producersOf(graph, *node)) {
        if (after_[*node] != noId && (after_[producer] == noId || after_[*node] < after_[producer]))
          after_[producer] = after_[*node];
      }
    }
  }

  CallTree calls() {
    const std::vector<bool> closes = closingNodes();
    for (const NodeId node : order_) placed_[node] = placeOf(node, closes[node]);
    moveToReaders();
    std::vector<const Origin*> origins(owners_.size());
    for (const NodeId node : order_) {
      const auto [anchor, depth] = placed_[node];
      if (depth == 0) continue;
      Origin& origin = origins_[placed_[node]];
      if (origin.modules.empty())
        origin = {.modules = {anchors_[anchor].data(), anchors_[anchor].data() + depth},
                  .basis = Origin::Basis::Named};
      origins[node] = &origin;
    }
    return findCalls(graph_, origins);
  }

 private:
  using Place = std::pair<int32_t, size_t>;  // So many levels of that anchor's path.

  // By node: whether it is, or leads to, one that joins the latest anchor's result with something earlier.
  // That ends a block, as the addition of a residual does.
  std::vector<bool> closingNodes() const {
    std::vector<bool> closes(owners_.size());
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      if (!owners_[*node].empty()) continue;
      const std::vector<NodeId> producers = producersOf(graph_, *node);
      const auto isEarlier = [&](NodeId other) {
        return before_[other] != noId && before_[other] < before_[*node];
      };
      if (!closes[*node] && std::ranges::none_of(producers, isEarlier)) continue;
      closes[*node] = true;
      for (const NodeId producer : producers) closes[producer] = closes[producer] || !isEarlier(producer);
    }
    return closes;
  }

  Place placeOf(NodeId node, bool closes) const {
    const int32_t before = before_[node], after = after_[node];
    if (!owners_[node].empty()) return {before, anchors_[before].size()};
    if (before == noId) return {};
    const std::vector<NodeId> producers = producersOf(graph_, node);
    const OpSchema* schema = graph_.nodes[node].schema;
    const bool follows = schema != nullptr && schema->category == "Activation" && producers.size() == 1;
    if (follows && owners_[producers[0]].empty()) return placed_[producers[0]];
    const std::vector<ModuleCall>& earlier = anchors_[before];
    const size_t shared =
        after == noId ? 0 : std::ranges::mismatch(earlier, anchors_[after]).in1 - earlier.begin();
    // The innermost level is the weight's own module, which holds no other node.
    if (!closes && !follows && after != noId)
      return {after, std::min(shared + 1, anchors_[after].size() - 1)};
    // What ends the last block of a list is in that block.
    size_t depth = shared + 1;
    if (closes && depth + 1 < earlier.size() && !isListElement(earlier[depth - 1]) &&
        isListElement(earlier[depth]))
      ++depth;
    return {before, std::min(depth, earlier.size() - 1)};
  }

  // What comes from far off, such as a cache or an encoder's result, is prepared where it is read.
  void moveToReaders() {
    std::vector<std::optional<Place>> ofReaders(owners_.size());
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      const bool isFar = before_[*node] == noId || after_[*node] > before_[*node] + 1;
      Place& place = placed_[*node];
      if (const std::optional<Place> wanted = ofReaders[*node];
          wanted && isFar && owners_[*node].empty() && around(place, *wanted).second == place.second)
        place = *wanted;
      if (after_[*node] == noId) continue;
      const Place open = {place.first, place.second - (owners_[*node].empty() ? 0 : 1)};
      for (const NodeId producer : producersOf(graph_, *node))
        ofReaders[producer] = around(ofReaders[producer].value_or(open), open);
    }
  }

  Place around(Place a, Place b) const {
    size_t depth = 0;
    while (depth < std::min(a.second, b.second) && anchors_[a.first][depth] == anchors_[b.first][depth])
      ++depth;
    return {a.first, depth};
  }

  const Graph& graph_;
  const std::vector<std::string_view>& owners_;
  std::vector<NodeId> order_;
  std::vector<std::vector<ModuleCall>> anchors_;  // In that order.
  // By node: the latest anchor upstream and the earliest downstream, or its own.
  std::vector<int32_t> before_;
  std::vector<int32_t> after_;
  std::vector<Place> placed_;
  std::map<Place, Origin> origins_;
};

}  // namespace

std::optional<CallTree> callsFromWeights(const Graph& graph) {
  const auto isNested = [](std::string_view path) { return path.find('.') != std::string_view::npos; };
  const auto isNamedWeight = [&](const ValueInfo& value) {
    return value.weight && isNested(modulePathIn(value.name));
  };
  const auto hasScope = [](const Node& node) { return node.name.find('/', 1) != std::string::npos; };
  if (std::ranges::none_of(graph.values, isNamedWeight) ||
      4 * std::ranges::count_if(graph.nodes, hasScope) > std::ssize(graph.nodes))
    return std::nullopt;
  const std::vector<std::string_view> owners = ownersByNode(graph);
  if (static_cast<size_t>(std::ranges::count_if(owners, isNested)) < leastNamedWeights) return std::nullopt;
  return AnchorWalk(graph, owners).calls();
}

}  // namespace opscope::diagram
