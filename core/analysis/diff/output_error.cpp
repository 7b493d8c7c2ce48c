#include "analysis/diff/output_error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/masks.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/simd.h"
#include "base/text.h"
#include "engine/math/float_math.h"
#include "tensor/convert.h"
#include "tensor/element_blocks.h"

namespace opscope {
namespace {

struct Energy {
  double signal = 0;
  double error = 0;

  void add(const Energy& other) { *this = {signal + other.signal, error + other.error}; }
};

// By axis and position along it. Axes of size 1 have no slices.
std::vector<std::vector<Energy>> energyOfSlices(const Tensor& a, const Tensor& b) {
  Ints shape = a.shape();
  std::vector<std::vector<Energy>> slices;
  for (const int64_t size : shape) slices.emplace_back(size > 1 ? size : 0);
  while (shape.back() == 1) shape.pop_back();
  std::vector<Energy>& columns = slices[shape.size() - 1];
  constexpr int64_t blockSize = 1024;
  std::array<double, blockSize> x, y;
  for (int64_t row = 0; row < a.size() / shape.back(); ++row) {
    Energy total;
    for (int64_t first = 0; first < shape.back(); first += blockSize) {
      const int64_t start = row * shape.back() + first, count = std::min(blockSize, shape.back() - first);
      readDoubles(a, start, count, x.data());
      readDoubles(b, start, count, y.data());
      for (int64_t i = 0; i < count; ++i) {
        if (!(x[i] > highestMask && x[i] < HUGE_VAL) && isLeftOut(x[i], y[i], true)) continue;
        const Energy one{x[i] * x[i], (y[i] - x[i]) * (y[i] - x[i])};
        columns[first + i].add(one);
        total.add(one);
      }
    }
    for (int64_t axis = std::ssize(shape) - 2, rest = row; axis >= 0; rest /= shape[axis--]) {
      if (shape[axis] > 1) slices[axis][rest % shape[axis]].add(total);
    }
  }
  return slices;
}

class PartFinder {
 public:
  PartFinder(OutputError& result, const Difference& figures, int64_t size)
      : result_(result), signal_(figures.signal), size_(size) {}

  void trySlices(size_t axis, const std::vector<Energy>& slices) {
    const int64_t elements = size_ / std::ssize(slices);
    if (elements < threshold::smallestSlice) return;
    for (size_t i = 0; i < slices.size(); ++i) {
      // Beside the whole output's signal, so that a quiet slice is not held to more than a loud one.
      const double signal = std::max(slices[i].signal, signal_ * signal_ * static_cast<double>(elements));
      if (OutputError::Part* part = keep({signal, slices[i].error}, elements, 1 / threshold::sliceFactor))
        part->where = fmt::format("index {} of axis {}", i, axis);
    }
  }

  void trySmallQuantities(size_t axis, const std::vector<Energy>& slices) {
    std::map<int, std::pair<Energy, int64_t>> byOctave;
    for (const Energy& slice : slices) {
      if (slice.signal == 0) continue;
      auto& [energy, count] = byOctave[std::ilogb(std::sqrt(slice.signal))];
      energy.add(slice);
      ++count;
    }
    Energy below;
    int64_t count = 0;
    int previous = 0;
    for (const auto& [octave, group] : byOctave) {
      const int64_t elements = count * (size_ / std::ssize(slices));
      const int gap = octave - previous - 1;
      if (gap >= threshold::quantityGap && gap * elements >= threshold::gapPastChance &&
          static_cast<double>(count) >= threshold::fewestSlices * static_cast<double>(slices.size())) {
        if (OutputError::Part* part = keep(below, elements, 1))
          part->where = fmt::format("the {} of {} slices along axis {} that hold much smaller values", count,
                                    slices.size(), axis);
      }
      below.add(group.first);
      count += group.second;
      previous = octave;
    }
  }

 private:
  // Null unless it is the worst so far.
  OutputError::Part* keep(const Energy& energy, int64_t elements, double weight) {
    const double error = std::sqrt(energy.error / energy.signal);
    if (std::sqrt(energy.error / static_cast<double>(elements)) <= threshold::partFloor * signal_)
      return nullptr;
    return error * weight > result_.worst() ? &result_.worstPart.emplace(OutputError::Part{error, weight, ""})
                                            : nullptr;
  }

