#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/sums.h"
#include "engine/cuda/kernels/walk.h"

// Kernels that work along one axis of [outer, length, inner].
namespace opscope::cuda {

// Each line, or each part of a long one, has a team of threads. Teams are numbered [outer, part, inner].
struct Lines {
  // One thread's view of its team's line. It is empty for a thread past the last team.
  struct Line {
    int64_t index;
    int64_t start;  // Of its part.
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
    return {index, start, (outer * length + start) * inner.value() + column,
            index < count ? math::minimum(partLength, length - start) : 0, thread & (team() - 1)};
  }

  // Calls visit(position in the part, unit) for the thread's share of it, in order. Each batch of loads is
  // under way before any is waited for.
  template <class Unit, class T, class Visit>
  OPSCOPE_DEVICE void readUnits(const T* x, const Line& line, const Visit& visit) const {
    constexpr int width = std::is_same_v<Unit, T> ? 1 : Pack<T>::width, batch = width > 1 ? 4 : 8;
    const int64_t step = int64_t{team()} * width, stride = step * inner.value();
    int64_t i = int64_t{line.member} * width;
    const T* next = x + line.offset + i * inner.value();
    for (; i + (batch - 1) * step < line.length; i += batch * step, next += batch * stride) {
      Unit units[batch];
      OPSCOPE_UNROLL
      for (int k = 0; k < batch; ++k) units[k] = loadAt<Unit>(next + k * stride, 0);
      OPSCOPE_UNROLL
      for (int k = 0; k < batch; ++k) visit(i + k * step, units[k]);
    }
    OPSCOPE_NO_UNROLL
    for (; i < line.length; i += step, next += stride) visit(i, loadAt<Unit>(next, 0));
  }

  // The same, for each element.
  template <class T, class Visit>
  OPSCOPE_DEVICE void read(const T* x, const Line& line, const Visit& visit) const {
    if (!packed) return readUnits<T>(x, line, visit);
    readUnits<Pack<T>>(x, line, [&](int64_t i, const Pack<T>& pack) {
      OPSCOPE_UNROLL
      for (int lane = 0; lane < Pack<T>::width; ++lane) visit(i + lane, pack.lanes[lane]);
    });
  }

  // The thread's share of the sum of term(value), which gets a float or a double.
  template <class T, class Term>
  OPSCOPE_DEVICE math::Total<T> sum(const T* x, const Line& line, const Term& term, float tiny = 0) const {
    return totalOf<T>(
        [&](const auto& add, auto number) {
          read(x, line, [&](int64_t, T value) { add(term(static_cast<decltype(number)>(value))); });
        },
        tiny);
  }

