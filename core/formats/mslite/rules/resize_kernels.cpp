#include <algorithm>
#include <cmath>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/media/resize.h"
#include "formats/mslite/rules/kernels.h"

namespace opscope::mslite {
namespace {

// The height or the width.
struct Axis {
  Axis(const NodeView& node, Value result, int index)
      : index(index),
        in(node.input(0).dim(index).value()),
        out(result.dim(index).value()),
        mode(node.text("coordinate_transform_mode")) {}

  bool alignsCorners() const { return mode == "ALIGN_CORNERS" && out > 1; }

  // In float32, since a nearest neighbour can hang on the last bit.
  float source(int64_t i) const {
    const int64_t shorter = alignsCorners() ? 1 : 0;
    const float scale = static_cast<float>(out - shorter) / static_cast<float>(in - shorter);
    const auto position = static_cast<float>(i);
    return mode == "HALF_PIXEL" ? (position + 0.5F) / scale - 0.5F : position / scale;
  }

  // The input's slices at `position(i)` for each position i of the result.
  template <class Position>
  Value pick(Value x, const Position& position) const {
    Ints picked(out);
    for (int64_t i = 0; i < out; ++i) picked[i] = std::clamp<int64_t>(position(i), 0, in - 1);
    return x.builder().gather(x, x.builder().constant(Tensor::fromInts(DType::Int64, {out}, picked)), index);
  }

  int index;
  int64_t in;
  int64_t out;
  std::string mode;
};

Value nearest(Value x, const Axis& axis) {
  return axis.pick(x, [&](int64_t i) {
    return std::lround(axis.alignsCorners() ? axis.source(i) : std::floor(axis.source(i)));
  });
}

// Positions before the first pixel are moved onto it.
Value cubic(Builder& b, const NodeView& node, Value x, const Axis& axis) {
  const ResizeOptions options{.interpolation = Interpolation::Cubic,
                              .coordinates = resizeCoordinates(node),
                              .cubicCoefficient = static_cast<float>(node.number("cubic_coeff"))};
  const Value resized = resize(b, x, {{axis.index, axis.out}}, options);
  double early = 0;
  for (int64_t i = 0; i < axis.out && axis.source(i) < 0; ++i) ++early;
  return b.select(b.compare(CompareKind::Less, positionsAlong(resized, axis.index), early),
                  b.narrow(x, axis.index, 0, 1), resized);
}

Value int8Nearest(Value x, const Axis& axis) {
  return axis.pick(x, [&](int64_t i) {
    return axis.alignsCorners() ? ((axis.in - 1) * i + (axis.out - 1) / 2) / (axis.out - 1)
                                : axis.in * i / axis.out;
  });
}

constexpr int64_t unit = 1024;  // Of positions and weights in fixed point.

// The two neighbours that each position of an int8 result lies between.
struct Neighbours {
  Neighbours(Builder& b, const Axis& axis, bool inFixedPoint) : lower(axis.out) {
    const int64_t in = axis.in - (axis.alignsCorners() ? 1 : 0);
    const int64_t out = axis.out - (axis.alignsCorners() ? 1 : 0);
    const int64_t fixedStep = (unit * in + out / 2) / out;
    const float step = static_cast<float>(in) / static_cast<float>(out);
    std::vector<double> shares(axis.out);
    for (int64_t i = 0; i < axis.out; ++i) {
      const float position = static_cast<float>(i) * step;
      lower[i] = inFixedPoint ? i * fixedStep / unit : static_cast<int64_t>(position);
      shares[i] = inFixedPoint ? static_cast<double>(i * fixedStep % unit) : position - std::floor(position);
    }
    Ints shape(4, 1);
    shape[axis.index] = axis.out;
    weights[1] = b.constant(Tensor::fromDoubles(inFixedPoint ? DType::Int32 : DType::Float32, shape, shares));
    weights[0] = static_cast<double>(inFixedPoint ? unit : 1) - weights[1];
  }

  Ints lower;
  std::array<Value, 2> weights;  // Of the lower and the upper one.
};

// Either way the sum is cut toward zero, so its terms are added in the runtime's order.
Value int8Linear(Builder& b, const Quantized& x, const Axis& height, const Axis& width) {
  const bool inFixedPoint = x.zeroPoint() == 0;
  const Neighbours rows(b, height, inFixedPoint), columns(b, width, inFixedPoint);
  const Value wide = b.cast(x.stored, rows.weights[0].dtype());
  Value sum;
  for (const int right : {0, 1}) {
    const Value side = width.pick(wide, [&](int64_t i) { return columns.lower[i] + right; });
    for (const int below : {0, 1}) {
      const Value term = rows.weights[below] * columns.weights[right] *
                         height.pick(side, [&](int64_t i) { return rows.lower[i] + below; });
      sum = sum ? sum + term : term;
    }
  }
  constexpr double one = unit * unit;
  return b.cast(inFixedPoint ? (sum + one / 2) / one : b.unary(UnaryKind::Trunc, sum), DType::Int8);
}

}  // namespace

Value resizeKernel(Builder& b, const NodeView& node, Value byFile) {
  const Axis height(node, byFile, 1), width(node, byFile, 2);
  const std::string method = node.text("method");
  if (height.mode == "ALIGN_CORNERS" && (height.out == 1 || width.out == 1)) {
    noteDoubt(node, "it divides by zero when it aligns the corners of a single row or column");
    return byFile;
  }
  const Value x = real(node, 0);
  if (method == "NEAREST") {
    return departure(node, byFile, b.cast(nearest(nearest(x, height), width), byFile.dtype()),
                     "it takes the pixel before a position, not the nearest, unless it aligns corners");
  }
  if (method != "CUBIC") return byFile;
  return departure(node, byFile, b.cast(cubic(b, node, cubic(b, node, x, height), width), byFile.dtype()),
                   "it moves positions before the first pixel onto that pixel, and ignores exclude_outside");
}

Value int8ResizeKernel(Builder& b, const NodeView& node, Value byFile) {
  const Axis height(node, byFile, 1), width(node, byFile, 2);
  const std::string method = node.text("method");
  if (method == "CUBIC") return byFile;  // The runtime refuses it.
  const Value actual = method == "NEAREST" ? int8Nearest(int8Nearest(node.input(0), height), width)
                                           : int8Linear(b, quantizedInput(node, 0), height, width);
  return departure(node, byFile, actual,
                   height.mode == "HALF_PIXEL"
                       ? "its int8 kernel takes HALF_PIXEL as ASYMMETRIC"
                       : "its int8 kernel places pixels in fixed point, and keeps the input's scale");
}

}  // namespace opscope::mslite
