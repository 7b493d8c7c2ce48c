#include "model/modules.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "model/describe.h"
#include "model/module_borders.h"

namespace opscope {
namespace {

// What crosses the border of one call.
struct Leaving {
  std::vector<ValueId> ends;  // Its own nodes do not read these.
  std::vector<ValueId> others;
  std::vector<ValueId> caches;
  std::string doubt;
};

std::string doubtAbout(const Model& model, const Scope& scope, const Border& border) {
  if (border.mayBeContinued) return "the file does not show where one of its calls ends and the next begins";
  return fmt::format("its last op may have been fused into {}, or dropped",
                     describeNode(model.graphs[scope.graph()], border.suspect));
}

std::vector<Leaving> leavingEachCall(const Model& model, const Scope& scope, const CallTree& tree) {
  const Graph& graph = model.graphs[scope.graph()];
  std::vector<Leaving> leaving(tree.calls.size());
  for (const Border& border : bordersOf(graph, tree)) {
    for (int32_t call = tree.callOfNode[graph.values[border.value].producer]; call > 0;
         call = tree.calls[call].parent) {
      const int32_t depth = tree.calls[call].depth;
      const bool isEnd = depth > border.deepestReader;
      Leaving& own = leaving[call];
      if (depth > border.sureDepth) {
        const bool isCache = border.isAppendedTo && !isEnd;
        (isCache ? own.caches : isEnd ? own.ends : own.others).push_back(border.value);
      } else if (depth > border.unsureDepth && isEnd) {
        // One that the module reads too is what an optimiser shares between modules that compute it alike.
        own.doubt = doubtAbout(model, scope, border);
      }
    }
  }
  return leaving;
}

void addCalls(const Model& model, const Scope& scope, bool isShared, std::vector<CalledModule>& calls) {
  const CallTree tree = findCalls(model, scope);
  if (tree.calls.size() == 1) return;
  const size_t first = calls.size();
  std::vector<Leaving> leaving = leavingEachCall(model, scope, tree);
  for (size_t id = 1; id < tree.calls.size(); ++id) {
    Leaving& own = leaving[id];
    CalledModule& call = calls.emplace_back(CalledModule{.module = tree.calls[id].module, .scope = scope});
    own.ends.insert(own.ends.end(), own.others.begin(), own.others.end());
    const std::vector<ValueId>& results = own.ends.empty() ? own.caches : own.ends;
    call.doubt = isShared             ? "it is in a function that is called from several places"
                 : !own.doubt.empty() ? own.doubt
                 : results.empty()    ? "nothing outside it is known to read what it computes"
                                      : "";
    for (size_t i = 0; i < results.size() && call.doubt.empty(); ++i)
      call.results.push_back({scope, results[i]});
  }
  for (const NodeId node : tree.order) {
    for (int32_t call = tree.callOfNode[node]; call > 0; call = tree.calls[call].parent)
      calls[first + call - 1].nodes.push_back(node);
  }
}

// Each body counts its calls from 0.
void numberAcrossGraphs(std::vector<CalledModule>& calls) {
  std::map<std::string_view, std::pair<GraphId, int>> latest;
  for (CalledModule& call : calls) {
    const auto [entry, isNew] = latest.try_emplace(call.module.path, call.scope.graph(), call.module.call);
    auto& [graph, highest] = entry->second;
    if (graph != call.scope.graph()) call.module.call = highest + 1;
    highest = std::max(highest, call.module.call);
  }
}

}  // namespace

std::vector<CalledModule> moduleCallsOf(const Model& model, GraphId root) {
  std::vector<CalledModule> calls;
  if (!hasOrigins(model)) return calls;
  std::vector<Scope> scopes = {{.root = root}};
  std::vector<int> uses(model.graphs.size());
  uses[root] = 1;
  for (size_t next = 0; next < scopes.size(); ++next) {
    const std::vector<Node>& nodes = model.graphs[scopes[next].graph()].nodes;
    for (NodeId node = 0; node < std::ssize(nodes); ++node) {
      for (const GraphId called : nodes[node].calledGraphs()) {
        if (++uses[called] == 1 && std::ssize(scopes[next].calls) < limits::nestingDepth)
          scopes.push_back(scopes[next].inside({node, called}));
      }
    }
  }
  for (const Scope& scope : scopes) {
    const auto isShared = [&](const Call& call) { return uses[call.graph] > 1; };
    addCalls(model, scope, std::ranges::any_of(scope.calls, isShared), calls);
  }
  numberAcrossGraphs(calls);
  return calls;
}

std::vector<const CalledModule*> callsNamed(const std::vector<CalledModule>& calls, std::string_view name) {
  std::vector<const CalledModule*> named;
  for (const CalledModule& call : calls) {
    const std::string& path = call.module.path;
    if (name.starts_with(path) && (name == path || name == fmt::format("{}@{}", path, call.module.call)))
      named.push_back(&call);
  }
  return named;
}

std::optional<NodeRef> nodeFoldedFrom(const Model& model, GraphId root, std::string_view path) {
  const std::vector<Node>& nodes = model.graphs[root].nodes;
  for (NodeId node = 0; node < std::ssize(nodes) && !path.empty(); ++node) {
    if (nodes[node].origin && nodes[node].origin->foldedModule == path) return NodeRef{{.root = root}, node};
  }
  return std::nullopt;
}

}  // namespace opscope
