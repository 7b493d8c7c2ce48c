#include <unordered_map>

#include "analysis/overlays/readers.h"
#include "base/error.h"
#include "base/text.h"

// Finds the nodes that an overlay file's records are about.
namespace opscope::diagram {
namespace {

constexpr size_t unmatchedShown = 3;

// The nodes of a tree by every name that another tool may know them by. The first to claim a name keeps it.
class NameIndex {
 public:
  explicit NameIndex(const GroupTree& tree) : tree_(tree), firstInstances_(tree.model->graphs.size(), noId) {
    const Model& model = *tree.model;
    for (const bool qualified : {true, false}) {
      for (ScopeId scope = qualified ? 0 : 1; scope < std::ssize(tree.instances); ++scope) {
        addScope(scope, qualified ? scopePrefix(model, tree.instances[scope].scope) : "");
      }
    }
    for (auto scope = static_cast<ScopeId>(tree.instances.size()); scope-- > 0;)
      firstInstances_[tree.instances[scope].scope.graph()] = scope;
    graphs_[""] = tree.instances[0].scope.root;
    for (const Signature& signature : model.signatures) graphs_.try_emplace(signature.name, signature.graph);
    for (GraphId id = 0; id < std::ssize(model.graphs); ++id) graphs_.try_emplace(model.graphs[id].name, id);
    graphs_.try_emplace("main", 0);
  }

  std::optional<NodeRef> find(const OverlayFile::Record& record) const {
    const bool placed = record.tflite && tree_.model->formatId == "tflite";
    if (placed && record.tflite->subgraph != noId)
      return at(firstInstance(record.tflite->subgraph), *record.tflite);
    const auto graph = graphs_.find(record.graph);
    const ScopeId scope = graph != graphs_.end() ? firstInstance(graph->second) : noId;
    if (graph != graphs_.end() && scope == noId) return std::nullopt;
    const std::string prefix = scope != noId ? scopePrefix(*tree_.model, tree_.instances[scope].scope) : "";
    for (const std::string& name : record.names) {
      for (const std::string& key : {prefix + name, name}) {
        const auto found = nodes_.find(key);
        if (found != nodes_.end() && !(placed && found->second.isTensorIndex))
          return NodeRef{tree_.instances[found->second.scope].scope, found->second.node};
      }
    }
    return placed ? at(scope, *record.tflite) : std::nullopt;
  }

 private:
  struct Claim {
    ScopeId scope;
    NodeId node;
    bool isTensorIndex;  // The name is only what opscope calls a nameless tensor.
  };

  ScopeId firstInstance(GraphId graph) const {
    return graph < std::ssize(firstInstances_) ? firstInstances_[graph] : noId;
  }

  std::optional<NodeRef> at(ScopeId scope, const OverlayFile::Operator& place) const {
    if (scope == noId || place.index == noId || place.index >= std::ssize(tree_.graphOf(scope).nodes))
      return std::nullopt;
    const Graph& graph = tree_.graphOf(scope);
    const Node& node = graph.nodes[place.index];
    const bool outputsTell = !place.outputs.empty() && !node.outputs.empty() && node.outputs[0] != noId;
    if ((!place.op.empty() && place.op != node.op) ||
        (outputsTell && !place.outputs.starts_with(graph.values[node.outputs[0]].name))) {
      return std::nullopt;
    }
    return NodeRef{tree_.instances[scope].scope, place.index};
  }

  void addScope(ScopeId scope, const std::string& prefix) {
    const Graph& graph = tree_.graphOf(scope);
    const auto add = [&](const std::string& name, NodeId node, bool isTensorIndex = false) {
      if (!name.empty()) nodes_.try_emplace(prefix + name, Claim{scope, node, isTensorIndex});
    };
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) add(graph.nodes[node].name, node);
    for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
      // A weight that no node gives stands for its user.
      const ItemId item = tree_.instances[scope].itemOfValue[value];
      const NodeId user = item != noId && tree_.nodeOf(item) != nullptr ? tree_.items[item].id : noId;
      const NodeId node = graph.values[value].producer != noId ? graph.values[value].producer : user;
      if (node != noId) add(graph.valueName(value), node, graph.values[value].name.empty());
    }
    // ONNX Runtime calls a nameless node by its op and its position among those that are not constants.
    // The nodes of functions are numbered in the graph that they are written into.
    const Scope& place = tree_.instances[scope].scope;
    if (!place.calls.empty() && nodeAt(*tree_.model, callerOf(place)).role == Role::Call) return;
    int32_t position = 0;
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
      const Node& info = graph.nodes[node];
      if (info.op == "Constant") continue;
      if (info.name.empty()) add(info.op + "_" + std::to_string(position), node);
      ++position;
    }
  }

  const GroupTree& tree_;
  std::unordered_map<std::string, Claim> nodes_;
  std::unordered_map<std::string, GraphId> graphs_;
  std::vector<ScopeId> firstInstances_;  // By graph; noId for one that is not in the tree.
};

void dropEnclosingCalls(std::vector<Overlay::Entry>& entries) {
  std::set<NodeRef> enclosing;
  for (const Overlay::Entry& entry : entries) {
    Scope outer = {entry.node.scope.root, {}};
    for (const Call& call : entry.node.scope.calls) {
      enclosing.insert({outer, call.node});
      outer.calls.push_back(call);
    }
  }
  std::erase_if(entries, [&](const Overlay::Entry& entry) { return enclosing.contains(entry.node); });
}

}  // namespace

Overlay matchOverlay(const OverlayFile& file, const GroupTree& tree) {
  const NameIndex index(tree);
  Overlay overlay = file.overlay;
  std::vector<std::string> unknown;
  for (const OverlayFile::Record& record : file.records) {
    if (file.callsIncludeBodies && !index.find(record)) unknown.push_back(record.names.front());
  }
  const std::map<std::string, NodeRef> inlined = matchInlinedNodes(unknown, tree);
  for (const OverlayFile::Record& record : file.records) {
    const auto copy = inlined.find(record.names.front());
    if (std::optional<NodeRef> node = copy != inlined.end() ? copy->second : index.find(record)) {
      overlay.entries.emplace_back(record.entry).node = std::move(*node);
    } else {
      overlay.unmatched.push_back(record.names.front());
    }
  }
  if (overlay.entries.empty()) malformed("{}; it may be for another model", describeUnmatched(overlay));
  if (file.callsIncludeBodies) dropEnclosingCalls(overlay.entries);
  return overlay;
}

std::string describeUnmatched(const Overlay& overlay) {
  const size_t count = overlay.unmatched.size();
  if (count == 0) return "";
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(count, unmatchedShown); ++i)
    names.push_back(inQuotes(overlay.unmatched[i]));
  return fmt::format("{} of the overlay's names match{} nothing: {}{}", count, count == 1 ? "es" : "",
                     joined(names, ", "), count > unmatchedShown ? ", …" : "");
}

}  // namespace opscope::diagram