  OutputError& result_;
  double signal_;
  int64_t size_;
};

bool areProbabilities(const float* row, int64_t count) {
  constexpr double slack = 0.05;
  return std::all_of(row, row + count, [](float x) { return x >= 0; }) &&
         std::abs(std::accumulate(row, row + count, 0.0) - 1) < slack;
}

// Of two rows of logits with these largest values.
double divergenceOf(const float* a, const float* b, int64_t count, float topA, float topB) {
  double sumA = 0, sumB = 0, weighted = 0;
#pragma omp simd reduction(+ : sumA, sumB, weighted)
  for (int64_t i = 0; i < count; ++i) {
    const float x = a[i] - topA, y = b[i] - topB, p = math::exp(x);
    sumA += p;
    sumB += math::exp(y);
    weighted += p > 0 ? p * (x - y) : 0.0F;
  }
  return std::max(weighted / sumA + std::log(sumB / sumA), 0.0);
}

}  // namespace

OutputError measureOutput(const Tensor& a, const Tensor& b, const Difference& figures, bool isLabel,
                          Precision precision) {
  OutputError result{.isLabel = isLabel, .whole = isLabel ? figures.changed : figures.relative()};
  if (isLabel || a.size() < 2 || !std::isfinite(result.whole) ||
      figures.largest <= threshold::partFloor * figures.signal)
    return result;
  const bool mayLoseSmallest = precision != Precision::Full && figures.lowest >= 0 && figures.highest <= 1;
  PartFinder finder(result, figures, a.size());
  const std::vector<std::vector<Energy>> slices = energyOfSlices(a, b);
  for (size_t axis = 0; axis < slices.size(); ++axis) {
    if (slices[axis].empty()) continue;
    finder.trySlices(axis, slices[axis]);
    if (!mayLoseSmallest) finder.trySmallQuantities(axis, slices[axis]);
  }
  return result;
}

std::optional<OutputError::Logits> compareAsLogits(const std::string& name, const Tensor& a,
                                                   const Tensor& b) {
  constexpr int64_t smallestVocabulary = 5000;  // Hidden states are narrower.
  if (a.rank() == 0 || a.size() == 0 || a.shape().back() < 2) return std::nullopt;
  const int64_t classes = a.shape().back(), rows = a.size() / classes;
  const std::string lower = lowerCase(name);
  const auto says = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  if (!says("logit") && !says("prob") &&
      (says("embed") || says("hidden") || (a.rank() > 2 && classes < smallestVocabulary)))
    return std::nullopt;
  std::array<Tensor, 2> both = {convert(a, DType::Float32), convert(b, DType::Float32)};
  if (areProbabilities(both[0].values<float>().data(), classes)) {
    for (Tensor& tensor : both) {
      // A quantized probability of 0 stands for any below half a step.
      constexpr double leastProbability = 1e-6;
      std::vector<double> values = tensor.toDoubles();
      for (double& value : values) value = std::log(std::max(value, leastProbability));
      tensor = Tensor::fromDoubles(DType::Float32, tensor.shape(), values);
    }
  }
  std::vector<OutputError::Logits> byRow(rows);
  parallelFor(rows, classes, [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      const float *x = &both[0].values<float>()[row * classes], *y = &both[1].values<float>()[row * classes];
      const float *topA = std::max_element(x, x + classes), *topB = std::max_element(y, y + classes);
      byRow[row] = {topA - x == topB - y ? 1.0 : 0.0,
                    vectorized<divergenceOf>()(x, y, classes, *topA, *topB)};
    }
  });
  OutputError::Logits sum{0, 0};
  for (const OutputError::Logits& row : byRow)
    sum = {sum.sameTop + row.sameTop, sum.divergence + row.divergence};
  if (std::isnan(sum.divergence)) return std::nullopt;
  return OutputError::Logits{sum.sameTop / static_cast<double>(rows),
                             sum.divergence / static_cast<double>(rows)};
}

}  // namespace opscope
