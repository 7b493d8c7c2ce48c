#include "analysis/weights/rounding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "analysis/masks.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr int64_t pairBlock = 1024;

// The gaps between a float type's values.
struct Spacing {
  double relative = 0;  // From 1 to 2.
  double least = 0;     // Among its smallest values.

  double at(double x) const {
    constexpr uint64_t exponentBits = 0x7ff0'0000'0000'0000;
    const double gap = std::bit_cast<double>(std::bit_cast<uint64_t>(x) & exponentBits) * relative;
    return gap > least ? gap : least;
  }
};

Spacing spacingOf(DType type) {
  switch (type) {
    case DType::Float32: return {0x1p-23, 0x1p-149};
    case DType::BFloat16: return {0x1p-7, 0x1p-133};
    case DType::Float16: return {0x1p-10, 0x1p-24};
    case DType::Float8E4M3FN: return {0x1p-3, 0x1p-9};
    case DType::Float8E4M3FNUZ: return {0x1p-3, 0x1p-10};
    case DType::Float8E5M2: return {0x1p-2, 0x1p-16};
    case DType::Float8E5M2FNUZ: return {0x1p-2, 0x1p-17};
    default: return {};
  }
}

// Whether `test(x, y, count)` holds for each block of the two tensors' values.
template <class T, class Test>
bool holdsForBlocks(const Tensor& a, const Tensor& b, const Test& test) {
  std::array<T, pairBlock> x, y;
  for (int64_t start = 0; start < a.size(); start += pairBlock) {
    const auto count = static_cast<int>(std::min(pairBlock, a.size() - start));
    convertElements(a.dtype(), &a.bytes()[start * elementSize(a.dtype())], dtypeOf<T>(), x.data(), count);
    convertElements(b.dtype(), &b.bytes()[start * elementSize(b.dtype())], dtypeOf<T>(), y.data(), count);
    if (!test(x.data(), y.data(), count)) return false;
  }
  return true;
}

bool isSameValue(double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); }

}  // namespace

bool haveEqualValues(const Tensor& a, const Tensor& b) {
  if (a.dtype() == b.dtype() && asText(a.bytes()) == asText(b.bytes())) return true;
  const auto areEqual = [](const auto* x, const auto* y, int count) { return std::equal(x, x + count, y); };
  // Doubles cannot tell large integers apart.
  if (isInteger(a.dtype()) && isInteger(b.dtype()) && !holdsForBlocks<int64_t>(a, b, areEqual)) return false;
  return holdsForBlocks<double>(a, b, [](const double* x, const double* y, int count) {
    return std::equal(x, x + count, y, isSameValue);
  });
}

bool isRoundingOf(const Tensor& source, const Tensor& rounded, DType type) {
  const Spacing spacing = spacingOf(type);
  const bool isArithmetic = type == DType::Float32;
  const double steps = isArithmetic ? 2 : 0.5;
  // A float16 and a bfloat16 may be two roundings of one value.
  const Spacing ofSource = elementSize(source.dtype()) == 2 ? spacingOf(source.dtype()) : Spacing();
  const double lowest = lowestValue(type);
  const bool clampsMasks = rounded.dtype() == type && source.dtype() != type;
  return holdsForBlocks<double>(source, rounded, [&](const double* x, const double* y, int count) {
    if (rounded.dtype() != type && !isArithmetic) {
      std::array<double, pairBlock> narrow, again;
      convertElements(DType::Float64, y, type, narrow.data(), count);
      convertElements(type, narrow.data(), DType::Float64, again.data(), count);
      if (!std::equal(y, y + count, again.data(), isSameValue)) return false;
    }
    const auto isNear = [&](int i) {
      const double gap = std::abs(x[i] - y[i]);
      return (gap <= steps * spacing.at(x[i]) + ofSource.at(x[i]) / 2) & (gap < HUGE_VAL);
    };
    int near = 0;
    for (int i = 0; i < count; ++i) near += isNear(i) ? 1 : 0;
    for (int i = 0; near < count && i < count; ++i) {
      const bool isMask = clampsMasks && x[i] < lowest && isMaskValue(x[i]) && isBottomValue(y[i]);
      if (!isNear(i) && !isSameValue(x[i], y[i]) && !isMask) return false;
    }
    return true;
  });
}

}  // namespace opscope