  template <class T, class Function>
  OPSCOPE_DEVICE void map(const Line& line, const T* x, T* result, const Function& function) const {
    T* first = result + line.offset;
    if (!packed)
      return readUnits<T>(x, line, [&](int64_t i, T value) { first[i * inner.value()] = function(value); });
    readUnits<Pack<T>>(x, line, [&](int64_t i, Pack<T> pack) {
      OPSCOPE_UNROLL
      for (T& lane : pack.lanes) lane = function(lane);
      storeAt(first + i, 0, pack);
    });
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

  template <class Running>
  OPSCOPE_DEVICE Total inOrder(const Lines::Line& line, ReduceKind known) const {
    auto total = static_cast<Running>(identity);
    lines.read(x, line, [&](int64_t, T value) { total = combine<Running>(known, total, value); });
    return total;
  }

  OPSCOPE_DEVICE Total shareOf(const Lines::Line& line) const {
    if (kind == ReduceKind::Min) return inOrder<T>(line, ReduceKind::Min);
    if (kind == ReduceKind::Max) return inOrder<T>(line, ReduceKind::Max);
    if (roundsEachStep) return inOrder<T>(line, kind == ReduceKind::Prod ? kind : ReduceKind::Sum);
    return kind == ReduceKind::Prod ? inOrder<Total>(line, ReduceKind::Prod)
                                    : lines.sum(x, line, [](auto value) { return value; });
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Total> own;
    block.phase([&](int thread) { own[thread] = shareOf(lines.lineOf(block, thread)); });
    combineInTeams(block, lines.team(), own, [&](Total a, Total b) { return combine(kind, a, b); });
    block.phase([&](int thread) {
      const Lines::Line line = lines.lineOf(block, thread);
      if (line.member != 0 || line.length == 0) return;
      const Total total = divisor == 1 ? own[thread] : own[thread] / static_cast<Total>(divisor);
      if (resultBytes == sizeof(Total)) return storeAt(result, line.index, total);
      storeAt(result, line.index,
              static_cast<std::conditional_t<std::is_integral_v<T>, int32_t, float>>(total));
    });
  }
};

template <class T>
struct Candidate {
  T value;
  int64_t position;  // -1 for none.
};

template <class T>
OPSCOPE_DEVICE Candidate<T> better(const Candidate<T>& a, const Candidate<T>& b, bool largest,
                                   bool lastOnTies) {
  const Candidate<T> earlier = a.position < b.position ? a : b, later = a.position < b.position ? b : a;
  return earlier.position < 0 || math::displaces(later.value, earlier.value, largest, lastOnTies) ? later
                                                                                                  : earlier;
}

// Long lines take several passes. Each but the last leaves every part's best value for the next.
template <class T>
struct ArgReduceLines {
  const T* x;
  const int64_t* positions;  // Of x in the first pass's lines; null in that pass.
  T* values;
  int64_t* result;
  Lines lines;
  bool largest;
  bool lastOnTies;

  Grid grid() const { return lines.grid<Candidate<T>>(); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    PerThread<Candidate<T>> best;
    block.phase([&](int thread) {
      Candidate<T> own{0, -1};
      lines.read(x, lines.lineOf(block, thread), [&](int64_t i, T value) {
        if (own.position < 0 || math::displaces(value, own.value, largest, lastOnTies)) own = {value, i};
      });
      best[thread] = own;
    });
    combineInTeams(block, lines.team(), best, [&](const Candidate<T>& a, const Candidate<T>& b) {
      return better(a, b, largest, lastOnTies);
    });
    block.phase([&](int thread) {
      const Lines::Line line = lines.lineOf(block, thread);
      if (line.member != 0 || line.length == 0) return;
      const int64_t position = best[thread].position;
      result[line.index] = positions == nullptr ? line.start + position
                                                : positions[line.offset + position * lines.inner.value()];
      if (values != nullptr) values[line.index] = best[thread].value;
    });
  }
};

// A thread for each part of a line, in the scan's direction. A line of one part is added in the CPU's order.
template <class T>
struct AccumulateLines {
  const T* x;
  const T* carries;  // What each part ends with; null if there is just one, or these are being worked out.
  T* result;
  int64_t count;
  int64_t length;
  int64_t partLength;
  Divisor parts;
  Divisor inner;
  ReduceKind kind;
  T identity;
  bool exclusive;
  bool reverse;
  bool givesTotals;  // One for each part, in place of the scan.

  Grid grid() const { return threadForEach(count); }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, count, [&](int64_t item) {
      int64_t outer = item;
      const int64_t column = inner.peel(outer), first = parts.peel(outer) * partLength;
      const bool isCarried = first > 0 && !givesTotals;
      T total = isCarried ? carries[item - inner.value()] : identity;
      for (int64_t i = first; i < math::minimum(first + partLength, length); ++i) {
        const int64_t at = (outer * length + (reverse ? length - 1 - i : i)) * inner.value() + column;
        const T next = i == first && !isCarried ? x[at] : combine(kind, total, x[at]);
        if (!givesTotals) result[at] = exclusive ? total : next;
        total = next;
      }
      if (givesTotals) result[item] = total;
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
