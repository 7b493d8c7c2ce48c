#include <algorithm>
#include <map>

#include "formats/onnx/origins.h"
#include "model/origin.h"

namespace opscope::onnx {
namespace {

constexpr int64_t mostLevelsInName = 24;
constexpr std::string_view outputMark = "_output_";

// The scope of a name, with a slash before each level: "/layer1/layer1.0". Nothing if it is no such name.
std::optional<std::string_view> scopeInName(std::string_view name) {
  if (!name.starts_with('/') || name.find("//") != std::string_view::npos ||
      std::ranges::count(name, '/') > mostLevelsInName)
    return std::nullopt;
  return name.substr(0, name.rfind('/'));
}

std::string_view outerScope(std::string_view scope) { return scope.substr(0, scope.rfind('/')); }
std::string_view lastLevel(std::string_view scope) { return scope.substr(scope.rfind('/') + 1); }

// The node that the exporter named a tensor after, or empty.
std::string_view namesake(std::string_view tensor) {
  const size_t mark = tensor.rfind(outputMark);
  const bool isNumbered =
      mark != std::string_view::npos &&
      tensor.find_first_not_of("0123456789", mark + outputMark.size()) == std::string_view::npos;
  return isNumbered ? tensor.substr(0, mark) : "";
}

// A level is the end of a module's path, from its last word on: "layer.0" for encoder.layer.0. So a level
// repeats the name of a Sequential around it, and leaves out any container that was not called. The names of
// weights hold whole paths, and settle both.
class ModulePaths {
 public:
  void learn(std::string_view scope, std::string_view owner) {
    if (scope.empty() || owner.empty() || endOfLevel(owner, lastLevel(scope)) != owner.size()) return;
    std::vector<std::pair<std::string_view, std::string_view>> found = {{scope, owner}};
    for (scope = outerScope(scope); !scope.empty(); scope = outerScope(scope)) {
      const size_t dot = owner.rfind('.');
      const size_t end =
          dot == std::string_view::npos ? 0 : endOfLevel(owner.substr(0, dot), lastLevel(scope));
      if (end == 0) return;  // The weight is another module's.
      found.emplace_back(scope, owner = owner.substr(0, end));
    }
    for (const auto& [known, path] : found) paths_.try_emplace(known, path);
  }

  const std::string& pathOf(std::string_view scope) {
    if (const auto known = paths_.find(scope); known != paths_.end()) return known->second;
    const std::string_view outer = outerScope(scope);
    std::string level(lastLevel(scope));
    if (outer.empty()) return paths_[scope] = level;
    const size_t repeated = lastLevel(outer).size();
    const bool isElement =
        level.starts_with(lastLevel(outer)) && level.size() > repeated && level[repeated] == '.';
    return paths_[scope] = pathOf(outer) + (isElement ? level.substr(repeated) : "." + level);
  }

 private:
  // Where the level's last occurrence in the path ends, or 0.
  static size_t endOfLevel(std::string_view path, std::string_view level) {
    const size_t at = ("." + std::string(path) + ".").rfind("." + std::string(level) + ".");
    return at == std::string::npos ? 0 : at + level.size();
  }

  std::map<std::string_view, std::string> paths_;  // By scope.
};

struct NamedPlace {
  std::string_view scope;
  bool fusesEarlier = false;
  bool fusesLater = false;

  auto operator<=>(const NamedPlace&) const = default;
};

std::optional<NamedPlace> placeByName(const Graph& graph, const Node& node,
                                      const std::vector<bool>& isOutput) {
  if (node.outputs.empty() || node.outputs[0] == noId) return std::nullopt;
  const std::string_view original = namesake(graph.values[node.outputs[0]].name);
  // Tools name the casts and quantizers that they add after a tensor.
  const std::string_view own = lastLevel(node.name);
  const bool isAdded =
      own.find(outputMark) != std::string_view::npos || own.find("_input_") != std::string_view::npos;
  const std::optional<std::string_view> scope = isAdded ? std::nullopt : scopeInName(node.name);
  if (!scope) {
    // A fused node takes over the output of the last node that it replaces.
    const std::optional<std::string_view> ofOutput = isAdded ? std::nullopt : scopeInName(original);
    return ofOutput ? std::optional(NamedPlace{*ofOutput, true}) : std::nullopt;
  }
  const bool keepsOutput = original.empty() ? isOutput[node.outputs[0]] : node.name.starts_with(original);
  // The exporter folds a batch norm into the convolution before it, whose weight then loses its name.
  const bool holdsBatchNorm = node.inputs.size() > 1 && node.inputs[1] != noId &&
                              graph.values[node.inputs[1]].name.starts_with("onnx::Conv");
  return NamedPlace{*scope, node.op == "Transpose", !keepsOutput || holdsBatchNorm};
}

}  // namespace

void readOriginsFromNames(Graph& graph) {
  const auto isNamedByTorch = [&](const Node& node) {
    return node.name.starts_with('/') && !node.outputs.empty() && node.outputs[0] != noId &&
           graph.values[node.outputs[0]].name.starts_with(node.name + std::string(outputMark));
  };
  if (std::ranges::any_of(graph.nodes, hasOwnOrigin) || std::ranges::none_of(graph.nodes, isNamedByTorch))
    return;
  std::vector<bool> isOutput(graph.values.size());
  for (const ValueId output : graph.outputs) isOutput[output] = true;
  ModulePaths paths;
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != noId && graph.values[input].weight)
        paths.learn(scopeInName(node.name).value_or(""), ownerOfWeight(graph.values[input].name));
    }
  }
  std::map<NamedPlace, std::shared_ptr<const Origin>> origins;
  for (Node& node : graph.nodes) {
    const std::optional<NamedPlace> place = placeByName(graph, node, isOutput);
    if (!place) continue;
    std::shared_ptr<const Origin>& origin = origins[*place];
    if (!origin) {
      Origin made{.basis = Origin::Basis::Named,
                  .fusesEarlier = place->fusesEarlier,
                  .fusesLater = place->fusesLater};
      for (std::string_view scope = place->scope; !scope.empty(); scope = outerScope(scope))
        made.modules.insert(made.modules.begin(), {paths.pathOf(scope)});
      origin = std::make_shared<Origin>(std::move(made));
    }
    node.origin = origin;
  }
}

}  // namespace opscope::onnx
