#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/diff/comparison.h"

namespace opscope {
namespace {

// The worst of the largest errors, and the mean of the rest.
Difference average(const std::vector<const TensorPair*>& pairs, Difference TensorPair::*which) {
  Difference mean = pairs.front()->*which;
  const auto count = static_cast<double>(pairs.size());
  double noise = 0;
  mean.cosine = 0;
  for (const TensorPair* pair : pairs) {
    const Difference& figures = pair->*which;
    mean.largest = std::max(mean.largest, figures.largest);
    mean.cosine += figures.cosine / count;
    noise += std::pow(figures.relative(), 2) / count;
  }
  mean.signal = 1;
  mean.error = std::sqrt(noise);
  return mean;
}

TensorPair average(const std::vector<const TensorPair*>& pairs) {
  TensorPair mean = *pairs.front();
  mean.total = average(pairs, &TensorPair::total);
  mean.own = average(pairs, &TensorPair::own);
  double saturated = 0;
  for (const TensorPair* pair : pairs) {
    saturated += pair->saturation.value_or(0) / static_cast<double>(pairs.size());
    mean.certainty = std::max(mean.certainty, pair->certainty);
    mean.totalIsWithin = mean.totalIsWithin && pair->totalIsWithin;
    mean.ownIsWithin = mean.ownIsWithin && pair->ownIsWithin;
  }
  if (mean.saturation) mean.saturation = saturated;
  return mean;
}

// The worse verdict, then the earlier fault, then the larger error.
std::tuple<Verdict, ptrdiff_t, double> severityOf(const Comparison& sample) {
  double error = 0;
  for (const OutputReport& output : sample.outputs)
    error = std::max(error, output.error ? output.error->worst() : HUGE_VAL);
  const size_t depth =
      sample.verdict == Verdict::Diverges ? sample.firstDivergence->pair.value_or(sample.pairs.size()) : 0;
  return {sample.verdict, -static_cast<ptrdiff_t>(depth), error};
}

}  // namespace

void SampleComparisons::add(const ComparisonRequest& request, std::vector<std::string>& notes,
                            const Task& task) {
  std::shared_ptr<const PairedModels> models;
  all.push_back(compareModels(request, notes, task, keepsModels ? &models : nullptr));
  if (all.size() > 1 && severityOf(all.back()) <= severityOf(all[worst])) return;
  worst = all.size() - 1;
  worstModels = std::move(models);
}

Comparison combineSamples(const std::vector<Comparison>& samples) {
  if (samples.size() == 1) return samples[0];
  Comparison combined = std::ranges::max(samples, {}, severityOf);
  std::map<std::pair<TensorRef, TensorRef>, std::vector<const TensorPair*>> seen;
  std::set<std::string> noted(combined.notes.begin(), combined.notes.end());
  for (const Comparison& sample : samples) {
    for (const TensorPair& pair : sample.pairs) seen[{pair.a, pair.b}].push_back(&pair);
    for (const std::string& note : sample.notes) {
      if (noted.insert(note).second) combined.notes.push_back(note);
    }
  }
  for (TensorPair& pair : combined.pairs) pair = average(seen.at({pair.a, pair.b}));
  combined.samples = static_cast<int>(samples.size());
  return combined;
}

}  // namespace opscope
