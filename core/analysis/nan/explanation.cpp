#include "analysis/nan/explanation.h"

#include <cmath>

#include "analysis/source_statements.h"
#include "base/text.h"
#include "model/describe.h"

namespace opscope {
namespace {

std::string nameOf(const Model& model, const TensorRef& tensor) {
  return inQuotes(qualifiedName(model, tensor));
}

std::string wordsFor(const Model& model, const NanOrigin& origin) {
  const std::string amount = amountOf(origin);
  if (origin.computed) return describeNode(model, origin.node) + " gives " + amount;
  const ValueInfo& info = valueAt(model, origin.tensor);
  const bool isRead = origin.node.node != noId && info.producer == noId;
  return fmt::format("{} {}{} holds {}", info.weight ? "the stored tensor" : "the tensor",
                     nameOf(model, origin.tensor),
                     isRead ? ", read by " + describeNode(model, origin.node) + "," : "", amount);
}

Statement describe(const Model& model, const NanOrigin& origin) {
  if (origin.node.node == noId) return {wordsFor(model, origin), origin.tensor};
  return {wordsFor(model, origin), origin.node};
}

Statement describe(const Model& model, const NanReport::Sample& sample) {
  const std::string value = std::isnan(sample.value) ? "NaN" : fmt::format("{:.7g}", sample.value);
  return {fmt::format("{}{} = {}", nameOf(model, sample.tensor),
                      sample.index.empty() ? "" : toString(sample.index), value),
          sample.tensor};
}

Finding culpritOf(const NanReport& report, const Model& model) {
  Finding finding{describe(model, *report.culprit)};
  finding.headline.text = "Culprit: " + finding.headline.text + (report.result ? ". For example" : ".");
  if (report.result) finding.details.push_back(describe(model, *report.result));
  if (!report.causes.empty()) finding.details.push_back({.text = "comes from", .isConnective = true});
  for (const NanReport::Sample& cause : report.causes) finding.details.push_back(describe(model, cause));
  return finding;
}

}  // namespace

std::string amountOf(const NanOrigin& origin) {
  const Statistics& figures = origin.statistics;
  std::vector<std::string> counts;
  if (figures.nan > 0) counts.push_back(fmt::format("{} NaN", figures.nan));
  if (figures.inf > 0) counts.push_back(fmt::format("{} Inf", figures.inf));
  std::string amount = fmt::format("{} in {} elements", joined(counts, " and "), figures.count);
  if (counts.empty()) amount = "NaN or Inf on the way to a finite result";
  if (origin.unrounded > 0)
    amount += fmt::format(", as it reaches {:.4g} and {} ends at {:.5g}", origin.unrounded,
                          dtypeName(origin.narrowType), highestValue(origin.narrowType));
  return amount;
}

void appendNearLimit(std::vector<Finding>& findings, const NanReport& report, const Model& model) {
  appendList(
      findings,
      fmt::format("Near {}'s limit of {:.5g}:", dtypeName(report.roundedTo), highestValue(report.roundedTo)),
      report.nearLimit, [&](const NanReport::Magnitude& entry) {
        const NodeRef producer{entry.tensor.scope, valueAt(model, entry.tensor).producer};
        return Statement{fmt::format("{}{} reaches {:.5g}", nameOf(model, entry.tensor),
                                     describeModule(moduleOriginOf(model, producer)), entry.largest),
                         entry.tensor};
      });
}

std::vector<Finding> findingsOf(const NanReport& report, const Model& model) {
  std::vector<Finding> findings;
  const auto say = [&](Statement headline) { findings.push_back({std::move(headline)}); };
  if (report.culprit) {
    findings.push_back(culpritOf(report, model));
    for (Statement& source : sourceStatements(model, report.culprit->node)) say(std::move(source));
    if (report.hiddenAt) {
      say({"At " + describeNode(model, *report.hiddenAt) + " they turn into finite values that are wrong.",
           *report.hiddenAt});
    }
    if (report.decidesControlFlow) say({"They choose a branch, end a loop or give a size."});
  } else {
    say({fmt::format("No NaN or Inf influences the outputs; {} tensors were checked.",
                     report.tensorsChecked)});
  }
  if (report.generatedInputs) say({"The inputs were generated; real ones may behave differently."});
  appendList(
      findings,
      report.outputsAreFinite ? "Outputs that are finite, but depend on it:" : "Outputs that are affected:",
      report.affectedOutputs, [&](const TensorRef& output) {
        return Statement{nameOf(model, output), output};
      });
  appendList(findings,
             report.culprit ? "Non-finite values also begin here:"
                            : "Masks, and values that are absorbed on the way:",
             report.otherOrigins, [&](const NanOrigin& origin) { return describe(model, origin); });
  appendNearLimit(findings, report, model);
  if (report.culprit && report.roundedTo == DType::Float16 && model.formatId == "onnx")
    say({"`opscope fix --fp16` writes a float16 model that keeps in float32 all that needs it."});
  return findings;
}

}  // namespace opscope
