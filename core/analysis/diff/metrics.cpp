#include "analysis/diff/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "analysis/masks.h"
#include "base/parallel.h"
#include "base/simd.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr int64_t blockSize = 1024;
constexpr int64_t chunkSize = 32 * blockSize;  // Chunks add up in order, so the threads change no figure.

struct Sums {
  int64_t count = 0;
  int64_t changed = 0;
  int64_t nonZero = 0;
  int64_t vanished = 0;
  int64_t bothNan = 0;
  int64_t oneSidedMasks = 0;
  double signal = 0;  // Of a * a,
  double error = 0;   // (b - a) * (b - a),
  double along = 0;   // and a * (b - a).
  double largest = 0;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;

  void add(const Sums& other) {
    *this = {count + other.count,
             changed + other.changed,
             nonZero + other.nonZero,
             vanished + other.vanished,
             bothNan + other.bothNan,
             oneSidedMasks + other.oneSidedMasks,
             signal + other.signal,
             error + other.error,
             along + other.along,
             std::max(largest, other.largest),
             std::min(lowest, other.lowest),
             std::max(highest, other.highest)};
  }
};

Sums sumFloats(const float* a, const float* b, int count) {
  float signal = 0, error = 0, along = 0, largest = 0, lowest = HUGE_VALF, highest = -HUGE_VALF;
  int changed = 0, nonZero = 0, vanished = 0;
#pragma omp simd reduction(+ : signal, error, along, changed, nonZero, vanished) reduction(max : largest, highest) \
    reduction(min : lowest)
  for (int i = 0; i < count; ++i) {
    const float x = a[i], gap = b[i] - x, size = std::abs(gap);
    signal += x * x;
    error += gap * gap;
    along += x * gap;
    largest = size > largest ? size : largest;
    lowest = x < lowest ? x : lowest;
    highest = x > highest ? x : highest;
    changed += gap != 0;
    nonZero += x != 0;
    vanished += (x != 0) & (b[i] == 0);
  }
  return {count, changed, nonZero, vanished, 0, 0, signal, error, along, largest, lowest, highest};
}

// False if the block may hold masks, or values whose squares float32 cannot.
bool floatsSuffice(const Sums& sums) {
  constexpr double tiny = 1e-12;
  const double peak = std::max(-sums.lowest, sums.highest);
  return std::isfinite(sums.signal + sums.error) && sums.lowest - sums.largest > highestMask &&
         (peak == 0 ? sums.largest == 0 : peak > tiny);
}

Sums sumDoubles(const double* a, const double* b, int count, bool roundMasks) {
  Sums sums;
  for (int i = 0; i < count; ++i) {
    const double x = a[i];
    if (!(x > highestMask && x < HUGE_VAL) && isLeftOut(x, b[i], roundMasks)) {
      sums.bothNan += x < 0 ? 0 : 1;
      continue;
    }
    const bool finite = std::isfinite(x) && std::isfinite(b[i]);
    const double gap = finite ? b[i] - x : HUGE_VAL;
    ++sums.count;
    sums.changed += gap != 0 ? 1 : 0;
    sums.nonZero += x != 0 ? 1 : 0;
    sums.vanished += x != 0 && b[i] == 0 ? 1 : 0;
    sums.oneSidedMasks +=
        (isMaskValue(x) && b[i] > highestMask / 2) || (isMaskValue(b[i]) && x > highestMask / 2) ? 1 : 0;
    sums.error += gap * gap;
    sums.largest = std::max(sums.largest, std::abs(gap));
    if (!finite) continue;
    sums.signal += x * x;
    sums.along += x * gap;
    sums.lowest = std::min(sums.lowest, x);
    sums.highest = std::max(sums.highest, x);
  }
  return sums;
}

template <class T>
const T* blockOf(const Tensor& tensor, int64_t start, int count, std::array<T, blockSize>& room) {
  const void* source = &tensor.bytes()[start * elementSize(tensor.dtype())];
  if (tensor.dtype() == dtypeOf<T>()) return static_cast<const T*>(source);
  convertElements(tensor.dtype(), source, dtypeOf<T>(), room.data(), count);
  return room.data();
}

bool fitsFloat32(DType dtype) { return dtype == DType::Float32 || elementSize(dtype) <= 2; }

Sums sumBlock(const Tensor& a, const Tensor& b, int64_t start, int count, bool roundMasks) {
  if (fitsFloat32(a.dtype()) && fitsFloat32(b.dtype())) {
    std::array<float, blockSize> roomA, roomB;
    const Sums sums =
        vectorized<sumFloats>()(blockOf(a, start, count, roomA), blockOf(b, start, count, roomB), count);
    if (floatsSuffice(sums)) return sums;
  }
  std::array<double, blockSize> roomA, roomB;
  Sums sums = sumDoubles(blockOf(a, start, count, roomA), blockOf(b, start, count, roomB), count, roundMasks);
  if (isInteger(a.dtype()) && isInteger(b.dtype())) {
    // Integers are never masks, and doubles cannot tell large ones apart.
    std::array<int64_t, blockSize> wholeA, wholeB;
    const int64_t *x = blockOf(a, start, count, wholeA), *y = blockOf(b, start, count, wholeB);
    sums.count = count;
    sums.changed = 0;
    for (int i = 0; i < count; ++i) sums.changed += x[i] != y[i] ? 1 : 0;
  }
  return sums;
}

