#include "formats/lowering/activations.h"
#include "formats/lowering/channel_order.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

Value pool(const NodeView& node, PoolKind kind, Value x) {
  WindowSpec window = windowOf(node, x.rank() - 2);
  window.size = node.ints("kernel_shape");
  return x.builder().pool(kind, x, window);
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
  if (node.outputCount() < 2) return {y};
  const Dims spatial(x.shape().begin() + 2, x.shape().end());
  Value positions = fromChannelsLast(pool(node, PoolKind::ArgMax, toChannelsLast(x)));
  if (node.flag("storage_order", false)) positions = columnMajor(b, positions, spatial);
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
  if (node.hasInput(2) && b.ints(node.input(2)) != toInts(shape)) {
    unsupported(
        "ONNX's reference and ONNX Runtime read the indices differently when output_shape enlarges the "
        "result");
  }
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

Value averagePool(const NodeView& node, Value x) {
  return pool(node, node.flag("count_include_pad", false) ? PoolKind::AverageWithPadding : PoolKind::Average,
              x);
}

Value globalPool(ReduceKind kind, Value x) {
  return x.builder().reduce(kind, x, axisRange(1, x.rank() - 1), true);
}

void addPooling(const Rules& rules) {
  rules.add("MaxPool", maxPool);
  rules.add("MaxUnpool", maxUnpool);
  rules.add("AveragePool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(averagePool(node, toChannelsLast(node.input(0))));
  });
  rules.add("LpPool", normPool);
  rules.add("GlobalLpPool", normPool);
  rules.add("GlobalAveragePool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(globalPool(ReduceKind::Mean, toChannelsLast(node.input(0))));
  });
  rules.add("GlobalMaxPool", [](Builder&, const NodeView& node) {
    return fromChannelsLast(globalPool(ReduceKind::Max, toChannelsLast(node.input(0))));
  });
  rules.contrib().add(
      "NhwcMaxPool", [](Builder&, const NodeView& node) { return pool(node, PoolKind::Max, node.input(0)); });
}

}  // namespace opscope::onnx
