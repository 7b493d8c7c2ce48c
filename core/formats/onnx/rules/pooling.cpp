#include <algorithm>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

// ONNX Runtime divides toward zero, so a window that overhangs the padded input by less than a stride still
// has one position. Makes the window fit in that case.
int64_t countPositions(const NodeView& node, WindowSpec& window, size_t axis, Dim size) {
  const int64_t stride = window.strides[axis];
  const int64_t padded = (size + window.before[axis] + window.after[axis]).value();
  const int64_t slack = (Dim(padded - 1) - Dim(window.size[axis] - 1) * window.dilations[axis]).value();
  if (slack >= 0 && !window.ceilMode) return slack / stride + 1;
  // No window starts in the padding after the input.
  if (slack >= 0)
    return std::min(ceilDiv(Dim(slack), stride).value() + 1,
                    ceilDiv(size + window.before[axis], stride).value());
  const int64_t count = slack / stride + 1;
  if (count < 0 || padded < 1)
    malformed("the window, of size {}, is larger than the padded input, of size {}", padded - slack, padded);
  if (count == 0) return 0;
  if (window.ceilMode) return 1;
  node.note("the window is larger than the padded input; as in ONNX Runtime, that gives one pixel, not none");
  // Before set 19 ONNX Runtime's average counts the overhang as padding.
  if (node.version() < 19) {
    window.after[axis] -= slack;
  } else {
    window.size[axis] = (padded - 1) / window.dilations[axis] + 1;
  }
  return 1;
}

// Turns positions among the pixels of `part`, a corner of x, into positions among those of x.
Value positionsInWhole(Builder& b, Value positions, Value x, Value part) {
  const Dims pixels(x.shape().begin() + 1, x.shape().end() - 1);
  Value numbers = b.reshape(b.iota(DType::Int64, product(pixels)), pixels);
  for (int axis = 0; axis < numbers.rank(); ++axis)
    numbers = b.slice(numbers, axis, {pixels[axis] - part.dim(axis + 1)});
  return b.gather(b.reshape(numbers, {-1}), positions, 0);
}

Value pool(const NodeView& node, PoolKind kind, Value x) {
  Builder& b = x.builder();
  WindowSpec window = windowOf(node, x.rank() - 2);
  window.size = node.ints("kernel_shape");
  if (window.size.size() != window.strides.size() || std::ranges::min(window.size) < 1)
    malformed("kernel_shape {} does not fit the input", toString(window.size));
  if (!hasKnownPixels(x)) return b.pool(kind, x, window);
  if (window.padding != Padding::Explicit && std::ranges::max(window.dilations) > 1)
    node.note("ONNX Runtime's result differs: against the standard, its SAME padding ignores the dilations");
  spellOutSamePadding(node, x, window);
  Dims shape = x.shape();
  for (size_t i = 0; i < window.size.size(); ++i)
    shape[i + 1] = countPositions(node, window, i, x.shape()[i + 1]);
  if (product(shape, 1, x.rank() - 1).is(0))
    return b.full(kind == PoolKind::ArgMax ? DType::Int64 : x.dtype(), shape, 0);
  const Value part = withoutNegativePadding(x, window);
  Value y = b.pool(kind, part, window);
  for (int axis = 1; axis < x.rank() - 1; ++axis) {
    if (y.dim(axis).value() > shape[axis].value()) y = b.narrow(y, axis, 0, shape[axis]);
  }
  return kind == PoolKind::ArgMax && part != x ? positionsInWhole(b, y, x, part) : y;
}

// The same positions, counted with the first spatial axis fastest.
Value columnMajor(Builder& b, Value positions, const Dims& sizes) {
  Value result = b.fromDim(0);
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    result = result * b.fromDim(*size) + b.binary(BinaryKind::Mod, positions, b.fromDim(*size));
    positions = positions / b.fromDim(*size);
  }
  return result;
}

// The indices count through the whole tensor, batch and channels included.
Values maxPool(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value y = fromChannelsLast(pool(node, PoolKind::Max, toChannelsLast(x)));
  const bool isColumnMajor = node.flag("storage_order", false);
  if (node.outputCount() < 2) return {y};
  const Dims spatial(x.shape().begin() + 2, x.shape().end());
  Value positions = fromChannelsLast(pool(node, PoolKind::ArgMax, toChannelsLast(x)));
  if (isColumnMajor) positions = columnMajor(b, positions, spatial);
  const Value planes = b.reshape(b.iota(DType::Int64, x.dim(0) * x.dim(1)), {x.dim(0), x.dim(1)});
  return {y, positions + b.unsqueeze(planes * b.fromDim(product(spatial)), axisRange(2, x.rank()))};
}

Value maxUnpool(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const WindowSpec window = windowOf(node, x.rank() - 2);
  const Ints kernel = node.ints("kernel_shape");
  if (kernel.size() != window.strides.size())
    malformed("kernel_shape {} does not fit the input", toString(kernel));
  Dims shape = x.shape();
  for (size_t i = 0; i < kernel.size(); ++i) {
    shape[i + 2] = shape[i + 2] * window.strides[i] +
                   (Dim(kernel[i]) - window.strides[i] - window.before[i] - window.after[i]);
  }
  // The indices count through the result, whatever its size.
  if (node.hasInput(2)) shape = b.dims(node.input(2));
  const Value flat = b.scatterElements(b.full(x.dtype(), {product(shape)}, 0), b.reshape(node.input(1), {-1}),
                                       b.reshape(x, {-1}), 0, ScatterKind::Replace);
  return b.reshape(flat, shape);
}

Value normPool(Builder& b, const NodeView& node) {
  const double p = node.number("p");
  return fromChannelsLast(computeWide(toChannelsLast(node.input(0)), [&](Value x) {
    const Value powers = b.binary(BinaryKind::Pow, b.unary(UnaryKind::Abs, x), p);
    const Value sums =
        node.op() == "LpPool" ? pool(node, PoolKind::Sum, powers) : globalPool(ReduceKind::Sum, powers);
    return b.binary(BinaryKind::Pow, sums, 1 / p);
  }));
}

}  // namespace

Value largestPool(const NodeView& node, Value x) { return pool(node, PoolKind::Max, x); }

Value averagePool(const NodeView& node, Value x) {
  return pool(node, node.flag("count_include_pad", false) ? PoolKind::AverageWithPadding : PoolKind::Average,
              x);
}

Value globalPool(ReduceKind kind, Value x) {
  return x.builder().reduce(kind, x, axisRange(1, x.rank() - 1), true);
}

void addPooling(RuleTable& rules) {
  rules.add("MaxPool", maxPool);
  rules.add("MaxUnpool", maxUnpool);
  rules.add("AveragePool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(averagePool(node, toChannelsLast(node.input(0))));
  });
  rules.add({"LpPool", "GlobalLpPool"}, normPool);
  rules.add("GlobalAveragePool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(globalPool(ReduceKind::Mean, toChannelsLast(node.input(0))));
  });
  rules.add("GlobalMaxPool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(globalPool(ReduceKind::Max, toChannelsLast(node.input(0))));
  });
  rules.add(contribDomain, "NhwcMaxPool",
            [](Builder&, const NodeView& node) { return largestPool(node, node.input(0)); });
}

}  // namespace opscope::onnx
