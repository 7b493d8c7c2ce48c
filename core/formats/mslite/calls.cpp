#include "formats/mslite/calls.h"

#include <set>

#include "base/error.h"
#include "base/limits.h"

namespace opscope::mslite {
namespace {

// Finds the subgraphs that closures stand for, without running.
class CallTracer {
 public:
  explicit CallTracer(const Model& model)
      : model_(model), producers_(model.graphs.size()), next_(model.graphs.size()) {
    for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
      const Graph& graph = model.graphs[id];
      producers_[id].resize(graph.values.size());
      for (const Node& node : graph.nodes) {
        for (const ValueId output : node.outputs) {
          if (output != noId) producers_[id][output] = &node;
        }
      }
      for (const Node& node : graph.nodes) {
        if (isTailCall(graph, node)) next_[id] = targets(id, node);
      }
    }
  }

  std::vector<GraphRef> chain(GraphId graph, const Node& call) {
    std::set<GraphId> seen;
    std::vector<GraphRef> reached;
    std::vector<GraphId> queue = targets(graph, call);
    for (size_t i = 0; i < queue.size(); ++i) {
      const GraphId id = queue[i];
      spend();
      if (!seen.insert(id).second) continue;
      reached.push_back({id, model_.graphs[id].name});
      queue.insert(queue.end(), next_[id].begin(), next_[id].end());
    }
    return reached;
  }

 private:
  std::vector<GraphId> targets(GraphId graph, const Node& call) {
    std::vector<GraphId> found;
    std::set<const Node*> seen;
    std::vector<ValueId> queue(call.inputs.begin(), call.inputs.begin() + (call.inputs.empty() ? 0 : 1));
    for (size_t i = 0; i < queue.size(); ++i) {
      const Node* node = queue[i] == noId ? nullptr : producers_[graph][queue[i]];
      spend();
      if (node == nullptr || !seen.insert(node).second) continue;
      if ((node->op == "Switch" || node->op == "SwitchLayer") && !node->inputs.empty()) {
        queue.insert(queue.end(), node->inputs.begin() + 1, node->inputs.end());
      }
      const auto* index = std::get_if<int64_t>(node->attribute("sub_graph_index"));
      if (index != nullptr && *index >= 0 && *index < std::ssize(model_.graphs)) {
        found.push_back(static_cast<GraphId>(*index));
      }
    }
    return found;
  }

  void spend() {
    if (++steps_ > limits::nodesPerModel) {
      overLimit("its calls lead to subgraphs in more than {} ways", limits::nodesPerModel);
    }
  }

  const Model& model_;
  std::vector<std::vector<const Node*>> producers_;  // By graph and value.
  std::vector<std::vector<GraphId>> next_;           // By graph: where its tail call may lead.
  int64_t steps_ = 0;
};

}  // namespace

bool isTailCall(const Graph& graph, const Node& node) {
  return node.op == "Call" && !node.outputs.empty() && node.outputs == graph.outputs;
}

void listCalledGraphs(Model& model) {
  CallTracer tracer(model);
  for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
    for (Node& node : model.graphs[id].nodes) {
      if (node.op == "Call" && (id == 0 || !isTailCall(model.graphs[id], node))) {
        node.attributes.emplace_back("subgraphs", tracer.chain(id, node));
      }
    }
  }
}

}  // namespace opscope::mslite
