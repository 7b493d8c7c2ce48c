#include <cmath>

#include "analysis/nan/nan_hunt.h"
#include "base/text.h"
#include "model/describe.h"

namespace opscope {
namespace {

constexpr size_t mostListed = 10;

std::string nameOf(const Model& model, const TensorRef& tensor) {
  return inQuotes(qualifiedName(model, tensor));
}

std::string describe(const Model& model, const NanOrigin& origin) {
  const Statistics& figures = origin.statistics;
  std::vector<std::string> counts;
  if (figures.nan > 0) counts.push_back(fmt::format("{} NaN", figures.nan));
  if (figures.inf > 0) counts.push_back(fmt::format("{} Inf", figures.inf));
  std::string amount = fmt::format("{} in {} elements", joined(counts, " and "), figures.count);
  if (origin.unrounded > 0)
    amount += fmt::format(", as it reaches {:.4g} and {} ends at {:.5g}", origin.unrounded,
                          dtypeName(origin.narrowType), highestValue(origin.narrowType));
  if (origin.computed) return describeNode(model, origin.node) + " gives " + amount;
  const ValueInfo& info = valueAt(model, origin.tensor);
  const bool isRead = origin.node.node != noId && info.producer == noId;
  return fmt::format("{} {}{} holds {}", info.weight ? "the stored tensor" : "the tensor",
                     nameOf(model, origin.tensor),
                     isRead ? ", read by " + describeNode(model, origin.node) + "," : "", amount);
}

std::string describe(const Model& model, const NanReport::Sample& sample) {
  const std::string value = std::isnan(sample.value) ? "NaN" : fmt::format("{:.7g}", sample.value);
  return fmt::format("  {}{} = {}", nameOf(model, sample.tensor),
                     sample.index.empty() ? "" : toString(sample.index), value);
}

void appendList(std::vector<std::string>& lines, const std::string& title,
                const std::vector<std::string>& items) {
  if (items.empty()) return;
  lines.push_back(title);
  for (size_t i = 0; i < std::min(items.size(), mostListed); ++i) lines.push_back("  " + items[i]);
  if (items.size() > mostListed) lines.push_back(fmt::format("  and {} more", items.size() - mostListed));
}

}  // namespace

std::vector<std::string> explain(const NanReport& report, const Model& model) {
  std::vector<std::string> lines;
  if (report.culprit) {
    lines = {"Culprit: " + describe(model, *report.culprit) + (report.result ? ". For example" : ".")};
    if (report.result) lines.push_back(describe(model, *report.result));
    if (!report.causes.empty()) lines.emplace_back("comes from");
    for (const NanReport::Sample& cause : report.causes) lines.push_back(describe(model, cause));
    if (report.hiddenAt)
      lines.push_back("At " + describeNode(model, *report.hiddenAt) +
                      " they turn into finite values that are wrong.");
    if (report.decidesControlFlow) lines.emplace_back("They choose a branch, end a loop or give a size.");
  } else {
    lines = {
        fmt::format("No NaN or Inf influences the outputs; {} tensors were checked.", report.tensorsChecked)};
  }
  if (report.generatedInputs)
    lines.emplace_back("The inputs were generated; real ones may behave differently.");
  std::vector<std::string> items;
  for (const TensorRef& output : report.affectedOutputs) items.push_back(nameOf(model, output));
  appendList(
      lines,
      report.outputsAreFinite ? "Outputs that are finite, but depend on it:" : "Outputs that are affected:",
      std::exchange(items, {}));
  for (const NanOrigin& origin : report.otherOrigins) items.push_back(describe(model, origin));
  appendList(lines,
             report.culprit ? "Non-finite values also begin here:"
                            : "Masks, and values that are absorbed on the way:",
             std::exchange(items, {}));
  for (const NanReport::Magnitude& entry : report.nearLimit) {
    items.push_back(fmt::format("{} reaches {:.5g}", nameOf(model, entry.tensor), entry.largest));
  }
  appendList(lines,
             fmt::format("Near {}'s limit of {:.5g}, so best kept in float32:", dtypeName(report.roundedTo),
                         highestValue(report.roundedTo)),
             items);
  return lines;
}

}  // namespace opscope
