#include "formats/onnx/origins.h"

#include <algorithm>

#include "base/limits.h"
#include "model/origin.h"

namespace opscope::onnx {
namespace {

constexpr std::string_view scopesKey = "pkg.torch.onnx.name_scopes";
constexpr std::string_view classesKey = "pkg.torch.onnx.class_hierarchy";
constexpr std::string_view tracebackKey = "pkg.torch.onnx.stack_trace";
constexpr std::string_view tracedNodeKey = "pkg.torch.onnx.fx_node";
constexpr std::string_view bothListsKey = "namespace";
constexpr std::string_view rewriteKey = "pkg.onnxscript.rewriter.rule_name";
constexpr std::string_view placeholderPath = "_empty_nn_module_stack_from_metadata_hook";

// A list of strings as Python prints it. Empty if the text is something else.
std::vector<std::string> pythonStrings(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  std::vector<std::string> strings;
  for (size_t at = 1; at + 1 < text.size(); at = text.find_first_not_of(", ", at + 1)) {
    const char quote = text[at];
    if ((quote != '\'' && quote != '"') || std::ssize(strings) > limits::nestingDepth) return {};
    std::string& string = strings.emplace_back();
    for (size_t start = ++at;; start = ++at, ++at) {
      while (at < text.size() && text[at] != quote && text[at] != '\\') ++at;
      if (at >= text.size()) return {};
      string += text.substr(start, at - start);
      if (text[at] == quote) break;
    }
  }
  return strings;
}

// What went into a folded batch norm is known: `foldedModule`.
bool rulesFuseEarlierOps(std::string_view rules) {
  for (size_t start = 0; start < rules.size(); start = std::min(rules.find(", ", start), rules.size()) + 2) {
    const std::string_view rule = rules.substr(start);
    if (!rule.starts_with("FuseBatchNorm") && !rule.starts_with("RemoveOptionalBias")) return true;
  }
  return false;
}

std::shared_ptr<const Origin> originFrom(const MetadataReader::Entries& entries, const Graph& graph,
                                         const Node& node) {
  const auto entry = [&](std::string_view key) {
    const auto found = std::ranges::find(entries, key, [](const auto& pair) { return pair.first; });
    return found == entries.end() ? std::string_view() : found->second;
  };
  std::vector<std::string> paths = pythonStrings(entry(scopesKey));
  if (paths.empty() || paths.front() == placeholderPath) return nullptr;
  std::vector<std::string> classes = pythonStrings(entry(classesKey));
  if (classes.size() != paths.size()) classes.assign(paths.size(), "");
  auto origin = std::make_shared<Origin>(Origin{.traceback = std::string(entry(tracebackKey)),
                                                .basis = Origin::Basis::Converted,
                                                .fusesEarlier = rulesFuseEarlierOps(entry(rewriteKey)),
                                                .tracedNode = std::string(entry(tracedNodeKey))});
  if (origin->tracedNode.empty()) origin->tracedNode = "%" + paths.back();
  origin->modules.reserve(paths.size() - 1);
  // The last level is the traced node itself.
  for (size_t level = 0; level + 1 < paths.size(); ++level) {
    if (!paths[level].empty())
      origin->modules.push_back({std::move(paths[level]), std::move(classes[level])});
  }
  const bool isFolded = entry(rewriteKey).find("FuseBatchNorm") != std::string_view::npos;
  if (isFolded && node.inputs.size() > 1 && node.inputs[1] != noId)
    origin->foldedModule = ownerOfWeight(graph.values[node.inputs[1]].name);
  return origin;
}

}  // namespace

void MetadataReader::read(const Entries& entries, const Graph& graph, Node& node) {
  if (entries != previousEntries_) {
    previousOrigin_ = originFrom(entries, graph, node);
    previousEntries_ = entries;
  }
  node.origin = previousOrigin_;
  for (const auto& [key, value] : entries) {
    const bool isInOrigin = key == scopesKey || key == classesKey || key == tracebackKey ||
                            key == tracedNodeKey || key == bothListsKey;
    if (!node.origin || !isInOrigin) node.metadata.emplace_back(key, value);
  }
}

std::string_view ownerOfWeight(std::string_view name) {
  return name.ends_with(".weight") || name.ends_with(".bias") ? name.substr(0, name.rfind('.')) : "";
}

}  // namespace opscope::onnx
