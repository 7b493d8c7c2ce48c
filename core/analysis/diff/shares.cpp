#include <algorithm>
#include <cmath>

#include "analysis/diff/judge.h"

namespace opscope {
namespace {

// Infinite errors must still add up and divide.
double squared(double error) { return std::pow(std::fmin(error, 1e100), 2); }

}  // namespace

// Goes back from the outputs. Each pair keeps the part of its error that is its own, and hands the rest to
// the pairs before it, by their errors. That takes all errors of a tensor to spread alike, so it is only an
// estimate.
std::vector<double> estimateShares(const Measurements& measurements,
                                   const std::vector<Assessment>& assessments, std::vector<double> weights) {
  std::vector<double> shares(weights.size());
  for (size_t i = weights.size(); i-- > 0;) {
    const PairMeasurement& pair = measurements.pairs[i];
    const Difference& own = assessments[i].own.figures;
    if (weights[i] == 0 || pair.total.changed == 0) continue;
    // Where tensors of one size meet, as in a residual sum, the larger error counts; otherwise the larger
    // share.
    const bool isJoin = std::ranges::all_of(pair.boundary, [&](size_t before) {
      return measurements.pairs[before].total.count == pair.total.count;
    });
    const auto errorOf = [&](size_t before) {
      const Difference& total = measurements.pairs[before].total;
      return squared(isJoin ? total.error : total.relative());
    };
    double inherited = 0;
    for (const size_t before : pair.boundary) inherited += errorOf(before);
    const double ratio =
        pair.isLabel ? own.changed / pair.total.changed : squared(own.error) / squared(pair.total.error);
    const double kept = !assessments[i].isOneTensor ? 0 : inherited == 0 ? 1 : std::fmin(ratio, 1.0);
    shares[i] = weights[i] * kept;
    if (inherited == 0) continue;
    for (const size_t before : pair.boundary)
      weights[before] += weights[i] * (1 - kept) * (errorOf(before) / inherited);
  }
  return shares;
}

}  // namespace opscope
