#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analysis/diff/wording.h"
#include "analysis/weights/weight_comparison.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/diff_report.h"
#include "cli/findings.h"
#include "cli/weights.h"
#include "model/tensor_tree.h"
#include "tensor/block_codec.h"

namespace opscope::cli {
namespace {

Json weightsAsJson(const WeightComparison& weights, const Model& a, const Model& b) {
  const Comparison& comparison = weights.comparison;
  Json json = comparisonAsJson(comparison, a, b);
  json["uncompared"] = weights.uncompared;
  for (size_t i = 0; i < comparison.pairs.size(); ++i) {
    const WeightChange& change = weights.changes[i];
    Json& pair = json["pairs"][i];
    pair["change"] =
        std::array{"equal", "retyped", "rounded", "changed", "reshaped"}.at(static_cast<size_t>(change.kind));
    pair["type_a"] = describeType(*valueAt(a, comparison.pairs[i].a).weight);
    pair["type_b"] = describeType(*valueAt(b, comparison.pairs[i].b).weight);
    pair["error"] = comparison.pairs[i].total.relative();
    if (change.kind == WeightChange::Kind::Rounded)
      pair["rounded_to"] =
          change.quantizedTo != nullptr ? change.quantizedTo->name : dtypeName(change.roundedTo);
  }
  if (const std::optional<Divergence>& first = comparison.firstDivergence) {
    Json& names = json["first_divergence"];
    if (first->pair) {
      names["a"] = qualifiedName(a, comparison.pairs[*first->pair].a);
      names["b"] = qualifiedName(b, comparison.pairs[*first->pair].b);
    } else if (!comparison.unpairedA.empty()) {
      names["a"] = qualifiedName(a, comparison.unpairedA[0]);
    } else {
      names["b"] = qualifiedName(b, comparison.unpairedB[0]);
    }
  }
  return json;
}

Json weightRankingAsJson(const WeightComparison& weights, const Model& a, const Model& b) {
  Json list = Json::array();
  for (size_t i = 0; i < weights.changes.size(); ++i) {
    const TensorPair& pair = weights.comparison.pairs[i];
    if (weights.changes[i].kind <= WeightChange::Kind::Retyped) continue;
    list.push_back({{"a", qualifiedName(a, pair.a)},
                    {"b", qualifiedName(b, pair.b)},
                    {"error", pair.total.relative()},
                    {"change", weights.changes[i].text}});
  }
  return list;
}

void printRanking(const WeightComparison& weights, const Model& a, bool all, bool ranks) {
  const Comparison& comparison = weights.comparison;
  const bool isQuantized = !weights.changes.empty() && weights.changes[0].quantizedTo != nullptr;
  const size_t most = all ? SIZE_MAX : comparison.firstDivergence || isQuantized || ranks ? 10 : 3;
  std::vector<std::vector<std::string>> rows = {
      {"", "tensor", "error", "max error", "cosine", "values changed", ""}};
  for (size_t i = 0; i < std::min(most, comparison.pairs.size()); ++i) {
    const TensorPair& pair = comparison.pairs[i];
    const Difference& figures = pair.total;
    if (!all && weights.changes[i].kind == WeightChange::Kind::Equal) break;
    const auto figure = [&](const std::string& text) { return std::isfinite(figures.error) ? text : "-"; };
    rows.push_back({pair.totalIsWithin ? "" : "!", qualifiedName(a, pair.a),
                    std::isfinite(figures.relative()) ? percent(figures.relative()) : "-",
                    figure(fmt::format("{:.3g}", figures.largest)),
                    figure(fmt::format("{:.6f}", figures.cosine)), figure(percent(figures.changed)),
                    weights.changes[i].text});
  }
  if (rows.size() == 1) return;
  printLine(all ? "\nAll pairs" : "\nLargest differences");
  printTable(rows);
}

void printOneSided(std::string_view side, const Model& model, const std::vector<TensorRef>& tensors,
                   bool all) {
  if (tensors.empty()) return;
  const size_t listed = all ? tensors.size() : std::min<size_t>(tensors.size(), 10);
  std::vector<std::vector<std::string>> rows(listed);
  for (size_t i = 0; i < listed; ++i)
    rows[i] = {qualifiedName(model, tensors[i]), describeType(*valueAt(model, tensors[i]).weight)};
  printLine(fmt::format("\nOnly in {}", side));
  printTable(rows, 2);
  if (listed < tensors.size())
    printLine(fmt::format("  and {} more; --all lists them", tensors.size() - listed));
}

}  // namespace

int reportWeightComparison(const Arguments& arguments, const Model& a, const Model& b, const Policy& policy) {
  const ThreadCount threads(static_cast<int>(arguments.integer("--threads", 0, 1, 1024)));
  const WeightComparison weights =
      compareWeights(a, b, tensorChoiceFrom(arguments), policy, terminalProgress());
  const Comparison& comparison = weights.comparison;
  for (const std::string& note : comparison.notes) printMessage(note);
  const bool ranks = arguments.has("--rank");
  if (ranks)
    printMessage(
        "without a graph, tensors are ranked by their own error, and not by their effect on the outputs");
  for (const Model* model : {&a, &b}) {
    if (!model->whyNoGraph.empty())
      printMessage(fmt::format("only the weights are compared, since {} has no graph: {}",
                               model == &a ? "A" : "B", model->whyNoGraph));
  }
  const auto print = [&] {
    const std::vector<Finding> findings = findingsOf(weights, a, b);
    for (const Finding& finding : findings) {
      if (&finding != &findings.front()) printLine("");
      printFinding(finding);
    }
    printRanking(weights, a, arguments.has("--all"), ranks);
    printOneSided("A", a, comparison.unpairedA, arguments.has("--all"));
    printOneSided("B", b, comparison.unpairedB, arguments.has("--all"));
  };
  if (!weights.refusal.empty()) {
    if (!arguments.has("--json")) print();
    unsupported("{}", weights.refusal);
  }
  printReport(arguments, print, [&] {
    Json json = weightsAsJson(weights, a, b);
    if (ranks) json["ranking"] = weightRankingAsJson(weights, a, b);
    return json;
  });
  return comparison.firstDivergence ? exitFinding : exitSuccess;
}

}  // namespace opscope::cli