Sums sumAll(const Tensor& a, const Tensor& b, bool roundMasks) {
  std::vector<Sums> chunks((a.size() + chunkSize - 1) / chunkSize);
  parallelFor(std::ssize(chunks), chunkSize, [&](int64_t first, int64_t end) {
    for (int64_t start = first * chunkSize; start < std::min(end * chunkSize, a.size()); start += blockSize) {
      const auto count = static_cast<int>(std::min(blockSize, a.size() - start));
      chunks[start / chunkSize].add(sumBlock(a, b, start, count, roundMasks));
    }
  });
  Sums sums;
  for (const Sums& chunk : chunks) sums.add(chunk);
  return sums;
}

bool eachIsWithin(const Tensor& a, const Tensor& b, const Difference& figures,
                  const ElementTolerance& tolerance, bool roundMasks) {
  const auto allowedAt = [&](double x) {
    return tolerance.atol + tolerance.rtol * std::max(x, figures.signal);
  };
  if (figures.largest <= allowedAt(0)) return true;
  if (figures.largest > allowedAt(std::max(-figures.lowest, figures.highest))) return false;
  std::array<double, blockSize> roomA, roomB;
  for (int64_t start = 0; start < a.size(); start += blockSize) {
    const auto count = static_cast<int>(std::min(blockSize, a.size() - start));
    const double *x = blockOf(a, start, count, roomA), *y = blockOf(b, start, count, roomB);
    for (int i = 0; i < count; ++i) {
      if (!(std::abs(x[i] - y[i]) <= allowedAt(std::abs(x[i]))) && !isLeftOut(x[i], y[i], roundMasks))
        return false;
    }
  }
  return true;
}

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

}  // namespace

double Difference::relative() const {
  const double share = ratio(error, signal);
  return std::isnan(share) ? HUGE_VAL : share;
}

double Difference::signalToNoise() const { return -20 * std::log10(relative()); }

double Difference::afterGain() const {
  return std::sqrt(std::max(relative() * relative() - (gain - 1) * (gain - 1), 0.0));
}

bool isLeftOut(double a, double b, bool roundMasks) {
  if (std::isnan(a) || a == HUGE_VAL) return std::isnan(a) ? std::isnan(b) : a == b;
  return roundMasks ? isMaskValue(a) && isMaskValue(b) : isBottomValue(a) && isBottomValue(b);
}

Difference measureDifference(const Tensor& a, const Tensor& b, const ElementTolerance& tolerance) {
  Sums sums = sumAll(a, b, true);
  const bool roundMasks = sums.count > 0;
  if (!roundMasks) sums = sumAll(a, b, false);
  if (sums.count == 0) return {.bothNan = sums.bothNan};
  const auto count = static_cast<double>(sums.count);
  const double norms =
      std::sqrt(sums.signal) * std::sqrt(std::max(sums.signal + 2 * sums.along + sums.error, 0.0));
  Difference figures{.count = sums.count,
                     .bothNan = sums.bothNan,
                     .signal = std::sqrt(sums.signal / count),
                     .error = std::sqrt(sums.error / count),
                     .largest = sums.largest,
                     .gain = 1 + ratio(sums.along, sums.signal),
                     .cosine = sums.error == 0 ? 1
                               : norms > 0     ? std::clamp((sums.signal + sums.along) / norms, -1.0, 1.0)
                                               : 0,
                     .lowest = std::min(sums.lowest, sums.highest),
                     .highest = sums.highest,
                     .changed = static_cast<double>(sums.changed) / count,
                     .vanished = ratio(static_cast<double>(sums.vanished), static_cast<double>(sums.nonZero)),
                     .masksDiffer = sums.oneSidedMasks > 0};
  figures.withinElements = eachIsWithin(a, b, figures, tolerance, roundMasks);
  return figures;
}

std::pair<Tensor, double> clampedTo(const Tensor& real, const Grid& grid) {
  Tensor clamped = Tensor::uninitialized(DType::Float32, real.shape());
  convertElements(real.dtype(), real.data(), DType::Float32, clamped.mutableData(), real.size());
  const auto lowest = static_cast<float>(grid.lowest), highest = static_cast<float>(grid.highest);
  const auto step = static_cast<float>(grid.step);
  int64_t outside = 0;
  for (float& x : clamped.mutableValues<float>()) {
    const float inside = x < lowest ? lowest : x > highest ? highest : x;
    outside += std::abs(x - inside) > step;
    x = inside;
  }
  return {clamped, ratio(static_cast<double>(outside), static_cast<double>(real.size()))};
}

}  // namespace opscope
