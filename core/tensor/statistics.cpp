#include "tensor/statistics.h"

#include <array>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/error.h"
#include "base/parallel.h"
#include "base/simd.h"
#include "tensor/bins.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr int64_t blockSize = 2048;  // Stays in the first-level cache between passes.
constexpr int64_t blocksPerChunk = 32;
constexpr double infinity = std::numeric_limits<double>::infinity();

// Deviations are in units of `scale`, so that the squares of huge and of tiny doubles stay in range.
struct Summary {
  int64_t finite = 0;
  int64_t nan = 0;
  int64_t zeros = 0;
  double min = infinity;
  double max = -infinity;
  double mean = 0;
  double squaredDeviations = 0;
  double scale = 0;

  // Chan's rule for the variance of a union.
  void add(const Summary& other) {
    nan += other.nan;
    zeros += other.zeros;
    if (other.finite == 0) return;
    const auto share = static_cast<double>(other.finite) / static_cast<double>(finite + other.finite);
    const double unit = std::max(scale, other.scale);
    const auto square = [](double x) { return x * x; };
    const double gap = other.mean / unit - mean / unit;
    squaredDeviations = squaredDeviations * square(scale / unit) +
                        other.squaredDeviations * square(other.scale / unit) +
                        square(gap) * static_cast<double>(finite) * share;
    mean = (mean / unit + gap * share) * unit;
    scale = unit;
    finite += other.finite;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

template <class T>
bool isFinite(T x) {
  return std::abs(x) <= std::numeric_limits<T>::max();
}

template <class T>
Summary summarize(const T* values, int count) {
  constexpr T top = std::numeric_limits<T>::infinity();
  int finite = 0, nan = 0, zeros = 0;
  T min = top, max = -top;
#pragma omp simd reduction(+ : finite, nan, zeros) reduction(min : min) reduction(max : max)
  for (int i = 0; i < count; ++i) {
    const T x = values[i];
    finite += isFinite(x);
    nan += std::isnan(x);
    zeros += x == 0;
    const T low = isFinite(x) ? x : top;
    const T high = isFinite(x) ? x : -top;
    min = low < min ? low : min;
    max = high > max ? high : max;
  }
  Summary summary{.finite = finite, .nan = nan, .zeros = zeros, .min = min, .max = max};
  if (finite == 0) return summary;
  const double largest = std::max({-summary.min, summary.max, std::numeric_limits<double>::min()});
  summary.scale = std::ldexp(1.0, std::ilogb(largest));
  const double inverse = 1 / summary.scale;
  // Measured from a value within the block's range, the sums lose little when they are subtracted.
  const T origin = std::clamp<T>(0, min, max);
  const double scaledOrigin = origin * inverse;
  double sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (int i = 0; i < count; ++i) {
    const T x = isFinite(values[i]) ? values[i] : origin;
    const double deviation = x * inverse - scaledOrigin;
    sum += deviation;
    squares += deviation * deviation;
  }
  summary.mean = (scaledOrigin + sum / finite) * summary.scale;
  summary.squaredDeviations = std::max(squares - sum * sum / finite, 0.0);
  return summary;
}

// Elements that belong in no bin get the index past the last.
template <class T>
void findBins(const T* values, int count, Bins bins, int32_t* indices) {
#pragma omp simd
  for (int i = 0; i < count; ++i) indices[i] = bins.indexOf(values[i]);
}

// Calls visit(values, count) for blocks [first, end), as floats or doubles.
template <class Visit>
void visitBlocks(const Tensor& tensor, int64_t first, int64_t end, const Visit& visit) {
  const DType dtype = tensor.dtype();
  const auto visitAs = [&]<class T>(T) {
    std::array<T, blockSize> converted;
    for (int64_t start = first * blockSize; start < std::min(end * blockSize, tensor.size());
         start += blockSize) {
      const auto count = static_cast<int>(std::min(blockSize, tensor.size() - start));
      const void* source = tensor.bytes().data() + start * elementSize(dtype);
      if (dtype != dtypeOf<T>()) convertElements(dtype, source, dtypeOf<T>(), converted.data(), count);
      visit(dtype == dtypeOf<T>() ? static_cast<const T*>(source) : converted.data(), count);
    }
  };
  if (dtype == DType::Float32 || elementSize(dtype) <= 2) return visitAs(0.0F);
  visitAs(0.0);
}

int64_t countBlocks(const Tensor& tensor) {
  if (!isReal(tensor.dtype())) unsupported("{} tensors have no statistics", dtypeName(tensor.dtype()));
  return (tensor.size() + blockSize - 1) / blockSize;
}

}  // namespace

Statistics computeStatistics(const Tensor& tensor) {
  // Chunks are fixed, so the result does not depend on the number of threads.
  std::vector<Summary> chunks((countBlocks(tensor) + blocksPerChunk - 1) / blocksPerChunk);
  parallelFor(std::ssize(chunks), blockSize * blocksPerChunk, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      visitBlocks(tensor, chunk * blocksPerChunk, (chunk + 1) * blocksPerChunk,
                  [&]<class T>(const T* values, int count) {
                    chunks[chunk].add(vectorized<summarize<T>>()(values, count));
                  });
    }
  });
  Summary all;
  for (const Summary& chunk : chunks) all.add(chunk);
  const auto ifAny = [&](double value) { return all.finite > 0 ? value : std::nan(""); };
  return {.count = tensor.size(),
          .nan = all.nan,
          .inf = tensor.size() - all.finite - all.nan,
          .zeros = all.zeros,
          .min = ifAny(all.min),
          .max = ifAny(all.max),
          .mean = ifAny(all.mean),
          .std = ifAny(std::sqrt(all.squaredDeviations / static_cast<double>(all.finite)) * all.scale)};
}

std::vector<int64_t> computeHistogram(const Tensor& tensor, double lowest, double highest, int bins) {
  std::vector<int64_t> counts(std::max(bins, 0));
  const int64_t blocks = countBlocks(tensor);
  if (bins <= 0 || !isFinite(lowest) || !isFinite(highest)) return counts;
  std::mutex mutex;
  parallelFor(blocks, blockSize, [&](int64_t begin, int64_t end) {
    // Neighbours often share a bin. With a counter each, they do not wait for one another.
    constexpr int copies = 4;
    std::vector<int64_t> own((bins + int64_t{1}) * copies);
    std::array<int32_t, blockSize> indices;
    visitBlocks(tensor, begin, end, [&]<class T>(const T* values, int count) {
      vectorized<findBins<T>>()(values, count, {lowest, highest, bins}, indices.data());
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) ++own[int64_t{indices[i]} * copies + (i & (copies - 1))];
    });
    const std::lock_guard lock(mutex);
    for (int64_t i = 0; i < int64_t{bins} * copies; ++i) counts[i / copies] += own[i];
  });
  return counts;
}

}  // namespace opscope
