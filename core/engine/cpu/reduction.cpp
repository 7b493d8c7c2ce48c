#include "engine/cpu/kernels.h"
#include "engine/math/totals.h"

namespace opscope::cpu {
namespace {

// What a reduction of no elements gives.
Tensor identityOf(ReduceKind kind, DType dtype) {
  if (kind == ReduceKind::Mean && isFloat(dtype)) return Tensor::scalar(dtype, NAN);
  if (kind != ReduceKind::Min && kind != ReduceKind::Max)
    return Tensor::scalar(dtype, kind == ReduceKind::Prod);
  if (isFloat(dtype)) return Tensor::scalar(dtype, kind == ReduceKind::Min ? INFINITY : -INFINITY);
  return Tensor::scalar(dtype, kind == ReduceKind::Min ? highestValue(dtype) : lowestValue(dtype));
}

constexpr int64_t lanes = 32;
constexpr int64_t stripWidth = 256;

// totals[i] is column i of `rows` rows, combined.
template <BinaryKind kind, class T, class Sum>
void combineRows(const T* x, int64_t rows, int64_t stride, int64_t width, Sum* totals) {
  for (int64_t i = 0; i < width; ++i) totals[i] = x[i];
  for (int64_t row = 1; row < rows; ++row) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) totals[i] = math::binary<Sum>(kind, totals[i], x[row * stride + i]);
  }
}

template <BinaryKind kind, class Sum, class T>
Sum combineLine(const T* x, int64_t length) {
  Sum total = x[0];
  int64_t done = 1;
  if (length >= lanes) {
    std::array<Sum, lanes> totals;
    combineRows<kind>(x, length / lanes, lanes, lanes, totals.data());
    std::array<Sum, 4> quarters;
    combineRows<kind>(totals.data(), lanes / 4, 4, 4, quarters.data());
    combineRows<kind>(quarters.data(), 4, 1, 1, &total);
    done = length / lanes * lanes;
  }
  for (; done < length; ++done) total = math::binary<Sum>(kind, total, x[done]);
  return total;
}

int64_t countStrips(const AxisSplit& split) { return (split.inner + stripWidth - 1) / stripWidth; }

template <BinaryKind kind, class T>
void reduceStrips(const T* x, const AxisSplit& split, bool mean, T* result, int64_t begin, int64_t end) {
  using Sum = std::conditional_t<kind == BinaryKind::Add, math::Total<T>, T>;
  const auto finish = [&](Sum total) {
    return static_cast<T>(mean ? total / static_cast<Sum>(split.length) : total);
  };
  if (split.inner == 1) {
    for (int64_t i = begin; i < end; ++i)
      result[i] = finish(combineLine<kind, Sum>(x + i * split.length, split.length));
    return;
  }
  std::array<Sum, stripWidth> totals;
  for (int64_t item = begin; item < end; ++item) {
    const int64_t outer = item / countStrips(split), first = item % countStrips(split) * stripWidth;
    const int64_t width = std::min(stripWidth, split.inner - first);
    const T* rows = x + outer * split.length * split.inner + first;
    T* strip = result + outer * split.inner + first;
    if (std::is_same_v<T, float> && split.length <= math::mostRowsInFloat) {
      combineRows<kind>(rows, split.length, split.inner, width, strip);
      std::transform(strip, strip + width, strip, finish);
    } else {
      combineRows<kind>(rows, split.length, split.inner, width, totals.data());
      std::transform(totals.begin(), totals.begin() + width, strip, finish);
    }
  }
}

template <class T>
auto stripReducer(ReduceKind kind) {
  const auto pick = []<BinaryKind combiner>() {
    if constexpr (std::is_same_v<T, float>)
      return vectorized<reduceStrips<combiner, T>>();
    else
      return &reduceStrips<combiner, T>;
  };
  switch (kind) {
    case ReduceKind::Prod: return pick.template operator()<BinaryKind::Mul>();
    case ReduceKind::Min: return pick.template operator()<BinaryKind::Min>();
    case ReduceKind::Max: return pick.template operator()<BinaryKind::Max>();
    default: return pick.template operator()<BinaryKind::Add>();
  }
}

