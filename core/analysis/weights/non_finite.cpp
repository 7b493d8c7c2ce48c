#include "analysis/weights/non_finite.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/masks.h"
#include "analysis/nan/explanation.h"
#include "analysis/weights/figures.h"
#include "base/error.h"
#include "base/text.h"
#include "tensor/buffers.h"
#include "tensor/convert.h"
#include "tensor/flat_index.h"
#include "tensor/search.h"

namespace opscope {
namespace {

constexpr int64_t scanBlock = 1 << 20;

Tensor blockAt(const Tensor& tensor, int64_t start) {
  void* first = static_cast<std::byte*>(tensor.storage().get()) + start * elementSize(tensor.dtype());
  return {tensor.dtype(),
          {std::min(scanBlock, tensor.size() - start)},
          std::shared_ptr<void>(tensor.storage(), first)};
}

// No graph shows how it is used, so it must look like nothing else: only zeros and mask values. Where that
// value is -Inf, which a fault gives too, it must fill much of a square, as in a causal mask.
bool looksLikeMask(const Tensor& tensor, const Statistics& figures) {
  const bool isSquare = tensor.rank() >= 2 && tensor.shape().back() == tensor.shape()[tensor.rank() - 2];
  const bool isCausal = isSquare && figures.zeros > 0 && figures.inf >= tensor.size() / 4;
  if (figures.nan > 0 || (figures.inf > 0 && !isCausal)) return false;
  for (int64_t start = 0; start < tensor.size(); start += scanBlock) {
    if (!std::ranges::all_of(blockAt(tensor, start).toDoubles(),
                             [](double x) { return x == 0 || isMaskValue(x); }))
      return false;
  }
  return true;
}

struct ScannedWeight {
  NanOrigin origin;
  double largest = 0;
  bool isMask = false;
  NanReport::Sample example;
  std::string failure;
};

ScannedWeight scanWeight(const Weight& weight, DType roundTo, const Task& task) {
  const Tensor tensor = asRealParts(weight.load());
  if (!isFloat(tensor.dtype())) return {};
  const Statistics stored = computeStatistics(tensor);
  ScannedWeight scanned = {{.statistics = stored}, std::max(-stored.min, stored.max)};
  const bool mayOverflow = roundTo != DType::Float32 && scanned.largest > highestValue(roundTo);
  if (stored.nan + stored.inf == 0 && !mayOverflow) return scanned;
  int64_t infinite = 0;
  std::optional<int64_t> first;
  for (int64_t start = 0; start < tensor.size(); start += scanBlock) {
    const Tensor block = convert(blockAt(tensor, start), mayOverflow ? roundTo : tensor.dtype());
    const Statistics figures = computeStatistics(block);
    infinite += figures.inf;
    if (!first && figures.nan + figures.inf > 0) first = start + findNonFinite(block, 0, task).value();
  }
  if (!first) return scanned;
  scanned.example = {{}, unflatten(tensor.shape(), *first), tensor.at(*first)};
  scanned.isMask = looksLikeMask(tensor, stored);
  scanned.origin.statistics.inf = infinite;
  if (infinite > stored.inf) {
    scanned.origin.unrounded = scanned.largest;
    scanned.origin.narrowType = roundTo;
  }
  return scanned;
}

}  // namespace

NonFiniteWeights findNonFiniteWeights(const Model& model, const std::vector<TensorRef>& tensors,
                                      DType roundTo, const Task& task) {
  const BufferReuse reuse;
  ScanProgress progress(task, "Looking for NaN and Inf");
  for (const TensorRef& tensor : tensors) progress.expect(*valueAt(model, tensor).weight);
  NonFiniteWeights found = {{.roundedTo = roundTo}};
  NanReport& report = found.report;
  std::unordered_map<const void*, ScannedWeight> known;
  for (const TensorRef& tensor : tensors) {
    const Weight& weight = *valueAt(model, tensor).weight;
    progress.begin(weight);
    const auto [entry, isNew] = known.try_emplace(weight.identity());
    ScannedWeight& scanned = entry->second;
    try {
      if (isNew) scanned = scanWeight(weight, roundTo, task);
    } catch (const Error& error) {
      scanned.failure = error.what();
    }
    scanned.origin.tensor = scanned.example.tensor = tensor;
    if (!scanned.failure.empty()) {
      found.unread.emplace_back(tensor, scanned.failure);
    } else if (scanned.origin.statistics.nan + scanned.origin.statistics.inf > 0) {
      (scanned.isMask ? found.masks : found.tensors).push_back(scanned.origin);
      if (!scanned.isMask && !report.result) report.result = scanned.example;
    } else if (roundTo != DType::Float32 && scanned.largest >= highestValue(roundTo) / 4) {
      report.nearLimit.push_back({tensor, scanned.largest});
    }
  }
  if (found.tensors.empty() && !found.unread.empty()) {
    unsupported("{} of {} tensors could not be checked, and the rest hold no NaN or Inf; {}: {}",
                found.unread.size(), tensors.size(), inQuotes(qualifiedName(model, found.unread[0].first)),
                found.unread[0].second);
  }
  report.tensorsChecked = std::ssize(tensors) - std::ssize(found.unread);
  std::ranges::stable_sort(report.nearLimit, std::greater(), &NanReport::Magnitude::largest);
  if (!found.tensors.empty()) {
    report.culprit = found.tensors[0];
    report.otherOrigins.assign(found.tensors.begin() + 1, found.tensors.end());
  }
  report.otherOrigins.insert(report.otherOrigins.end(), found.masks.begin(), found.masks.end());
  return found;
}

std::vector<Finding> findingsOf(const NonFiniteWeights& found, const Model& model) {
  const NanReport& report = found.report;
  const std::string rounded =
      report.roundedTo == DType::Float32 ? "" : fmt::format(" in {}", dtypeName(report.roundedTo));
  const auto describeOrigin = [&](const NanOrigin& origin) {
    return Statement{
        fmt::format("{} holds {}", inQuotes(qualifiedName(model, origin.tensor)), amountOf(origin)),
        origin.tensor};
  };
  std::vector<Finding> findings;
  if (found.tensors.empty()) {
    findings.push_back({{fmt::format("No tensor holds NaN or Inf{}{}; {} checked.", rounded,
                                     found.masks.empty() ? "" : ", but for masks", report.tensorsChecked)}});
  }
  constexpr size_t mostTensors = 40;
  appendList(findings,
             fmt::format("NaN or Inf{} in {} of {} tensors:", rounded.empty() ? "" : "," + rounded + ",",
                         found.tensors.size(), report.tensorsChecked),
             found.tensors, describeOrigin, mostTensors);
  appendList(findings, "Not checked:", found.unread, [&](const auto& entry) {
    return Statement{fmt::format("{}: {}", inQuotes(qualifiedName(model, entry.first)), entry.second),
                     entry.first};
  });
  appendList(findings, "Taken for masks, since they hold only zeros and very low values:", found.masks,
             describeOrigin);
  appendNearLimit(findings, report, model);
  return findings;
}

}  // namespace opscope
