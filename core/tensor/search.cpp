#include "tensor/search.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <queue>

#include "base/parallel.h"
#include "base/simd.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

// Calls visit(index, value) for the elements in [first, end) until it returns false.
template <class Visit>
void scan(const Tensor& tensor, int64_t first, int64_t end, const Task& task, Visit visit) {
  std::vector<double> block(1 << 14);
  for (; first < end; first += std::ssize(block)) {
    task.throwIfCancelled();
    const int64_t count = std::min(std::ssize(block), end - first);
    convertElements(tensor.dtype(), &tensor.bytes()[first * elementSize(tensor.dtype())], DType::Float64,
                    block.data(), count);
    for (int64_t i = 0; i < count; ++i) {
      if (!visit(first + i, block[i])) return;
    }
  }
}

// An IEEE float is NaN or Inf if all the bits of its exponent are set.
template <class Bits>
bool hasFullExponent(const Bits* elements, int64_t count, Bits exponent) {
  Bits found = 0;
  for (int64_t i = 0; i < count; ++i) found |= (elements[i] & exponent) == exponent ? 1 : 0;
  return found != 0;
}

template <class Bits>
bool lacksFullExponent(const Tensor& tensor, Bits exponent) {
  std::atomic<bool> found = false;
  parallelFor(tensor.size(), 1, [&](int64_t first, int64_t end) {
    if (vectorized<hasFullExponent<Bits>>()(tensor.values<Bits>().data() + first, end - first, exponent))
      found = true;
  });
  return !found;
}

// Most tensors are, and the common types tell at the speed of memory.
bool isKnownToBeFinite(const Tensor& tensor) {
  if (tensor.dtype() == DType::Float32) return lacksFullExponent<uint32_t>(tensor, 0x7f800000);
  if (tensor.dtype() == DType::Float16) return lacksFullExponent<uint16_t>(tensor, 0x7c00);
  return tensor.dtype() == DType::BFloat16 && lacksFullExponent<uint16_t>(tensor, 0x7f80);
}

}  // namespace

Ints findLargest(const Tensor& tensor, size_t count, const Task& task) {
  if (count == 0) return {};
  // The heap's top is the weakest kept: the smallest value, and of equal ones the latest.
  std::priority_queue<std::pair<double, int64_t>> kept;
  scan(tensor, 0, tensor.size(), task, [&](int64_t index, double value) {
    if (kept.size() < count ? !std::isnan(value) : -value < kept.top().first) {
      kept.emplace(-value, index);
      if (kept.size() > count) kept.pop();
    }
    return true;
  });
  Ints indices(kept.size());
  for (; !kept.empty(); kept.pop()) indices[kept.size() - 1] = kept.top().second;
  return indices;
}

std::optional<int64_t> findNonFinite(const Tensor& tensor, int64_t start, const Task& task) {
  if (isKnownToBeFinite(tensor)) return std::nullopt;
  std::optional<int64_t> found;
  const auto look = [&](int64_t index, double value) {
    if (!std::isfinite(value)) found = index;
    return !found;
  };
  scan(tensor, start, tensor.size(), task, look);
  if (!found) scan(tensor, 0, start, task, look);
  return found;
}

}  // namespace opscope
