#include "model/call_tree.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "model/node_order.h"
#include "model/traceback.h"
#include "model/traced_node.h"

namespace opscope {
namespace {

constexpr size_t mostArcsSearched = 2000;

// Such a module's `forward` is one op, so a second one is a second call.
bool isSingleOp(std::string_view className) {
  return className.starts_with("torch.nn.modules.") && !className.ends_with("MultiheadAttention") &&
         className.find(".transformer.") == std::string_view::npos &&
         className.find(".rnn.") == std::string_view::npos &&
         className.find(".loss.") == std::string_view::npos;
}

class CallFinder {
 public:
  CallFinder(const Graph& graph, std::span<const Origin* const> origins, const Origin* caller)
      : graph_(graph), origins_(origins), caller_(caller), arcs_(graph.nodes.size() + 1) {
    tree_.callOfNode.assign(graph.nodes.size(), 0);
    isTraced_ = std::ranges::any_of(origins, [](const Origin* origin) {
      return origin != nullptr && origin->basis == Origin::Basis::Traced;
    });
  }

  CallTree find() {
    if (std::ranges::all_of(origins_, [](const Origin* origin) { return origin == nullptr; })) return tree_;
    tree_.order = executionOrder(graph_);
    for (const NodeId node : tree_.order) {
      if (graph_.nodes[node].role != Role::Constant) place(node);
    }
    return std::move(tree_);
  }

 private:
  // What a call has shown so far. Only nodes with an origin of their own count.
  struct Seen {
    NodeId first = noId;
    NodeId last = noId;
    std::vector<SourceLine> site;  // The frames that lead to it, if they are known.
  };

  // A vertex is a node, or a call after all the nodes.
  int32_t vertexOf(int32_t call) const { return static_cast<int32_t>(graph_.nodes.size()) + call; }

  // The vertex directly in `parent` that holds the node, or noId.
  int32_t vertexIn(int32_t parent, NodeId node) const {
    int32_t call = tree_.callOfNode[node];
    if (call == parent) return node;
    while (call > parent && tree_.calls[call].parent != parent) call = tree_.calls[call].parent;
    return call > parent ? vertexOf(call) : noId;
  }

  size_t callersLevels(const Origin& origin) const {
    if (caller_ == nullptr) return 0;
    const auto [own, outer] =
        std::ranges::mismatch(origin.modules, caller_->modules, {}, &ModuleCall::path, &ModuleCall::path);
    return own - origin.modules.begin();
  }

  void place(NodeId node) {
    producers_ = producersOf(graph_, node);
    if (const Origin* origin = origins_[node]) {
      const bool isOwn = origin->basis != Origin::Basis::Neighbours;
      frames_ = isTraced_ ? std::vector<SourceLine>() : framesOf(origin->traceback);
      // PyTorch keeps one frame for each `forward`. With any other number they cannot be matched to modules.
      if (frames_.size() != origin->modules.size() + 1) frames_.clear();
      int32_t call = 0;
      for (size_t level = callersLevels(*origin); level < origin->modules.size(); ++level) {
        call = callFor(node, level, call);
        if (isOwn) note(call, node, level);
      }
      tree_.callOfNode[node] = call;
      if (isOwn) previous_ = node;
    }
    for (const NodeId producer : producers_) {
      const int32_t around = tree_.common(tree_.callOfNode[producer], tree_.callOfNode[node]);
      arcs_[vertexIn(around, producer)].push_back(vertexIn(around, node));
    }
  }

  void note(int32_t call, NodeId node, size_t level) {
    Seen& seen = seen_[call];
    if (seen.first == noId) seen.first = node;
    seen.last = node;
    if (seen.site.empty() && !frames_.empty()) seen.site.assign(frames_.data(), frames_.data() + level + 1);
  }

  int32_t callFor(NodeId node, size_t level, int32_t parent) {
    const ModuleCall& module = origins_[node]->modules[level];
    int32_t& latest = latest_[{parent, module.path, module.call}];
    const bool isNew = latest == 0 || (!isTraced_ && isShownToBeNew(latest, node, level));
    const bool seemsNew = !isNew && !isTraced_ && (startsOver(latest, node) || wouldLeadBack(latest));
    if (!isNew && !seemsNew) return latest;
    if (seemsNew) tree_.calls[latest].isGuess = true;
    latest = static_cast<int32_t>(tree_.calls.size());
    tree_.calls.push_back({module, parent, tree_.calls[parent].depth + 1, seemsNew});
    if (!isTraced_) tree_.calls.back().module.call = counts_[module.path]++;
    seen_.emplace_back();
    arcs_.emplace_back();
    return latest;
  }

