#include "cli/diff_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/diff/wording.h"
#include "base/short_names.h"
#include "base/text.h"
#include "cli/findings.h"
#include "cli/origins.h"
#include "cli/output.h"
#include "model/origin.h"

namespace opscope::cli {
namespace {

Json nodeName(const Model& model, const NodeRef& node) {
  return node.node == noId ? Json() : Json(qualifiedName(model, node));
}

// JSON has no infinity: the ratio of equal tensors, and the error of NaN against a number, are null.
Json toJson(const Difference& difference, bool isWithin, bool ofStrings) {
  if (ofStrings)
    return {{"max_error", nullptr}, {"cosine", nullptr}, {"snr_db", nullptr}, {"within_tolerance", isWithin}};
  return {{"max_error", difference.largest},
          {"cosine", difference.cosine},
          {"snr_db", difference.signalToNoise()},
          {"within_tolerance", isWithin}};
}

Json toJson(const OutputReport& output) {
  Json json = {{"a", output.nameA},
               {"b", output.nameB},
               {"agrees", output.agrees},
               {"error", nullptr},
               {"bound", output.bound > 0 ? Json(output.bound) : Json()}};
  if (!output.error) return json;
  json["error"] = output.error->whole;
  json["label"] = output.error->isLabel;
  if (const auto& part = output.error->worstPart)
    json["worst_part"] = {{"error", part->error}, {"where", part->where}};
  if (const auto& logits = output.error->logits)
    json.update({{"top1_agreement", logits->sameTop}, {"kl_divergence", logits->divergence}});
  return json;
}

std::vector<std::string> namesOf(const Model& model, const std::vector<TensorRef>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorRef& tensor : tensors) names.push_back(qualifiedName(model, tensor));
  return names;
}

std::string decibels(const Difference& difference) {
  return difference.signalToNoise() == HUGE_VAL ? "equal" : fmt::format("{:.1f}", difference.signalToNoise());
}

void printPairs(const std::string& title, const std::vector<TensorPair>& pairs, const Model& a,
                const Model& b) {
  if (pairs.empty()) return;
  const bool saturates = std::any_of(pairs.begin(), pairs.end(),
                                     [](const TensorPair& pair) { return pair.saturation.has_value(); });
  std::vector<std::vector<std::string>> rows = {{"", "A", "B", "pairing", "max error", "cosine", "SNR dB",
                                                 "own error", "own SNR dB", saturates ? "saturated" : ""}};
  const bool namesModules = hasOrigins(a) || hasOrigins(b);
  constexpr int moduleColumn = 3;
  if (namesModules) rows[0].insert(rows[0].begin() + moduleColumn, "module");
  std::vector<std::string> names;
  for (const TensorPair& pair : pairs)
    names.insert(names.end(), {qualifiedName(a, pair.a), qualifiedName(b, pair.b)});
  names = shortNames(names, 56);
  for (const TensorPair& pair : pairs) {
    const size_t name = 2 * (rows.size() - 1);
    const auto figure = [&](const std::string& text) { return pair.holdsStrings ? "-" : text; };
    rows.push_back({pair.ownIsWithin ? "" : "!", names[name], names[name + 1],
                    nameOf(pair.certainty) + std::string(pair.permutation.empty() ? "" : ", transposed"),
                    figure(fmt::format("{:.3g}", pair.total.largest)),
                    figure(fmt::format("{:.6f}", pair.total.cosine)), figure(decibels(pair.total)),
                    figure(fmt::format("{:.3g}", pair.own.largest)), figure(decibels(pair.own)),
                    pair.saturation ? fmt::format("{:.2f}%", *pair.saturation * 100) : ""});
    if (namesModules) rows.back().insert(rows.back().begin() + moduleColumn, moduleOfPair(pair, a, b));
  }
  printLine("\n" + title);
  printTable(rows);
}

void printUnpaired(const char* side, const Model& model, const std::vector<TensorRef>& tensors, bool all) {
  if (tensors.empty()) return;
  std::vector<std::string> names = namesOf(model, tensors);
  if (!all && names.size() > 3) {
    names.resize(3);
    names.emplace_back("…");
  }
  printLine(fmt::format("Unpaired in {} ({}): {}", side, tensors.size(), printable(joined(names, ", "))));
}

void printSelection(const Comparison& comparison, const Model& a, const Model& b) {
  const std::vector<TensorPair>& pairs = comparison.pairs;
  if (comparison.verdict == Verdict::Diverges) {
    const size_t at = comparison.firstDivergence->pair.value_or(pairs.size());
    printPairs(
        "Around the divergence",
        {pairs.begin() + (at - std::min<size_t>(at, 2)), pairs.begin() + std::min(at + 3, pairs.size())}, a,
        b);
  }
  std::vector<TensorPair> worst = pairs;
  std::stable_sort(worst.begin(), worst.end(), [](const TensorPair& x, const TensorPair& y) {
    return x.own.relative() > y.own.relative();
  });
  const bool isQuantized = comparison.precision >= Precision::Quantized;
  worst.resize(std::min<size_t>(worst.size(), isQuantized ? 10 : 3));
  std::erase_if(worst, [](const TensorPair& pair) { return pair.own.changed == 0; });
  if (isQuantized || comparison.verdict != Verdict::Diverges) printPairs("Largest own errors", worst, a, b);
}

}  // namespace