// Makes the axes neighbours, by a transpose if others lie between them.
AxisSplit bringTogether(Tensor& x, const Ints& axes) {
  Ints kept, reduced;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool reduces = x.shape()[axis] != 1 && std::binary_search(axes.begin(), axes.end(), axis);
    (reduces ? reduced : kept).push_back(axis);
  }
  if (reduced.empty()) return {x.shape(), 0, 0};
  const AxisSplit split(x.shape(), reduced.front(), reduced.back() + 1);
  if (split.length == product(permuted(x.shape(), reduced))) return split;
  const int64_t first = std::ssize(kept);
  kept.insert(kept.end(), reduced.begin(), reduced.end());
  x = transposed(x, kept);
  return {x.shape(), first, x.rank()};
}

// Calls visit(offset of the first element, index of the line) for each line along the split's axis.
template <class Visit>
void forEachLine(const AxisSplit& split, const Visit& visit) {
  parallelFor(split.outer * split.inner, split.length * 4, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      visit(line / split.inner * split.length * split.inner + line % split.inner, line);
    }
  });
}

}  // namespace

void run(const prim::Reduce& reduce, Operands operands, Tensor& result) {
  if (operands[0].size() == 0) return fill(result, identityOf(reduce.kind, result.dtype()));
  Tensor x = widened(operands[0]);
  const AxisSplit split = bringTogether(x, reduce.axes);
  withWideResult(result, [&](Tensor& wide) {
    withComputeType(x.dtype(), [&]<class T>(T) {
      const int64_t cost = split.length * std::min(split.inner, stripWidth);
      parallelFor(split.outer * countStrips(split), cost, [&](int64_t begin, int64_t end) {
        stripReducer<T>(reduce.kind)(elements<T>(x), split, reduce.kind == ReduceKind::Mean,
                                     mutableElements<T>(wide), begin, end);
      });
    });
  });
}

void runWide(const prim::ArgReduce& reduce, Operands operands, Tensor& result) {
  const AxisSplit split(operands[0].shape(), reduce.axis);
  if (split.length == 0)
    malformed("an empty axis has no {} element", reduce.largest ? "largest" : "smallest");
  withComputeType(operands[0].dtype(), [&]<class T>(T) {
    forEachLine(split, [&](int64_t offset, int64_t line) {
      const T* x = elements<T>(operands[0]) + offset;
      int64_t best = 0;
      for (int64_t i = 1; i < split.length; ++i) {
        if (math::displaces(x[i * split.inner], x[best * split.inner], reduce.largest, reduce.lastOnTies))
          best = i;
      }
      mutableElements<int64_t>(result)[line] = best;
    });
  });
}

void run(const prim::Cumulative& cumulative, Operands operands, Tensor& result) {
  const Tensor x = widened(operands[0]);
  const Tensor identity = widened(identityOf(cumulative.kind, result.dtype()));
  const AxisSplit split(x.shape(), cumulative.axis);
  withWideResult(result, [&](Tensor& wide) {
    withComputeType(x.dtype(), [&]<class T>(T) {
      forEachLine(split, [&](int64_t offset, int64_t) {
        T total = *elements<T>(identity);
        for (int64_t i = 0; i < split.length; ++i) {
          const int64_t at = offset + (cumulative.reverse ? split.length - 1 - i : i) * split.inner;
          const T value = elements<T>(x)[at];
          const T next = i == 0 ? value : math::binary(math::combinerOf(cumulative.kind), total, value);
          mutableElements<T>(wide)[at] = cumulative.exclusive ? total : next;
          total = next;
        }
      });
    });
  });
}

}  // namespace opscope::cpu
