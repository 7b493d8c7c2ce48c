#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/nan/nan_hunt.h"
#include "analysis/report/reports.h"
#include "analysis/weights/non_finite.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/findings.h"
#include "cli/input_options.h"
#include "cli/origins.h"
#include "cli/output.h"
#include "cli/weights.h"
#include "formats/formats.h"

namespace opscope::cli {
namespace {

std::string blamedName(const Model& model, const NanOrigin& origin) {
  return origin.node.node != noId ? qualifiedName(model, origin.node) : qualifiedName(model, origin.tensor);
}

Json toJson(const Model& model, const NanOrigin& origin) {
  Json json = {{"node", blamedName(model, origin)}, {"tensor", qualifiedName(model, origin.tensor)},
               {"computed", origin.computed},       {"nan", origin.statistics.nan},
               {"inf", origin.statistics.inf},      {"elements", origin.statistics.count}};
  if (origin.unrounded > 0) json["before_rounding"] = origin.unrounded;
  json.update(originJson(model, origin.node));
  return json;
}

Json toJson(const Model& model, const NanReport::Sample& sample) {
  const Json value = std::isfinite(sample.value) ? Json(sample.value)
                     : std::isnan(sample.value)  ? "nan"
                     : sample.value > 0          ? "inf"
                                                 : "-inf";
  return {{"tensor", qualifiedName(model, sample.tensor)}, {"index", sample.index}, {"value", value}};
}

Json toJson(const Model& model, const NanReport& report) {
  Json json = {{"culprit", report.culprit ? Json(blamedName(model, *report.culprit)) : Json()},
               {"origin", report.culprit ? toJson(model, *report.culprit) : Json()},
               {"example", report.result ? toJson(model, *report.result) : Json()},
               {"hidden_at", report.hiddenAt ? Json(qualifiedName(model, *report.hiddenAt)) : Json()},
               {"generated_inputs", report.generatedInputs},
               {"tensors_checked", report.tensorsChecked}};
  json.update(originJson(model, report.culprit ? report.culprit->node : NodeRef()));
  for (const char* list : {"causes", "affected_outputs", "other_origins", "near_limit"})
    json[list] = Json::array();
  for (const NanReport::Sample& cause : report.causes) json["causes"].push_back(toJson(model, cause));
  for (const TensorRef& output : report.affectedOutputs)
    json["affected_outputs"].push_back(qualifiedName(model, output));
  for (const NanOrigin& origin : report.otherOrigins) json["other_origins"].push_back(toJson(model, origin));
  for (const NanReport::Magnitude& entry : report.nearLimit) {
    json["near_limit"].push_back(
        {{"tensor", qualifiedName(model, entry.tensor)}, {"largest", entry.largest}});
    addModule(json["near_limit"].back(), model, {entry.tensor.scope, valueAt(model, entry.tensor).producer});
  }
  return json;
}

DType roundingFrom(const Arguments& arguments) {
  if (arguments.has("--fp16") && arguments.has("--bf16")) wrongUsage("choose one of --fp16 and --bf16");
  return arguments.has("--fp16")   ? DType::Float16
         : arguments.has("--bf16") ? DType::BFloat16
                                   : DType::Float32;
}

int huntInWeights(const Arguments& arguments, const Model& model) {
  const ThreadCount threads(static_cast<int>(arguments.integer("--threads", 0, 1, 1024)));
  const NonFiniteWeights found = findNonFiniteWeights(
      model, chosenTensors(model, tensorChoiceFrom(arguments)), roundingFrom(arguments), terminalProgress());
  const auto print = [&] {
    for (const Finding& finding : findingsOf(found, model)) printFinding(finding);
  };
  printReport(arguments, print, [&] {
    Json json = toJson(model, found.report);
    json["non_finite"] = json["unchecked"] = Json::array();
    for (const NanOrigin& origin : found.tensors) json["non_finite"].push_back(toJson(model, origin));
    for (const auto& [tensor, cause] : found.unread)
      json["unchecked"].push_back({{"tensor", qualifiedName(model, tensor)}, {"reason", cause}});
    return json;
  });
  return found.tensors.empty() ? exitSuccess : exitFinding;
}

struct Hunted {
  RunRequest request;
  NanReport report;
};

Hunted hunt(const Arguments& arguments, const ModelPtr& model) {
  Hunted hunted{runRequestFrom(arguments, model)};
  hunted.request.options.roundTo = roundingFrom(arguments);
  Session session(model, hunted.request.options);
  withNotes(session,
            [&] { hunted.report = huntNan(session, refsOf(hunted.request.tensors), terminalProgress()); });
  return hunted;
}

double largestMagnitude(const NanReport& report) {
  double largest = 0;
  for (const NanReport::Magnitude& entry : report.nearLimit) largest = std::max(largest, entry.largest);
  return largest;
}

// The report is that of the first sample with a culprit, or else of the one that comes nearest to one.
int huntInSamples(const Arguments& arguments, const ModelPtr& model, const std::string& reportPath) {
  const std::vector<Sample> samples = samplesOf(arguments);
  std::optional<NanReport> shown;
  RunRequest shownRequest;
  std::string shownName;
  std::vector<std::string> failing;
  for (const Sample& sample : samples) {
    auto [request, report] = withSample(sample, [&] { return hunt(sample.arguments, model); });
    if (report.culprit) failing.push_back(sample.name);
    if (shown &&
        (shown->culprit || (!report.culprit && largestMagnitude(report) <= largestMagnitude(*shown))))
      continue;
    shown = std::move(report);
    shownRequest = std::move(request);
    shownName = sample.name;
  }
  if (!reportPath.empty()) {
    if (!shownName.empty())
      shownRequest.notes.push_back(fmt::format("this is {}; {} of {} samples give NaN or Inf",
                                               inQuotes(shownName), failing.size(), samples.size()));
    writeFile(reportPath,
              nanReportAsHtml(shown.value(), model, shownRequest.signature, shownRequest.options,
                              refsOf(shownRequest.tensors), shownRequest.notes, terminalProgress()));
  }
  const auto print = [&] {
    if (!shownName.empty()) {
      printLine(fmt::format("{} of {} samples give NaN or Inf. For {}:", failing.size(), samples.size(),
                            inQuotes(shownName)));
    }
    for (const Finding& finding : findingsOf(shown.value(), *model)) printFinding(finding);
  };
  printReport(arguments, print, [&] {
    Json json = toJson(*model, shown.value());
    if (!shownName.empty())
      json.update({{"sample", shownName}, {"samples", samples.size()}, {"failing_samples", failing}});
    return json;
  });
  return failing.empty() ? exitSuccess : exitFinding;
}

}  // namespace

Command nanCommand() {
  return {"nan", "Find the node where NaN or Inf starts",
          withRunOptions(
              {modelOption(),
               reportOption(),
               {.name = "--fp16", .help = "Round every tensor to float16, and find the first overflow"},
               {.name = "--bf16", .help = "The same for bfloat16"}}),
          [](const Arguments& arguments) {
            const ModelPtr model = openForRunning(arguments.text("MODEL"));
            return withContext(arguments.text("MODEL"), [&] {
              const std::string reportPath = reportPathFrom(arguments, *model);
              return hasGraph(*model) ? huntInSamples(arguments, model, reportPath)
                                      : huntInWeights(arguments, *model);
            });
          }};
}

}  // namespace opscope::cli
