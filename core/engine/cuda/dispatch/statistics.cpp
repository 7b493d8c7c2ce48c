#include <algorithm>

#include "engine/cuda/dispatch/dispatch.h"
#include "tensor/bins.h"

namespace opscope::cuda {
namespace {

Scan scanOf(const Tensor& buffer) {
  constexpr int64_t mostBlocks = 1024, leastPerBlock = 16 * threadsPerBlock;
  return {buffer.data(), buffer.dtype(), bytesOf(buffer.dtype()), buffer.size(),
          std::min(partsOf(buffer.size(), leastPerBlock), mostBlocks)};
}

// The host adds the blocks' tallies in order, so the result is the same on every run.
template <class T>
Tally<T> tally(const Queue& queue, const Scan& scan, T factor, T origin) {
  std::vector<Tally<T>> ofBlocks(scan.blocks);
  const Tensor memory = queue.allocate(DType::UInt8, {scan.blocks, sizeof(Tally<T>)});
  queue.launch(TallyElements<T>{scan, factor, origin, addressOf<Tally<T>>(memory)});
  queue.gpu().download(ofBlocks.data(), memory.data(), memory.byteSize());
  Tally<T> all = Tally<T>::empty();
  for (const Tally<T>& one : ofBlocks) all = all + one;
  return all;
}

// The narrower of the two types that holds each of the buffer's values.
DType scanTypeOf(const Tensor& buffer) {
  return buffer.dtype() == DType::Float32 || bytesOf(buffer.dtype()) <= 2 ? DType::Float32 : DType::Float64;
}

// The first pass finds the range and the sum. The second measures from near the mean, so that the sums lose
// little when they are subtracted, and in units that keep the squares of huge and of tiny values in range.
template <class T>
Statistics statisticsIn(const Queue& queue, const Scan& scan) {
  const Tally<T> range = tally<T>(queue, scan, 1, 0);
  Statistics statistics{scan.count, range.nan, scan.count - range.finite - range.nan, range.zeros, NAN, NAN,
                        NAN,        NAN};
  if (range.finite == 0) return statistics;
  const bool overflows = !std::isfinite(range.sum);
  if (overflows && std::is_same_v<T, float>) return statisticsIn<double>(queue, scan);
  const double unit =
      std::ldexp(1.0, std::ilogb(std::max<double>({-range.min, range.max, std::numeric_limits<T>::min()})));
  const auto count = static_cast<double>(range.finite);
  const auto origin =
      static_cast<T>(std::clamp<double>(overflows ? 0 : range.sum / count, range.min, range.max) / unit);
  const Tally<T> moments = tally(queue, scan, static_cast<T>(1 / unit), origin);
  statistics.min = range.min;
  statistics.max = range.max;
  statistics.mean = overflows ? (origin + moments.sum / count) * unit : range.sum / count;
  statistics.std =
      std::sqrt(std::max(moments.squares - moments.sum * moments.sum / count, 0.0) / count) * unit;
  return statistics;
}

// The least value that passes a test which all greater ones pass too, and infinity does.
template <class T>
T leastPassing(const std::function<bool(T)>& passes) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  const auto valueAt = [](Bits rank) { return math::fromBits<T>(rank >= sign ? rank - sign : ~rank); };
  Bits high = math::fromBits<Bits>(std::numeric_limits<T>::infinity()) + sign, low = ~high;
  while (low + 1 < high) {
    const Bits middle = low + (high - low) / 2;
    (passes(valueAt(middle)) ? high : low) = middle;
  }
  return valueAt(high);
}

}  // namespace

Statistics computeStatistics(const Queue& queue, const Tensor& buffer) {
  return scanTypeOf(buffer) == DType::Float32 ? statisticsIn<float>(queue, scanOf(buffer))
                                              : statisticsIn<double>(queue, scanOf(buffer));
}

// With the edges worked out here, each value falls into the same bin as on the CPU.
Ints computeHistogram(const Queue& queue, const Tensor& buffer, double lowest, double highest, int count) {
  const Bins bins(lowest, highest, count);
  const Tensor counts = queue.filled(DType::Int64, {count}, 0);
  withFloatType(scanTypeOf(buffer), [&]<class T>(T) {
    std::vector<double> edges(count + 1);
    for (int bin = 0; bin <= count; ++bin)
      edges[bin] = leastPassing<T>([&](T x) { return x >= lowest && bins.indexOf(x) >= bin; });
    const Tensor uploaded = queue.upload(Tensor::fromDoubles(scanTypeOf(buffer), {count + 1}, edges));
    queue.launch(CountBins<T>{scanOf(buffer), addressOf<T>(uploaded), count, addressOf<Counter>(counts)});
  });
  return queue.download(counts).toInts();
}

Ints findLargest(const Queue& queue, const Tensor& buffer, size_t count) {
  const Scan scan = scanOf(buffer);
  Ints indices;
  withFloatType(scanTypeOf(buffer), [&]<class T>(T) {
    std::vector<Ranked<T>> ranked(scan.blocks * count);
    const Tensor memory = queue.allocate(DType::UInt8, {std::ssize(ranked), sizeof(Ranked<T>)});
    queue.launch(RankElements<T>{scan, static_cast<int64_t>(count), addressOf<Ranked<T>>(memory)});
    queue.gpu().download(ranked.data(), memory.data(), memory.byteSize());
    std::sort(ranked.begin(), ranked.end());
    for (size_t i = 0; i < count && ranked[i] < Ranked<T>::afterAll(); ++i)
      indices.push_back(ranked[i].index);
  });
  return indices;
}

std::optional<int64_t> findNonFinite(const Queue& queue, const Tensor& buffer, int64_t start) {
  const std::optional<int64_t> distance = queue.findFault([&](Counter* counter) {
    withFloatType(scanTypeOf(buffer), [&]<class T>(T) {
      queue.launch(FindNonFinite<T>{scanOf(buffer), start, counter});
    });
  });
  if (!distance) return std::nullopt;
  return (start + *distance) % buffer.size();
}

}  // namespace opscope::cuda
