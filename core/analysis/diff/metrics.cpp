#include "analysis/diff/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.h"
#include "engine/builder.h"
#include "engine/cpu/compute.h"
#include "engine/layout.h"
#include "tensor/convert.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

constexpr int64_t blockSize = 1024;

struct Sums {
  double aa = 0;
  double bb = 0;
  double ab = 0;
  double error = 0;
  double largest = 0;
  double excess = 0;  // How far the worst element is past its tolerance.
};

OPSCOPE_VECTORIZED void accumulate(const double* a, const double* b, int64_t count, double rtol, double floor,
                                   Sums& sums) {
  double aa = 0;
  double bb = 0;
  double ab = 0;
  double error = 0;
  double largest = sums.largest;
  double excess = sums.excess;
#pragma omp simd reduction(+ : aa, bb, ab, error) reduction(max : largest, excess)
  for (int64_t i = 0; i < count; ++i) {
    const bool finite = std::abs(a[i]) < HUGE_VAL && std::abs(b[i]) < HUGE_VAL;
    const bool same = a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]));
    const double x = finite ? a[i] : 0;
    const double y = finite ? b[i] : 0;
    const double gap = finite || same ? std::abs(x - y) : HUGE_VAL;
    aa += x * x;
    bb += y * y;
    ab += x * y;
    error += gap * gap;
    largest = gap > largest ? gap : largest;
    const double over = gap - rtol * (std::abs(x) > floor ? std::abs(x) : floor);
    excess = over > excess ? over : excess;
  }
  sums = {sums.aa + aa, sums.bb + bb, sums.ab + ab, sums.error + error, largest, excess};
}

// A mask's huge values would make any error look small beside the root mean square.
double typicalMagnitude(const Tensor& tensor, const Statistics& statistics) {
  const double rms = std::isnan(statistics.mean) ? 0 : std::hypot(statistics.mean, statistics.std);
  constexpr double maskLike = 9000;
  if (!(statistics.min <= -maskLike) || statistics.max > -statistics.min / 100) return rms;
  return tensor.size() > 0 ? std::abs(std::max(statistics.max, 0.0)) : 0;
}

}  // namespace

Difference measure(const Tensor& a, const Tensor& b, const Tolerance& tolerance) {
  if (a.dtype() == b.dtype() && asText(a.bytes()) == asText(b.bytes())) return {.signalToNoise = HUGE_VAL};
  const double magnitude = typicalMagnitude(a, computeStatistics(a));
  Sums sums;
  std::array<double, blockSize> blockA;
  std::array<double, blockSize> blockB;
  for (int64_t start = 0; start < a.size(); start += blockSize) {
    const int64_t count = std::min(blockSize, a.size() - start);
    convertElements(a.dtype(), &a.bytes()[start * elementSize(a.dtype())], DType::Float64, blockA.data(),
                    count);
    convertElements(b.dtype(), &b.bytes()[start * elementSize(b.dtype())], DType::Float64, blockB.data(),
                    count);
    accumulate(blockA.data(), blockB.data(), count, tolerance.rtol, magnitude, sums);
  }
  const auto count = static_cast<double>(std::max<int64_t>(a.size(), 1));
  const double norms = std::sqrt(sums.aa) * std::sqrt(sums.bb);
  return {.largest = sums.largest,
          .cosine = norms > 0         ? sums.ab / norms
                    : sums.error == 0 ? 1
                                      : 0,
          .signalToNoise = sums.error == 0 ? HUGE_VAL : 10 * std::log10(sums.aa / sums.error),
          .withinTolerance = tolerance.noise > 0
                                 ? std::sqrt(sums.error / count) <=
                                       tolerance.atol + tolerance.noise * std::sqrt(sums.aa / count)
                                 : sums.excess <= tolerance.atol};
}

double relativeError(const Difference& difference) { return std::pow(10, -difference.signalToNoise / 20); }

double saturation(const Tensor& real, const Quantization& quantization, DType stored) {
  if (quantization.scales.size() != 1 || real.size() == 0) return 0;
  const double zeroPoint =
      quantization.zeroPoints.empty() ? 0 : static_cast<double>(quantization.zeroPoints[0]);
  const double lowest = (lowestValue(stored) - 1 - zeroPoint) * quantization.scales[0];
  const double highest = (highestValue(stored) + 1 - zeroPoint) * quantization.scales[0];
  if (!(lowest < highest) || !std::isfinite(highest - lowest)) return 0;
  const int64_t inside = computeHistogram(real, lowest, highest, 1)[0];
  return static_cast<double>(real.size() - inside) / static_cast<double>(real.size());
}

Tensor realValues(const Tensor& stored, const Quantization& quantization) {
  return quantization.empty() || !isInteger(stored.dtype()) ? stored : dequantize(stored, quantization);
}

Ints reordered(const Ints& shape, const Ints& permutation) {
  return permutation.empty() ? shape : permuted(shape, permutation);
}

Tensor reordered(const Tensor& tensor, const Ints& permutation) {
  if (permutation.empty()) return tensor;
  const TensorType type{tensor.dtype(), toDims(permuted(tensor.shape(), permutation))};
  return cpu::compute(prim::Transpose{permutation}, {&tensor, 1}, {&type, 1})[0];
}

Ints withoutOnes(Ints shape) {
  std::erase(shape, 1);
  return shape;
}

std::vector<Ints> layoutsOf(const Ints& shape) {
  const auto rank = std::ssize(shape);
  if (withoutOnes(shape).size() < 2) return {{}};
  if (rank == 2) return {{}, {1, 0}};
  Ints toLast = axisRange(0, rank);
  std::rotate(toLast.begin() + 1, toLast.begin() + 2, toLast.end());
  Ints toFirst = axisRange(0, rank);
  std::rotate(toFirst.begin() + 1, toFirst.end() - 1, toFirst.end());
  // With three axes the two are the same, and sequences swap batch and time instead.
  return {{}, toLast, rank == 3 ? Ints{1, 0, 2} : toFirst};
}

}  // namespace opscope
