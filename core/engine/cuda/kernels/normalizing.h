#pragma once

#include "engine/cuda/kernels/lines.h"

// Kernels that measure each line and then rescale it. Lines in parts take two launches: the first only leaves
// each part's figures, and in the second every team joins those of its line.
namespace opscope::cuda {

template <class T>
struct PartFigures {
  T centre;  // The largest value, or the mean.
  T sum;     // Of what follows from the distances to it.
};

enum class Stage : uint8_t { WholeLines, MeasureParts, RescaleParts };

// Calls visit(figures, length) for the thread's share of the parts of its dense line.
template <class T, class Visit>
OPSCOPE_DEVICE void forEachPart(const Lines& lines, const Lines::Line& line, const PartFigures<T>* figures,
                                const Visit& visit) {
  const int64_t parts = line.length > 0 ? lines.parts.value() : 0,
                first = lines.parts.quotient(line.index) * parts;
  for (int64_t part = line.member; part < parts; part += lines.team())
    visit(figures[first + part], math::minimum(lines.partLength, lines.length - part * lines.partLength));
}

template <class T>
struct SoftmaxLines {
  using Figures = PartFigures<T>;

  const T* x;
  T* result;
  Lines lines;
  bool logarithm;
  Stage stage;
  Figures* ofParts;

  Grid grid() const { return lines.grid<T>(); }

  // A NaN is passed over for the largest value, but then spoils the sum.
  OPSCOPE_DEVICE void run(const Block& block) const {
    const auto larger = [](T a, T b) { return b > a ? b : a; };
    PerThread<Lines::Line> line;
    PerThread<T> top, sums;
    block.phase([&](int thread) {
      line[thread] = lines.lineOf(block, thread);
      top[thread] = -INFINITY;
      if (stage == Stage::RescaleParts)
        return forEachPart(lines, line[thread], ofParts, [&](const Figures& part, int64_t) {
          top[thread] = larger(top[thread], part.centre);
        });
      lines.read(x, line[thread], [&](int64_t, T value) { top[thread] = larger(top[thread], value); });
    });
    combineInTeams(block, lines.team(), top, larger);
    block.phase([&](int thread) {
      Compensated<T> own;
      if (stage == Stage::RescaleParts) {
        forEachPart(lines, line[thread], ofParts, [&](const Figures& part, int64_t) {
          own.add(part.sum * std::exp(part.centre - top[thread]));
        });
      } else {
        // A part may be masked throughout.
        const T base = stage == Stage::MeasureParts && top[thread] == -INFINITY ? 0 : top[thread];
        lines.read(x, line[thread], [&](int64_t, T value) { own.add(std::exp(value - base)); });
      }
      sums[thread] = own.sum + own.lost;
    });
    combineInTeams(block, lines.team(), sums, [](T a, T b) { return a + b; });
    block.phase([&](int thread) {
      if (stage == Stage::MeasureParts) {
        if (line[thread].member == 0 && line[thread].length > 0)
          ofParts[line[thread].index] = {top[thread], sums[thread]};
        return;
      }
      const T whole = logarithm ? std::log(sums[thread]) : 1 / sums[thread];
      if (logarithm)
        return lines.map(line[thread], x, result, [&](T value) { return value - top[thread] - whole; });
      lines.map(line[thread], x, result, [&](T value) { return std::exp(value - top[thread]) * whole; });
    });
  }
};

template <class T>
struct NormalizeLines {
  using Figures = PartFigures<double>;
  static constexpr float tiny = 1e-30F, huge = 1e30F;

  // In two parts, so that floats lose nothing of it.
  struct Mean {
    T high, low;

    OPSCOPE_DEVICE explicit Mean(double mean)
        : high(static_cast<T>(mean)), low(std::fabs(high) < INFINITY ? static_cast<T>(mean - high) : 0) {}

    template <class Number>
    OPSCOPE_DEVICE Number takenFrom(Number value) const {
      return value - high - low;
    }
  };

  const T* x;
  T* result;
  Lines lines;
  double epsilon;
  bool center;
  Stage stage;
  Figures* ofParts;

  Grid grid() const { return lines.grid<double>(); }

  OPSCOPE_DEVICE double shareOfSum(const Lines::Line& line) const {
    if (stage != Stage::RescaleParts) return lines.sum(x, line, [](auto value) { return value; });
    double sum = 0;
    forEachPart(lines, line, ofParts, [&](const Figures& part, int64_t length) {
      sum += part.centre * static_cast<double>(length);
    });
    return sum;
  }

  OPSCOPE_DEVICE double shareOfSquares(const Lines::Line& line, double centre) const {
    const Mean mean(centre);
    const auto square = [&](auto value) { return mean.takenFrom(value) * mean.takenFrom(value); };
    if (stage != Stage::RescaleParts) return lines.sum(x, line, square, epsilon > 1e-20 ? 0 : tiny);
    double sum = 0;
    forEachPart(lines, line, ofParts, [&](const Figures& part, int64_t length) {
      sum += part.sum + square(part.centre) * static_cast<double>(length);
    });
    return sum;
  }

  OPSCOPE_DEVICE void rescale(const Lines::Line& line, const Figures& whole) const {
    const Mean mean(whole.centre);
    const double scale = 1 / std::sqrt(whole.sum / static_cast<double>(lines.length) + epsilon);
    const auto scaleIn = [&](auto factor) {
      lines.map(line, x, result, [&](T value) {
        return static_cast<T>(mean.takenFrom(static_cast<decltype(factor)>(value)) * factor);
      });
    };
    scale > tiny&& scale < huge ? scaleIn(static_cast<T>(scale)) : scaleIn(scale);
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    const auto add = [](double a, double b) { return a + b; };
    PerThread<Lines::Line> line;
    PerThread<double> means, squares;
    block.phase([&](int thread) {
      line[thread] = lines.lineOf(block, thread);
      means[thread] = center ? shareOfSum(line[thread]) : 0;
    });
    if (center) combineInTeams(block, lines.team(), means, add);
    block.phase([&](int thread) {
      means[thread] /= static_cast<double>(stage == Stage::MeasureParts ? line[thread].length : lines.length);
      squares[thread] = shareOfSquares(line[thread], means[thread]);
    });
    combineInTeams(block, lines.team(), squares, add);
    block.phase([&](int thread) {
      const Figures figures{means[thread], squares[thread]};
      if (stage != Stage::MeasureParts) return rescale(line[thread], figures);
      if (line[thread].member == 0 && line[thread].length > 0) ofParts[line[thread].index] = figures;
    });
  }
};

}  // namespace opscope::cuda
