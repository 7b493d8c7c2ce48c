#include "model/origin.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/node_order.h"

namespace opscope {
namespace {

// The first `depth` modules of an origin.
struct Nesting {
  const Origin* origin = nullptr;
  size_t depth = 0;

  auto operator<=>(const Nesting&) const = default;
};

Nesting sharedNesting(Nesting a, Nesting b) {
  size_t depth = 0;
  while (depth < std::min(a.depth, b.depth) && a.origin->modules[depth] == b.origin->modules[depth]) ++depth;
  return {a.origin, depth};
}

// PyTorch's quantizer says of the nodes that it adds that they are the root's own.
bool isAdded(const Node& node) {
  return !node.origin || (node.origin->modules.empty() && node.op.find("uantize") != std::string::npos);
}

// By node: its own modules, or for an added one those of the latest node upstream that has some.
std::vector<Nesting> nestingsBefore(const Graph& graph, const std::vector<NodeId>& order) {
  std::vector<Nesting> nestings(graph.nodes.size());
  std::vector<int32_t> since(graph.nodes.size(), noId);
  for (int32_t position = 0; position < std::ssize(order); ++position) {
    const NodeId id = order[position];
    const Node& node = graph.nodes[id];
    if (!isAdded(node)) {
      nestings[id] = {node.origin.get(), node.origin->modules.size()};
      if (node.role != Role::Constant) since[id] = position;
      continue;
    }
    for (const NodeId before : producersOf(graph, id)) {
      if (since[before] <= since[id]) continue;
      since[id] = since[before];
      nestings[id] = nestings[before];
    }
  }
  return nestings;
}

// A node that reads the weights of one module is in no other.
Nesting aroundWeights(const Graph& graph, const Node& node, Nesting nesting) {
  for (const ValueId input : node.inputs) {
    if (input == noId || !graph.values[input].weight) continue;
    const std::string& name = graph.values[input].name;
    if (!name.ends_with(".weight") && !name.ends_with(".bias")) continue;
    while (nesting.depth > 0 && !name.starts_with(nesting.origin->modules[nesting.depth - 1].path + "."))
      --nesting.depth;
  }
  return nesting;
}

}  // namespace

// An added node goes where all its readers are. Between two nodes of a module it goes into that module, even
// if it has other readers, since it would else be a detour out of the module and back.
void adoptNeighbours(Graph& graph) {
  if (std::ranges::all_of(graph.nodes, isAdded) || std::ranges::none_of(graph.nodes, isAdded)) return;
  const std::vector<NodeId> order = executionOrder(graph);
  const std::vector<std::vector<NodeId>> consumers = consumersOf(graph);
  std::vector<bool> isOutput(graph.values.size());
  for (const ValueId output : graph.outputs) isOutput[output] = true;
  std::vector<Nesting> nestings = nestingsBefore(graph, order);
  std::map<Nesting, std::shared_ptr<const Origin>> made;
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    Node& node = graph.nodes[*id];
    if (!isAdded(node)) continue;
    std::optional<Nesting> ofAll;
    Nesting between;
    for (const ValueId output : node.outputs) {
      if (output == noId) continue;
      if (isOutput[output]) ofAll = Nesting();
      for (const NodeId reader : consumers[output]) {
        ofAll = sharedNesting(ofAll.value_or(nestings[reader]), nestings[reader]);
        const Nesting both = sharedNesting(nestings[*id], nestings[reader]);
        if (both.depth > between.depth) between = both;
      }
    }
    if (ofAll) ofAll = aroundWeights(graph, node, *ofAll);
    const Nesting chosen = !ofAll ? nestings[*id] : ofAll->depth > between.depth ? *ofAll : between;
    nestings[*id] = chosen;
    std::shared_ptr<const Origin>& origin = made[chosen];
    if (!origin) {
      Origin adopted{.basis = Origin::Basis::Neighbours};
      if (chosen.depth > 0)
        adopted.modules.assign(chosen.origin->modules.data(), chosen.origin->modules.data() + chosen.depth);
      origin = std::make_shared<Origin>(std::move(adopted));
    }
    node.origin = origin;
  }
}

const Origin* moduleOriginOf(const Model& model, const NodeRef& node) {
  if (node.node == noId) return nullptr;
  const Origin* origin = nodeAt(model, node).origin.get();
  for (NodeRef caller = node;
       (origin == nullptr || origin->modules.empty()) && !caller.scope.calls.empty();) {
    caller.node = caller.scope.calls.back().node;
    caller.scope.calls.pop_back();
    if (const Origin* outer = nodeAt(model, caller).origin.get()) origin = outer;
  }
  return origin;
}

std::optional<std::string> modulePathOf(const Model& model, const NodeRef& node) {
  const Origin* origin = moduleOriginOf(model, node);
  if (origin == nullptr || origin->basis == Origin::Basis::Neighbours) return std::nullopt;
  return origin->modules.empty() ? "" : origin->modules.back().path;
}

std::string moduleLabel(const Model& model, const NodeRef& node) {
  const Origin* origin = moduleOriginOf(model, node);
  if (origin == nullptr || origin->modules.empty()) return "";
  const std::string &path = origin->modules.back().path, &folded = origin->foldedModule;
  if (folded.empty()) return (origin->basis == Origin::Basis::Neighbours ? "near " : "") + path;
  const size_t start = path.rfind('.') + 1;
  return folded + " + " + path.substr(folded.starts_with(path.substr(0, start)) ? start : 0);
}

std::string moduleLabel(const Model& model, const TensorRef& tensor) {
  return moduleLabel(model, NodeRef{tensor.scope, valueAt(model, tensor).producer});
}

std::string describeModule(const Origin* origin) {
  if (origin == nullptr || origin->modules.empty()) return "";
  const std::string path = inQuotes(origin->modules.back().path);
  if (!origin->foldedModule.empty()) return " in modules " + inQuotes(origin->foldedModule) + " and " + path;
  return (origin->basis == Origin::Basis::Neighbours ? " near module " : " in module ") + path;
}

bool hasOrigins(const Model& model) {
  const auto namesModule = [](const Node& node) { return node.origin && !node.origin->modules.empty(); };
  return std::ranges::any_of(
      model.graphs, [&](const Graph& graph) { return std::ranges::any_of(graph.nodes, namesModule); });
}

std::optional<std::string_view> moduleOfNameScope(const Graph& graph, std::string_view scope) {
  if (!scope.starts_with('/')) return std::nullopt;
  const size_t depth = std::ranges::count(scope, '/');
  const std::string prefix = std::string(scope) + "/";
  for (const Node& node : graph.nodes) {
    if (node.name.starts_with(prefix) && node.origin && node.origin->basis == Origin::Basis::Named &&
        depth <= node.origin->modules.size())
      return node.origin->modules[depth - 1].path;
  }
  return std::nullopt;
}

std::string_view shortClassName(std::string_view className) {
  return className.substr(className.rfind('.') + 1);
}

}  // namespace opscope
