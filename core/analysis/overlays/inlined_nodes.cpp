#include <algorithm>
#include <map>

#include "analysis/overlays/readers.h"

// ONNX Runtime writes local functions out in place of their calls: the outer calls first, in the file's
// order. It calls a node "_inlfunc_FUNCTION_NODE", with a rising "_token_N" after FUNCTION from the second
// call on, and a nameless one "OP_N".
namespace opscope::diagram {
namespace {

// What the copies of one node have in common, and a number that puts them in order.
std::pair<std::string, int32_t> splitCopyName(std::string name) {
  const bool isNamed = name.starts_with("_inlfunc_");
  const std::string_view lead = isNamed ? "_token_" : "_";
  const size_t start = isNamed ? name.find(lead) : name.rfind(lead);
  if (start == std::string::npos) return {name, -1};
  const size_t end = std::min(name.find('_', start + lead.size()), name.size());
  const std::optional<int32_t> number =
      parseIndex(name.substr(start + lead.size(), end - start - lead.size()));
  return {number ? name.erase(start, end - start) : name, number.value_or(-1)};
}

std::map<std::string, std::vector<NodeRef>> copiesIn(const GroupTree& tree) {
  std::vector<Scope> scopes;
  for (const Instance& instance : tree.instances) {
    if (!instance.scope.calls.empty()) scopes.push_back(instance.scope);
  }
  std::sort(scopes.begin(), scopes.end(), [](const Scope& a, const Scope& b) {
    return a.calls.size() != b.calls.size() ? a.calls.size() < b.calls.size() : a < b;
  });
  std::map<std::string, std::vector<NodeRef>> copies;
  for (const Scope& scope : scopes) {
    const Node& call = nodeAt(*tree.model, callerOf(scope));
    const std::vector<Node>& nodes = tree.model->graphs[scope.graph()].nodes;
    for (NodeId id = 0; call.role == Role::Call && id < std::ssize(nodes); ++id)
      copies[nodes[id].name.empty() ? nodes[id].op : "_inlfunc_" + call.op + "_" + nodes[id].name].push_back(
          {scope, id});
  }
  return copies;
}

}  // namespace

std::map<std::string, NodeRef> matchInlinedNodes(const std::vector<std::string>& names,
                                                 const GroupTree& tree) {
  std::map<std::string, std::map<int32_t, std::string>> byKey;
  for (const std::string& name : names) {
    const auto [key, number] = splitCopyName(name);
    byKey[key][number] = name;
  }
  std::map<std::string, NodeRef> matches;
  for (const auto& [key, nodes] : copiesIn(tree)) {
    // Where the optimiser has removed some copies, nothing tells which.
    if (byKey[key].size() != nodes.size()) continue;
    auto node = nodes.begin();
    for (const auto& [number, name] : byKey[key]) matches[name] = *node++;
  }
  return matches;
}

}  // namespace opscope::diagram
