#include "runner/model_summary.h"

#include <filesystem>
#include <set>

#include "base/data_files.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/lowering/rule_table.h"
#include "model/catalog.h"
#include "model/parameters.h"
#include "tensor/packed.h"

namespace opscope {
namespace {

void countParameters(const Model& model, ModelSummary& summary) {
  std::set<std::string> variables;
  std::set<const void*> weights;
  for (const Graph& graph : model.graphs) {
    for (const ValueInfo& value : graph.values) {
      if (!value.weight && !value.isVariable()) continue;
      const TensorType type = value.weight ? value.weight->type() : value.declared;
      if (!isParameter(value, type)) continue;
      const bool first = value.isVariable() ? variables.insert(value.variableKey).second
                                            : weights.insert(value.weight->identity()).second;
      if (!first) continue;
      double count = 1;
      for (const Dim dim : *type.shape) count *= static_cast<double>(dim.value());
      summary.parameters += count * value.parametersPerElement;
      summary.parameterBytes +=
          value.weight ? value.weight->storedBytes()
                       : count * static_cast<double>(elementSize(type.dtype)) / elementsPerByte(type.dtype);
    }
  }
}

class InferenceSummer {
 public:
  InferenceSummer(const Model& model, ModelSummary& summary) : model_(model), summary_(summary) {}

  void add(const Inference& inference, const Scope& scope) {
    const Graph& graph = model_.graphs[inference.graph];
    const auto isAside = [&](NodeId node) {
      return graph.nodes[node].role == Role::Plumbing || graph.nodes[node].role == Role::Initializer;
    };
    for (NodeId node = 0; node < std::ssize(inference.flops); ++node) {
      if (!isAside(node)) summary_.flops += inference.flops[node];
    }
    for (const auto& [node, reason] : inference.refusals) {
      if (graph.nodes[node].role == Role::Plumbing) continue;
      const std::string& op = graph.nodes[node].op;
      const auto [entry, added] = positions_.try_emplace({op, reason}, summary_.refusals.size());
      if (added) summary_.refusals.push_back({op, reason, {}});
      summary_.refusals[entry->second].nodes.push_back({scope, node});
    }
    for (const auto& [call, inner] : inference.calls) {
      if (!isAside(call.node)) add(inner, scope.inside(call));
    }
  }

 private:
  const Model& model_;
  ModelSummary& summary_;
  std::map<std::pair<std::string, std::string>, size_t> positions_;
};

}  // namespace

ModelSummary summarizeModel(const Model& model, const Inference& inference) {
  ModelSummary summary{.nodes = std::ssize(model.graphs[0].nodes)};
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes) ++summary.opCounts[node.op];
  }
  countParameters(model, summary);
  std::error_code gone;  // Not model.file, which for a text graph holds its binary form.
  const uintmax_t bytes = std::filesystem::file_size(model.path, gone);
  summary.fileBytes =
      static_cast<double>((gone ? 0 : bytes) + (model.dataFiles ? model.dataFiles->bytes() : 0));
  if (inference.graph != noId) InferenceSummer(model, summary).add(inference, {.root = inference.graph});
  return summary;
}

std::string describeFileSize(const Model& model, const ModelSummary& summary) {
  const size_t count = model.dataFiles ? model.dataFiles->count() : 0;
  return formatBytes(summary.fileBytes) +
         (count == 0 ? "" : fmt::format(" with {} data file{}", count, count == 1 ? "" : "s"));
}

std::string opRefusal(const std::string& formatId, const std::string& domain, const std::string& op) {
  const RuleTable& rules = formatById(formatId).rules();
  if (rules.find(domain, op) != nullptr) return "";
  if (std::string reason = rules.refusal(domain, op); !reason.empty()) return reason;
  const bool known = Catalog::shipped(formatId)->find(op, domain) != nullptr;
  const std::string refusal = known ? "opscope cannot run this op" : "opscope does not know this op";
  return domain.empty() ? refusal : refusal + " of the domain " + inQuotes(domain);
}

}  // namespace opscope
