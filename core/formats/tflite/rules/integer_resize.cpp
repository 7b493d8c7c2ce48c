#include "formats/tflite/rules/integer_resize.h"

#include <algorithm>
#include <cmath>

#include "formats/lowering/media/resize.h"

namespace opscope::tflite {
namespace {

// For int8 and int16, positions are worked out in 1024ths of a pixel. Their error grows along the axis.
Value resampleFixed(const NodeView& node, Value x, int axis, int64_t size) {
  Builder& b = x.builder();
  constexpr int64_t one = 1024;
  const int64_t last = x.dim(axis).value() - 1;
  const int64_t step = node.flag("align_corners") && size > 1 ? (one * last + (size - 1) / 2) / (size - 1)
                                                              : (one * (last + 1) + size / 2) / size;
  const int64_t start = node.flag("half_pixel_centers") ? step / 2 - one / 2 : 0;
  Ints positions;
  std::vector<double> weights;
  for (int64_t i = 0; i < size; ++i) {
    const int64_t position = std::clamp<int64_t>(start + i * step, 0, last * one);
    const double fraction = static_cast<double>(position % one) / one;
    positions.insert(positions.end(), {position / one, std::min(position / one + 1, last)});
    weights.insert(weights.end(), {1 - fraction, fraction});
  }
  return b.resample(x, axis, b.constant(Tensor::of({size, 2}, positions)),
                    b.constant(Tensor::of({size, 2}, weights)));
}

// One of the two neighbours of each position along an axis.
struct Neighbour {
  Value positions;
  Value weights;  // Shaped to broadcast.
};

std::array<Neighbour, 2> neighboursAlong(const NodeView& node, Value x, int axis, int64_t size) {
  Builder& b = x.builder();
  const int64_t last = x.dim(axis).value() - 1;
  const float step = node.flag("align_corners") && size > 1
                         ? static_cast<float>(last) / static_cast<float>(size - 1)
                         : static_cast<float>(last + 1) / static_cast<float>(size);
  const float half = node.flag("half_pixel_centers") ? 0.5F : 0;
  Ints lower;
  Ints upper;
  std::vector<float> fractions;
  for (int64_t i = 0; i < size; ++i) {
    const float position = (static_cast<float>(i) + half) * step - half;
    lower.push_back(std::clamp<int64_t>(std::llround(std::floor(position)), 0, last));
    upper.push_back(std::clamp<int64_t>(std::llround(std::ceil(position)), 0, last));
    fractions.push_back(position - static_cast<float>(lower.back()));
  }
  const Value weights = b.constant(Tensor::of(axis == 1 ? Ints{size, 1, 1} : Ints{size, 1}, fractions));
  return {{{b.constant(Tensor::of({size}, lower)), 1.0 - weights},
           {b.constant(Tensor::of({size}, upper)), weights}}};
}

// For uint8 the four corners are summed in float32, and a tie hangs on the order of the terms.
Value resampleInFloat(const NodeView& node, Value x, int64_t height, int64_t width) {
  Builder& b = x.builder();
  const std::array<Neighbour, 2> rows = neighboursAlong(node, x, 1, height);
  Value sum;
  for (const Neighbour& column : neighboursAlong(node, x, 2, width)) {
    const Value columns = b.cast(b.gather(x, column.positions, 2), DType::Float32);
    for (const Neighbour& row : rows) {
      const Value term = b.gather(columns, row.positions, 1) * row.weights * column.weights;
      sum = sum ? sum + term : term;
    }
  }
  return b.unary(UnaryKind::Floor, sum + 0.5);
}

}  // namespace

Value resizeIntegers(const NodeView& node, Value x, int64_t height, int64_t width) {
  Builder& b = x.builder();
  for (const auto& [axis, size] : {std::pair(1, height), std::pair(2, width)}) {
    if (size < 1 || size > INT32_MAX || x.dim(axis).is(0))
      malformed("it cannot resize {} pixels to {}", x.dim(axis).toString(), size);
    requireTableFits(2 * static_cast<double>(size));
  }
  if (!isSignedInteger(x.dtype())) return b.cast(resampleInFloat(node, x, height, width), x.dtype());
  const Value rows = resampleFixed(node, b.cast(x, DType::Float64), 1, height);
  return b.cast(b.unary(UnaryKind::RoundAway, resampleFixed(node, rows, 2, width)), x.dtype());
}

}  // namespace opscope::tflite
