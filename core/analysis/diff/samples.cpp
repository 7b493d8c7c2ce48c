#include <algorithm>
#include <cmath>

#include "analysis/diff/metrics.h"

namespace opscope {
namespace {

// The worst of the largest errors, and the mean of the rest.
Difference average(const std::vector<Difference>& differences) {
  Difference mean{.cosine = 0};
  double noise = 0;
  const auto count = static_cast<double>(differences.size());
  for (const Difference& difference : differences) {
    mean.largest = std::max(mean.largest, difference.largest);
    mean.cosine += difference.cosine / count;
    mean.withinTolerance = mean.withinTolerance && difference.withinTolerance;
    noise += std::pow(relativeError(difference), 2) / count;
  }
  mean.signalToNoise = -10 * std::log10(noise);
  return mean;
}

TensorPair average(const std::vector<const TensorPair*>& pairs) {
  TensorPair mean = *pairs.front();
  std::vector<Difference> totals;
  std::vector<Difference> owns;
  double saturated = 0;
  for (const TensorPair* pair : pairs) {
    totals.push_back(pair->total);
    if (pair->own) owns.push_back(*pair->own);
    saturated += pair->saturation.value_or(0) / static_cast<double>(pairs.size());
    mean.certainty = std::max(mean.certainty, pair->certainty);
  }
  mean.total = average(totals);
  if (!owns.empty()) mean.own = average(owns);
  if (mean.saturation) mean.saturation = saturated;
  return mean;
}

}  // namespace

Comparison combineSamples(const std::vector<Comparison>& samples) {
  // The sample that diverges earliest gives the verdict and the list of pairs.
  const auto depth = [](const Comparison& sample) {
    return sample.firstDivergence ? sample.firstDivergence->pair.value_or(sample.pairs.size()) : SIZE_MAX;
  };
  Comparison combined =
      *std::min_element(samples.begin(), samples.end(),
                        [&](const Comparison& x, const Comparison& y) { return depth(x) < depth(y); });
  std::map<std::pair<TensorRef, TensorRef>, std::vector<const TensorPair*>> seen;
  for (const Comparison& sample : samples) {
    for (const TensorPair& pair : sample.pairs) seen[{pair.a, pair.b}].push_back(&pair);
  }
  for (TensorPair& pair : combined.pairs) pair = average(seen.at({pair.a, pair.b}));
  combined.samples = static_cast<int>(samples.size());
  return combined;
}

}  // namespace opscope
