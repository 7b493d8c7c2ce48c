#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"

namespace opscope::cpu {
namespace {

template <class T, class Term>
double sumOver(const T* x, int64_t length, Term term) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < length; ++i) sum += term(x[i]);
  return sum;
}

// A NaN is left out of the maximum, but it reaches the sum, and through that the whole row.
template <class T>
void softmaxRows(const T* x, int64_t rows, int64_t length, bool logarithm, T* result) {
  const auto forEachRow = [&](auto work) {
    for (int64_t row = 0; row < rows; ++row) work(x + row * length, result + row * length);
  };
  forEachRow([&](const T* in, T* out) {
    T top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < length; ++i) top = in[i] > top ? in[i] : top;
    for (int64_t i = 0; i < length; ++i) out[i] = in[i] - top;
  });
  if (logarithm) {
    return forEachRow([&](const T*, T* out) {
      const auto shift = static_cast<T>(std::log(sumOver(out, length, [](T v) { return math::exp(v); })));
      for (int64_t i = 0; i < length; ++i) out[i] -= shift;
    });
  }
  // One loop over all rows fills the vectors however short the rows are.
  for (int64_t i = 0; i < rows * length; ++i) result[i] = math::exp(result[i]);
  forEachRow([&](const T*, T* out) {
    const auto sum = static_cast<T>(sumOver(out, length, [](T v) { return v; }));
    for (int64_t i = 0; i < length; ++i) out[i] /= sum;
  });
}

template <class T>
void normalizeRow(const T* x, int64_t length, const prim::Normalize& rule, T* result) {
  const auto count = static_cast<double>(length);
  const double mean = rule.center ? sumOver(x, length, [](T v) { return v; }) / count : 0;
  const double variance = sumOver(x, length, [=](T v) { return (v - mean) * (v - mean); }) / count;
  const double scale = 1 / std::sqrt(variance + rule.epsilon);
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) result[i] = static_cast<T>((x[i] - mean) * scale);
}

}  // namespace

void runWide(const prim::Softmax& softmax, Operands operands, Tensor& result) {
  const Tensor& x = operands[0];
  const AxisSplit split(x.shape(), softmax.axis);
  if (split.inner != 1) {
    const prim::Transpose swap{{0, 2, 1}};
    const Ints shape{split.outer, split.length, split.inner};
    const Tensor lines = transposed(x.reshaped(shape), swap.permutation);
    Tensor shares = Tensor::uninitialized(x.dtype(), lines.shape()), target = result.reshaped(shape);
    runWide(prim::Softmax{2, softmax.logarithm}, {&lines, 1}, shares);
    return run(swap, {&shares, 1}, target);
  }
  const int64_t rowsAtOnce = std::max<int64_t>(2048 / split.length, 1);
  withFloatType(x.dtype(), [&]<class T>(T) {
    parallelFor(split.outer, split.length * 8, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += rowsAtOnce) {
        vectorized<softmaxRows<T>>()(elements<T>(x) + row * split.length, std::min(rowsAtOnce, end - row),
                                     split.length, softmax.logarithm,
                                     mutableElements<T>(result) + row * split.length);
      }
    });
  });
}

void runWide(const prim::Normalize& normalize, Operands operands, Tensor& result) {
  const AxisSplit split(result.shape(), normalize.firstAxis, result.rank());
  withFloatType(result.dtype(), [&]<class T>(T) {
    parallelFor(split.outer, split.length * 4, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * split.length; at < end * split.length; at += split.length) {
        vectorized<normalizeRow<T>>()(elements<T>(operands[0]) + at, split.length, normalize,
                                      mutableElements<T>(result) + at);
      }
    });
  });
}

}  // namespace opscope::cpu
