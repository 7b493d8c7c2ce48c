#include "formats/lowering/layers/activations.h"
#include "formats/lowering/media/resize.h"
#include "formats/pt2/rules/images.h"
#include "formats/pt2/rules/rules.h"

namespace opscope::pt2 {
namespace {

WindowSpec poolingWindow(const Operator& op) {
  const size_t axes = spatialAxesOf(op);
  return {.size = op.intsFor("kernel_size", axes),
          .strides = op.intsFor(op.ints("stride").empty() ? "kernel_size" : "stride", axes),
          .dilations = op.has("dilation") ? op.intsFor("dilation", axes) : Ints(),
          .before = op.intsFor("padding", axes),
          .after = op.intsFor("padding", axes),
          .ceilMode = op.flag("ceil_mode")};
}

Values maxPool(const Operator& op) {
  const Images images(op.self(), spatialAxesOf(op));
  const auto pool = [&](PoolKind kind) {
    return images.restore(op.b.pool(kind, images.channelsLast, poolingWindow(op)));
  };
  return {pool(PoolKind::Max), op.node.outputCount() > 1 ? pool(PoolKind::ArgMax) : Value()};
}

Value averagePool(const Operator& op) {
  const Images images(op.self(), spatialAxesOf(op));
  if (!isFloat(op.resultType())) unsupported("an average of integers is not implemented");
  const PoolKind kind = op.flag("count_include_pad") ? PoolKind::AverageWithPadding : PoolKind::Average;
  if (!op.has("divisor_override"))
    return images.restore(op.b.pool(kind, images.channelsLast, poolingWindow(op)));
  const Value sums = op.b.pool(PoolKind::Sum, widened(images.channelsLast), poolingWindow(op));
  return images.restore(op.asResult(sums / op.number("divisor_override")));
}

// Window i of an axis runs from floor(i * in / out) to ceil((i + 1) * in / out).
Value adaptAxis(Value x, int axis, int64_t out, bool takesLargest) {
  Builder& b = x.builder();
  const int64_t in = x.dim(axis).value();
  if (in == out) return x;
  if (in < 1 || out < 1) malformed("an axis of {} cannot be pooled to {}", in, out);
  const int64_t taps = in / out + 2;
  requireTableFits(static_cast<double>(out) * static_cast<double>(taps));
  Ints positions;
  std::vector<double> weights;
  for (int64_t i = 0; i < out; ++i) {
    const int64_t first = i * in / out;
    const int64_t end = ((i + 1) * in + out - 1) / out;
    for (int64_t at = first; at < first + taps; ++at) {
      positions.push_back(at < end ? at : takesLargest ? first : -1);
      weights.push_back(1 / static_cast<double>(end - first));
    }
  }
  const Value table = b.constant(Tensor::fromInts(DType::Int64, {out, taps}, positions));
  if (takesLargest) return b.reduce(ReduceKind::Max, b.gather(x, table, axis), {axis + 1}, false);
  return b.resample(x, axis, table, b.constant(Tensor::fromDoubles(x.dtype(), {out, taps}, weights)));
}

Value adaptivePool(const Operator& op) {
  const size_t axes = spatialAxesOf(op);
  const bool takesLargest = op.name().find("max") != std::string_view::npos;
  const Ints sizes = op.intsFor("output_size", axes);
  const Images images(op.self(), axes);
  Value y = images.channelsLast;
  if (sizes == Ints(axes, 1))
    return images.restore(
        op.b.reduce(takesLargest ? ReduceKind::Max : ReduceKind::Mean, y, axisRange(1, y.rank() - 1), true));
  y = widened(y);
  for (size_t i = 0; i < axes; ++i) y = adaptAxis(y, static_cast<int>(i) + 1, sizes[i], takesLargest);
  return images.restore(op.b.cast(y, op.self().dtype()));
}

}  // namespace

void addPooling(const AtenRules& rules) {
  rules.add({"max_pool1d", "max_pool2d", "max_pool3d", "max_pool1d_with_indices", "max_pool2d_with_indices",
             "max_pool3d_with_indices"},
            maxPool);
  rules.add({"avg_pool1d", "avg_pool2d", "avg_pool3d"}, averagePool);
  rules.add({"adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "_adaptive_avg_pool2d",
             "_adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d"},
            adaptivePool);
}

}  // namespace opscope::pt2
