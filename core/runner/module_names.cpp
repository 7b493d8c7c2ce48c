#include "runner/module_names.h"

#include <algorithm>
#include <set>

#include "model/describe.h"
#include "model/modules.h"

namespace opscope {
namespace {

std::string numberedName(const CalledModule& call) {
  return fmt::format("{}@{}", call.module.path, call.module.call);
}

// `prefix` is what the call goes by.
std::vector<NamedTensor> namedResults(const Model& model, const CalledModule& call,
                                      const std::string& prefix) {
  if (call.results.empty()) {
    unsupported("the file may not hold the result of module {}: {}. Its last node is {}", inQuotes(prefix),
                call.doubt, inQuotes(qualifiedName(model, NodeRef{call.scope, call.nodes.back()})));
  }
  std::vector<NamedTensor> results;
  results.reserve(call.results.size());
  for (const TensorRef& result : call.results) {
    results.push_back(
        {call.results.size() == 1 ? prefix : fmt::format("{}:{}", prefix, qualifiedName(model, result)),
         result});
  }
  return results;
}

// The modules below a path that is not itself called, such as a list of layers.
std::vector<const CalledModule*> callsBelow(const std::vector<CalledModule>& calls, const std::string& path) {
  std::vector<const CalledModule*> below;
  const std::string prefix = path + ".";
  for (const CalledModule& call : calls) {
    if (call.module.path.starts_with(prefix)) below.push_back(&call);
  }
  return below;
}

void refuseIfFolded(const Model& model, GraphId root, const std::string& name) {
  if (const std::optional<NodeRef> node = nodeFoldedFrom(model, root, name)) {
    unsupported(
        "the file does not hold the result of module {}: the exporter folded it and module {} into node {}",
        inQuotes(name), inQuotes(modulePathOf(model, *node).value_or("")),
        inQuotes(qualifiedName(model, *node)));
  }
}

}  // namespace

std::vector<NamedTensor> resolveModule(const Model& model, GraphId root, const std::string& name) {
  const std::vector<CalledModule> calls = moduleCallsOf(model, root);
  const std::vector<const CalledModule*> named = callsNamed(calls, name);
  std::vector<NamedTensor> found;
  for (const CalledModule* call : named) {
    // A lone call with a later number has lost the others, and must not pass for the first.
    const bool isOnly = named.size() == 1 && (call->module.call == 0 || name != call->module.path);
    for (NamedTensor& result : namedResults(model, *call, isOnly ? name : numberedName(*call)))
      found.push_back(std::move(result));
  }
  if (!found.empty()) return found;
  if (const size_t colon = name.find(':'); colon != std::string::npos) {
    for (const CalledModule* call : callsNamed(calls, name.substr(0, colon))) {
      for (const TensorRef& result : call->results) {
        if (qualifiedName(model, result) == name.substr(colon + 1)) return {{name, result}};
      }
    }
  }
  refuseIfFolded(model, root, name);
  if (const std::vector<const CalledModule*> below = callsBelow(calls, name); !below.empty()) {
    wrongUsage("{} is never called, so it has no result; name a module in it, such as {}", inQuotes(name),
               inQuotes(below.front()->module.path));
  }
  return {};
}

std::vector<NodeRef> nodesOfModule(const Model& model, GraphId root, const std::string& name) {
  const std::vector<CalledModule> calls = moduleCallsOf(model, root);
  std::vector<const CalledModule*> named = callsNamed(calls, name);
  if (named.size() > 1) {
    wrongUsage("module {} is called {} times; name one call, such as {}", inQuotes(name), named.size(),
               inQuotes(numberedName(*named.front())));
  }
  if (named.empty()) refuseIfFolded(model, root, name);
  if (named.empty()) named = callsBelow(calls, name);
  std::set<NodeRef> nodes;
  for (const CalledModule* call : named) {
    for (const NodeId node : call->nodes) nodes.insert({call->scope, node});
  }
  if (!nodes.empty()) return {nodes.begin(), nodes.end()};
  if (calls.empty()) wrongUsage("the file does not say which modules its nodes came from");
  std::vector<std::string> nearest = nearestNames(name, modulePathsIn(model.graphs[root]));
  std::ranges::transform(nearest, nearest.begin(), inQuotes);
  wrongUsage("there is no module {}{}", inQuotes(name),
             nearest.empty() ? "" : "; the nearest are " + joined(nearest, ", "));
}

std::string remarkOnHiddenModule(const Model& model, GraphId root, const std::string& name,
                                 const TensorRef& tensor) {
  const auto isInModule = [&](const Node& node) {
    return node.origin && (node.origin->foldedModule == name ||
                           std::ranges::count(node.origin->modules, name, &ModuleCall::path) > 0);
  };
  if (std::ranges::none_of(model.graphs[root].nodes, isInModule)) return "";
  const std::vector<CalledModule> calls = moduleCallsOf(model, root);
  const std::vector<const CalledModule*> named = callsNamed(calls, name);
  if (named.size() == 1 && named[0]->results == std::vector{tensor}) return "";
  return fmt::format("{} is taken for the tensor of that name, not for the module{}", inQuotes(name),
                     named.empty() ? "" : ", which is " + inQuotes(numberedName(*named[0])));
}

std::vector<std::string> modulePathsIn(const Graph& graph) {
  std::set<std::string_view> paths;
  for (const Node& node : graph.nodes) {
    if (!node.origin) continue;
    for (const ModuleCall& module : node.origin->modules) paths.insert(module.path);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace opscope