Json comparisonAsJson(const Comparison& comparison, const Model& a, const Model& b) {
  Json json = {{"verdict", nameOf(comparison.verdict)},
               {"first_divergence", nullptr},
               {"outputs", Json::array()},
               {"generated_inputs", comparison.generatedInputs},
               {"tolerance", comparison.tolerance},
               {"samples", comparison.samples},
               {"pairs", Json::array()},
               {"unpaired_a", namesOf(a, comparison.unpairedA)},
               {"unpaired_b", namesOf(b, comparison.unpairedB)},
               {"notes", comparison.notes}};
  if (const auto& found = comparison.firstDivergence) {
    json["first_divergence"] = {{"a", nodeName(a, found->a)},
                                {"b", nodeName(b, found->b)},
                                {"reason", found->reason},
                                {"causes", found->causes}};
    json["first_divergence"].update(originSide(*found, a, b) == ModelSide::A ? originJson(a, found->a)
                                                                             : originJson(b, found->b));
  }
  for (const OutputReport& output : comparison.outputs) json["outputs"].push_back(toJson(output));
  for (const TensorPair& pair : comparison.pairs) {
    Json entry = {{"a", qualifiedName(a, pair.a)},
                  {"b", qualifiedName(b, pair.b)},
                  {"pairing", nameOf(pair.certainty)},
                  {"output", pair.isOutput},
                  {"permutation", pair.permutation}};
    entry.update(toJson(pair.total, pair.totalIsWithin, pair.holdsStrings));
    entry["own"] = toJson(pair.own, pair.ownIsWithin, pair.holdsStrings);
    if (pair.nodeB) addModule(entry, b, *pair.nodeB);
    if (pair.nodeA) addModule(entry, a, *pair.nodeA);
    if (pair.saturation) entry["saturation"] = *pair.saturation;
    json["pairs"].push_back(entry);
  }
  return json;
}

void printComparison(const Comparison& comparison, const Model& a, const Model& b, bool everyPair) {
  const std::vector<Finding> findings = findingsOf(comparison, a, b);
  for (const Finding& finding : findings) {
    if (&finding != &findings.front()) printLine("");
    printFinding(finding);
  }
  everyPair ? printPairs("All pairs", comparison.pairs, a, b) : printSelection(comparison, a, b);
  printLine(fmt::format("\n{} pairs{}. Tolerance of a node's own error: {}.", comparison.pairs.size(),
                        comparison.samples > 1 ? fmt::format(", over {} samples", comparison.samples) : "",
                        comparison.tolerance));
  printUnpaired("A", a, comparison.unpairedA, everyPair);
  printUnpaired("B", b, comparison.unpairedB, everyPair);
}

}  // namespace opscope::cli
