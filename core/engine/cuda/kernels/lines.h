#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/walk.h"
#include "engine/math/totals.h"

// Kernels that work along one axis of [outer, length, inner].
namespace opscope::cuda {

// Each line, or each part of a long one, has a team of threads. Teams are numbered [outer, part, inner].
struct Lines {
  // One thread's view of its team's line. It is empty for a thread past the last team.
  struct Line {
    int64_t index;
    int64_t offset;
    int64_t length;
    int member;
  };

  int64_t count;
  int64_t length;
  int64_t partLength;
  Divisor parts;
  Divisor inner;
  int teamShift;
  bool packed;  // Every line is a whole number of aligned packs.

  constexpr int team() const { return 1 << teamShift; }

  template <class Shared>
  Grid grid() const {
    return {partsOf(count, threadsPerBlock >> teamShift), teamSharedBytes<Shared>};
  }

  OPSCOPE_DEVICE Line lineOf(const Block& block, int thread) const {
    const int64_t index = (block.index * threadsPerBlock + thread) >> teamShift;
    int64_t outer = index;
    const int64_t column = inner.peel(outer);
    const int64_t start = parts.peel(outer) * partLength;
    return {index, (outer * length + start) * inner.value() + column,
            index < count ? math::minimum(partLength, length - start) : 0, thread & (team() - 1)};
  }

  // Calls visit(position along the line, value) for the thread's share of it, in order.
  template <class T, class Visit>
  OPSCOPE_DEVICE void read(const T* x, const Line& line, const Visit& visit) const {
    if (!packed) {
      OPSCOPE_UNROLL_BY_FOUR
      for (int64_t i = line.member; i < line.length; i += team())
        visit(i, x[line.offset + i * inner.value()]);
      return;
    }
    constexpr int width = Pack<T>::width;
    OPSCOPE_UNROLL_BY_FOUR
    for (int64_t i = line.member * width; i < line.length; i += team() * width) {
      const auto pack = loadAt<Pack<T>>(x + line.offset + i, 0);
      OPSCOPE_UNROLL
      for (int lane = 0; lane < width; ++lane) visit(i + lane, pack.lanes[lane]);
    }
  }

  // Gives every thread its line's sum of term(thread, value).
  template <class T, class Term>
  OPSCOPE_DEVICE void sum(const Block& block, const T* x, PerThread<double>& sums, const Term& term) const {
    block.phase([&](int thread) {
      double own = 0;
      read(x, lineOf(block, thread), [&](int64_t, T value) { own += term(thread, value); });
      sums[thread] = own;
    });
    combineInTeams(block, team(), sums, [](double a, double b) { return a + b; });
  }

  template <class T, class Function>
  OPSCOPE_DEVICE void map(const Line& line, const T* x, T* result, const Function& function) const {
    for (int64_t i = line.member; i < line.length; i += team()) {
      const int64_t at = line.offset + i * inner.value();
      result[at] = function(x[at]);
    }
  }
};

// With constant kinds, so that the rest of math::binary is not compiled.
template <class T>
OPSCOPE_DEVICE T combine(ReduceKind kind, T a, T b) {
  if (kind == ReduceKind::Min) return math::minimum(a, b);
  if (kind == ReduceKind::Max) return math::maximum(a, b);
  return kind == ReduceKind::Prod ? math::binary(BinaryKind::Mul, a, b) : math::binary(BinaryKind::Add, a, b);
}

template <class T>
struct ReduceLines {
  using Total = math::Total<T>;

  const T* x;
  Lines lines;
  ReduceKind kind;
  Total identity;
  bool roundsEachStep;  // To T.
  int64_t divisor;
  void* result;
  int resultBytes;  // 8 for totals, 4 for float or int32_t.

  Grid grid() const { return lines.grid<Total>(); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Total> own;
    block.phase([&](int thread) {
      Total total = identity;
      lines.read(x, lines.lineOf(block, thread), [&](int64_t, T value) {
        total = combine<Total>(kind, total, value);
        if (roundsEachStep) total = static_cast<T>(total);
      });
      own[thread] = total;
    });
    combineInTeams(block, lines.team(), own, [&](Total a, Total b) { return combine(kind, a, b); });
    block.phase([&](int thread) {
      const Lines::Line line = lines.lineOf(block, thread);
      if (line.member != 0 || line.length == 0) return;
      const Total total = own[thread] / static_cast<Total>(divisor);
      if (resultBytes == sizeof(Total)) return storeAt(result, line.index, total);
      storeAt(result, line.index,
              static_cast<std::conditional_t<std::is_integral_v<T>, int32_t, float>>(total));
    });
  }
};

template <class T>
struct ArgReduceLines {
  struct Candidate {
    T value;
    int64_t position;  // -1 for none.
  };

