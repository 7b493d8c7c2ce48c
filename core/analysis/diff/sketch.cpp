#include "analysis/diff/sketch.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/policy.h"
#include "analysis/masks.h"
#include "engine/strided_layout.h"

namespace opscope {
namespace {

constexpr float mask = -1e4;  // For all the ways in which masks are written.

// Squares must fit in float32.
float comparable(double value) {
  constexpr double limit = 1e15;
  return std::isnan(value) ? 0
                           : static_cast<float>(isMaskValue(value) ? mask : std::clamp(value, -limit, limit));
}

// A language model carries the same few huge values through all its layers, which would make them all alike.
void clampOutliers(std::vector<float>& values) {
  if (std::ssize(values) < threshold::fewestForSimilarity) return;
  std::vector<float> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [](float x) { return std::abs(x); });
  const auto usual =
      sizes.begin() + static_cast<ptrdiff_t>(threshold::usualShare * static_cast<double>(sizes.size()));
  std::ranges::nth_element(sizes, usual);
  const float limit = threshold::outlier * *usual;
  // Masks stay, since where they are tells as much as the rest.
  for (float& value : values) value = limit == 0 || value == mask ? value : std::clamp(value, -limit, limit);
}

Sketch sketchOf(const OrderedTensor& tensor, const Ints& permutation) {
  const OrderedTensor view = tensor.transposed(permutation);
  const StridedLayout layout =
      StridedLayout::dense(view.data.shape()).transposed(inverseOrder(view.order)).merged();
  const int64_t size = view.data.size();
  Sketch sketch{permutation, std::vector<float>(std::min(threshold::sketchSize, size))};
  if (size == 0) return sketch;
  uint64_t state = 0;
  for (int64_t i = 0; i < std::ssize(sketch.values); ++i) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const int64_t place = size <= threshold::sketchSize ? i : static_cast<int64_t>((state >> 16) % size);
    sketch.values[i] = comparable(view.data.at(layout.offsetOf(place)));
  }
  clampOutliers(sketch.values);
  double sum = 0;
  for (const double value : sketch.values) {
    sum += value;
    sketch.energy += value * value;
  }
  const double mean = sum / static_cast<double>(sketch.values.size());
  for (const float value : sketch.values) sketch.spread += (value - mean) * (value - mean);
  const auto [lowest, highest] = std::ranges::minmax(sketch.values);
  sketch.isPlain = std::ranges::all_of(
      sketch.values, [low = lowest, high = highest](float x) { return x == low || x == high; });
  return sketch;
}

std::vector<Ints> channelMoves(size_t rank) {
  if (rank < 3) return {};
  Ints toLast = identityOrder(rank);
  std::rotate(toLast.begin() + 1, toLast.begin() + 2, toLast.end());
  return rank == 3 ? std::vector<Ints>{toLast} : std::vector{toLast, inverseOrder(toLast)};
}

}  // namespace

double Sketch::squaredErrorTo(const Sketch& other) const {
  float error = 0;
#pragma omp simd reduction(+ : error)
  for (size_t i = 0; i < values.size(); ++i)
    error += (values[i] - other.values[i]) * (values[i] - other.values[i]);
  return error;
}

double Sketch::distanceTo(const Sketch& other) const {
  const double error = squaredErrorTo(other);
  // A shared offset makes no two tensors alike, but rounding errors grow with it.
  constexpr double weightOfOffset = 1e-3;
  return error == 0 ? 0
                    : std::sqrt(error / (std::max(spread, other.spread) +
                                         weightOfOffset * std::max(energy, other.energy)));
}

Sketches sketchTensors(TensorSource& source, bool inEveryLayout, const Task& task) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < source.tensors.size(); ++i) {
    if (source.tensors[i].isAvailable) indices.push_back(i);
  }
  Sketches sketches(source.tensors.size());
  const TensorReader take = source.read(indices, task);
  for (const size_t index : indices) {
    task.report("Pairing tensors", static_cast<double>(index) / static_cast<double>(sketches.size()));
    const OrderedTensor values = take(index);
    for (const Ints& permutation : inEveryLayout ? layoutsOf(values.shape()) : std::vector<Ints>(1))
      sketches[index].push_back(sketchOf(values, permutation));
  }
  return sketches;
}

std::vector<Ints> layoutsOf(const Ints& shape) {
  if (withoutOnes(shape).size() < 2) return {{}};
  std::vector<Ints> layouts = channelMoves(shape.size());
  layouts.insert(layouts.begin(), Ints());
  // Matrices are stored either way, and sequences with batch or time first.
  if (shape.size() == 2) layouts.push_back({1, 0});
  if (shape.size() == 3) layouts.push_back({1, 0, 2});
  return layouts;
}

bool movesChannels(const Ints& permutation) {
  const std::vector<Ints> moves = channelMoves(permutation.size());
  return std::find(moves.begin(), moves.end(), permutation) != moves.end();
}

}  // namespace opscope
