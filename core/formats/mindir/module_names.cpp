#include "formats/mindir/module_names.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "model/origin.h"

// MindSpore compiles the code of a class once, so a node may have the name of an earlier cell of its class.
namespace opscope::mindir {
namespace {

using Modules = std::vector<ModuleCall>;

Modules modulesIn(std::string_view name) {
  Modules modules;
  for (size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/')) {
    const size_t dash = name.rfind('-', end);
    if (dash == std::string_view::npos || modules.size() == limits::nestingDepth) break;
    const std::string outer = modules.empty() ? "" : modules.back().path + ".";
    modules.push_back(
        {outer + std::string(name.substr(0, dash)), std::string(name.substr(dash + 1, end - dash - 1))});
    name.remove_prefix(end + 1);
  }
  return modules;
}

// "layer1.0" for a node that reads "layer1.0.weight", if that has so many parts. Else empty.
std::string ownerOfWeights(const Graph& graph, const Node& node, size_t depth) {
  for (const ValueId input : node.inputs) {
    if (input == noId || !graph.values[input].weight) continue;
    const std::string& name = graph.values[input].name;
    if (depth > 0 && std::ranges::count(name, '.') == static_cast<int64_t>(depth))
      return name.substr(0, name.rfind('.'));
  }
  return "";
}

void moveTo(Modules& modules, const std::string& path) {
  size_t end = 0;
  for (ModuleCall& module : modules) {
    end = path.find('.', end + 1);
    module.path = path.substr(0, end);
  }
}

}  // namespace

void nameModules(Graph& graph) {
  constexpr std::string_view root = "Default/";
  std::set<std::string> seen;
  std::map<std::pair<size_t, std::string>, std::string> latest;  // By depth and class.
  for (Node& node : graph.nodes) {
    if (!node.name.starts_with(root)) continue;
    Modules modules = modulesIn(std::string_view(node.name).substr(root.size()));
    const std::string owner = ownerOfWeights(graph, node, modules.size());
    if (!owner.empty() && seen.contains(modules.back().path)) moveTo(modules, owner);
    bool isInDoubt = false;
    for (size_t i = 0; owner.empty() && i < modules.size(); ++i)
      isInDoubt = isInDoubt ||
                  (seen.contains(modules[i].path) && latest[{i, modules[i].className}] != modules[i].path);
    if (isInDoubt) continue;  // It goes with its neighbours.
    for (size_t i = 0; i < modules.size(); ++i) {
      seen.insert(modules[i].path);
      latest[{i, modules[i].className}] = modules[i].path;
    }
    node.origin =
        std::make_shared<Origin>(Origin{.modules = std::move(modules), .basis = Origin::Basis::Named});
  }
}

}  // namespace opscope::mindir