  const T* x;
  int64_t* result;
  Lines lines;
  bool largest;
  bool lastOnTies;

  Grid grid() const { return lines.grid<Candidate>(); }

  OPSCOPE_DEVICE Candidate better(const Candidate& a, const Candidate& b) const {
    const Candidate earlier = a.position < b.position ? a : b, later = a.position < b.position ? b : a;
    return earlier.position < 0 || math::displaces(later.value, earlier.value, largest, lastOnTies) ? later
                                                                                                    : earlier;
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Candidate> best;
    block.phase([&](int thread) {
      best[thread] = {0, -1};
      lines.read(x, lines.lineOf(block, thread), [&](int64_t i, T value) {
        best[thread] = better(best[thread], {value, i});
      });
    });
    combineInTeams(block, lines.team(), best,
                   [&](const Candidate& a, const Candidate& b) { return better(a, b); });
    block.phase([&](int thread) {
      const Lines::Line line = lines.lineOf(block, thread);
      if (line.member == 0 && line.length > 0) result[line.index] = best[thread].position;
    });
  }
};

// A thread for each line, so that floats are added in the CPU's order.
template <class T>
struct AccumulateLines {
  const T* x;
  T* result;
  int64_t count;
  int64_t length;
  Divisor inner;
  ReduceKind kind;
  T identity;
  bool exclusive;
  bool reverse;

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t outer) {
      const int64_t column = inner.peel(outer);
      T total = identity;
      for (int64_t i = 0; i < length; ++i) {
        const int64_t at = (outer * length + (reverse ? length - 1 - i : i)) * inner.value() + column;
        const T next = i == 0 ? x[at] : combine(kind, total, x[at]);
        result[at] = exclusive ? total : next;
        total = next;
      }
    });
  }
};

template <class T>
struct SoftmaxLines {
  const T* x;
  T* result;
  Lines lines;
  bool logarithm;

  Grid grid() const { return lines.grid<double>(); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<T> top;
    block.phase([&](int thread) {
      top[thread] = -INFINITY;
      lines.read(x, lines.lineOf(block, thread),
                 [&](int64_t, T value) { top[thread] = math::maximum(top[thread], value); });
    });
    combineInTeams(block, lines.team(), top, [](T a, T b) { return math::maximum(a, b); });
    PerThread<double> sums;
    lines.sum(block, x, sums, [&](int thread, T value) { return math::exp(value - top[thread]); });
    block.phase([&](int thread) {
      const auto whole = static_cast<T>(logarithm ? std::log(sums[thread]) : sums[thread]);
      lines.map(lines.lineOf(block, thread), x, result, [&](T value) {
        return logarithm ? value - top[thread] - whole : math::exp(value - top[thread]) / whole;
      });
    });
  }
};

template <class T>
struct NormalizeLines {
  const T* x;
  T* result;
  Lines lines;
  double epsilon;
  bool center;

  Grid grid() const { return lines.grid<double>(); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    const auto count = static_cast<double>(lines.length);
    PerThread<double> means, squares;
    if (center) lines.sum(block, x, means, [](int, T value) { return value; });
    block.phase([&](int thread) { means[thread] = center ? means[thread] / count : 0; });
    lines.sum(block, x, squares,
              [&](int thread, T value) { return (value - means[thread]) * (value - means[thread]); });
    block.phase([&](int thread) {
      const double scale = 1 / std::sqrt(squares[thread] / count + epsilon);
      lines.map(lines.lineOf(block, thread), x, result,
                [&](T value) { return static_cast<T>((value - means[thread]) * scale); });
    });
  }
};

template <class T>
struct ResampleLines {
  const T* x;
  const int64_t* positions;
  const T* weights;
  T* result;
  int64_t count;
  int64_t length;
  int64_t taps;
  Divisor outputs;
  Divisor inner;
  Counter* firstFault;  // Among the positions.

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t i) {
      int64_t outer = i;
      const int64_t column = inner.peel(outer);
      const int64_t first = outputs.peel(outer) * taps;
      T sum = 0;
      for (int64_t tap = first; tap < first + taps; ++tap) {
        const int64_t position = positions[tap];
        if (position >= length) return lowerAtomically(firstFault, tap);
        if (position >= 0) sum += weights[tap] * x[(outer * length + position) * inner.value() + column];
      }
      result[i] = sum;
    });
  }
};

}  // namespace opscope::cuda