  bool isShownToBeNew(int32_t call, NodeId node, size_t level) const {
    const Seen& seen = seen_[call];
    const Origin& origin = *origins_[node];
    if (seen.first == noId || origin.basis != Origin::Basis::Converted) return false;
    if (!frames_.empty() && !seen.site.empty() &&
        !std::ranges::equal(seen.site, std::span(frames_).first(level + 1)))
      return true;
    const Origin &first = *origins_[seen.first], &last = *origins_[seen.last];
    const std::string& className = origin.modules[level].className;
    if (level + 1 == origin.modules.size()) {
      const std::string_view name = tracedName(origin.tracedNode), earlier = tracedName(first.tracedNode);
      return isSingleOp(className) && earlier == tracedName(last.tracedNode) && name != earlier &&
             tracedKind(name) == tracedKind(earlier);
    }
    const auto isInSameChild = [&](const Origin& other) {
      return level + 1 < other.modules.size() &&
             other.modules[level + 1].path == origin.modules[level + 1].path;
    };
    return className == "torch.nn.modules.container.Sequential" && isInSameChild(first) &&
           !isInSameChild(last);
  }

  // Whether the call was left, and the node does again what its first node did.
  bool startsOver(int32_t call, NodeId node) const {
    const Seen& seen = seen_[call];
    const Origin& origin = *origins_[node];
    if (seen.first == noId || seen.last == previous_ || origin.basis != Origin::Basis::Converted)
      return false;
    const Origin& first = *origins_[seen.first];
    return graph_.nodes[node].op == graph_.nodes[seen.first].op && origin.modules == first.modules &&
           origin.traceback == first.traceback && origin.tracedNode != first.tracedNode;
  }

  // Whether the node at hand reads something outside the call that the call itself leads to.
  bool wouldLeadBack(int32_t call) const {
    const int32_t start = vertexOf(call);
    if (arcs_[start].empty()) return false;
    std::vector<int32_t> sources;
    for (const NodeId producer : producers_) {
      const int32_t source = vertexIn(tree_.calls[call].parent, producer);
      if (source != noId && source != start) sources.push_back(source);
    }
    std::ranges::sort(sources);
    std::unordered_map<int32_t, bool> visited;
    size_t searched = 0;
    for (std::vector<int32_t> pending = {start}; !pending.empty() && !sources.empty();) {
      const int32_t vertex = pending.back();
      pending.pop_back();
      for (const int32_t next : arcs_[vertex]) {
        if (std::ranges::binary_search(sources, next) || ++searched > mostArcsSearched) return true;
        if (!std::exchange(visited[next], true)) pending.push_back(next);
      }
    }
    return false;
  }

  const Graph& graph_;
  std::span<const Origin* const> origins_;
  const Origin* caller_;
  bool isTraced_ = false;
  CallTree tree_;
  std::vector<Seen> seen_ = {{}};           // By call.
  std::vector<std::vector<int32_t>> arcs_;  // By vertex: the siblings that read it.
  std::map<std::tuple<int32_t, std::string_view, int>, int32_t> latest_;
  std::unordered_map<std::string_view, int> counts_;
  NodeId previous_ = noId;
  // Of the node at hand.
  std::vector<NodeId> producers_;
  std::vector<SourceLine> frames_;
};

}  // namespace

int32_t CallTree::common(int32_t a, int32_t b) const {
  while (a != b) {
    int32_t& later = a > b ? a : b;
    later = calls[later].parent;
  }
  return a;
}

CallTree findCalls(const Graph& graph, std::span<const Origin* const> origins, const Origin* caller) {
  return CallFinder(graph, origins, caller).find();
}

CallTree findCalls(const Model& model, const Scope& scope) {
  const Graph& graph = model.graphs[scope.graph()];
  std::vector<const Origin*> origins;
  origins.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) origins.push_back(node.origin.get());
  if (scope.calls.empty()) return findCalls(graph, origins);
  NodeRef caller{scope, scope.calls.back().node};
  caller.scope.calls.pop_back();
  return findCalls(graph, origins, moduleOriginOf(model, caller));
}

std::string callName(const ModuleCall& module) {
  return module.call == 0 ? module.path : module.path + "@" + std::to_string(module.call);
}

}  // namespace opscope
