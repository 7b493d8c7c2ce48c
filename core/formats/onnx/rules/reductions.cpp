#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

// Keeps the reduced axes.
using Reduction = Value (*)(Value x, const Ints& axes);

template <ReduceKind Kind>
Value plain(Value x, const Ints& axes) {
  return x.builder().reduce(Kind, x, axes, true);
}

constexpr Reduction sum = plain<ReduceKind::Sum>;

Value apply(UnaryKind kind, Value x) { return x.builder().unary(kind, x); }

Value asFloat(Value x) { return isFloat(x.dtype()) ? x : x.builder().cast(x, DType::Float64); }

// What to subtract before exp so that it cannot overflow. An infinity minus itself would be NaN.
Value safeShift(Value largest) {
  return largest.builder().select(isFinite(largest), largest, largest.builder().scalarLike(largest, 0));
}

Value logSumExp(Value x, const Ints& axes) {
  x = asFloat(x);
  const Value shift = safeShift(plain<ReduceKind::Max>(x, axes));
  return apply(UnaryKind::Log, sum(apply(UnaryKind::Exp, x - shift), axes)) + shift;
}

Value reduceOp(Builder& b, const NodeView& node, Reduction reduction) {
  const Value x = node.input(0);
  Ints axes = toInts(listOperand(b, node, "axes", 1).value_or(Dims()));
  if (!node.flag("noop_with_empty_axes", false) && axes.empty()) axes = axisRange(0, x.rank());
  Value result = computeWide(x, [&](Value wide) { return reduction(wide, axes); });
  if (node.op() == "ReduceMean" && x.size().is(0) && !result.size().is(0)) {
    node.note("ONNX leaves the mean of no elements open; as in ONNX Runtime, it is 0");
    result = b.full(x.dtype(), result.shape(), 0);
  }
  return node.flag("keepdims") ? result : b.squeeze(result, axes);
}

Value argExtreme(Builder& b, const NodeView& node) {
  return b.argReduce(node.op() == "ArgMax", node.input(0), node.integer("axis"), node.flag("keepdims"),
                     node.flag("select_last_index", false));
}

Value cumulative(Builder& b, const NodeView& node) {
  return b.cumulative(node.op() == "CumSum" ? ReduceKind::Sum : ReduceKind::Prod, node.input(0),
                      b.integer(node.input(1)), node.flag("exclusive"), node.flag("reverse"));
}

// Each round doubles the stretch that an element has summed, so every prefix gets a shift of its own.
Value logCumSumExp(Builder& b, const NodeView& node) {
  const int axis = node.input(0).axis(node.integer("axis"));
  return computeWide(node.input(0), [&](Value x) {
    if (!x.dim(axis).isInteger()) return b.unknown(x.type());
    for (int64_t reach = 1; reach < x.dim(axis).value(); reach *= 2) {
      Dims before(x.rank(), 0);
      Dims after(x.rank(), 0);
      before[axis] = reach;
      after[axis] = -reach;
      const Value earlier = b.pad(x, before, after, PadMode::Constant, b.scalarLike(x, -INFINITY));
      x = b.squeeze(logSumExp(b.stack({earlier, x}, 0), {0}), {0});
    }
    return x;
  });
}

}  // namespace

void addReductions(RuleTable& rules) {
  const std::pair<const char*, Reduction> reductions[] = {
      {"ReduceSum", sum},
      {"ReduceMean", plain<ReduceKind::Mean>},
      {"ReduceProd", plain<ReduceKind::Prod>},
      {"ReduceMin", plain<ReduceKind::Min>},
      {"ReduceMax", plain<ReduceKind::Max>},
      {"ReduceL1", [](Value x, const Ints& axes) { return sum(apply(UnaryKind::Abs, x), axes); }},
      {"ReduceL2",
       [](Value x, const Ints& axes) { return apply(UnaryKind::Sqrt, sum(asFloat(x) * asFloat(x), axes)); }},
      {"ReduceSumSquare", [](Value x, const Ints& axes) { return sum(x * x, axes); }},
      {"ReduceLogSum",
       [](Value x, const Ints& axes) { return apply(UnaryKind::Log, sum(asFloat(x), axes)); }},
      {"ReduceLogSumExp", logSumExp},
  };
  for (const auto& [op, reduction] : reductions) {
    rules.add(op, [reduction = reduction](Builder& b, const NodeView& node) {
      return reduceOp(b, node, reduction);
    });
  }
  rules.add({"ArgMax", "ArgMin"}, argExtreme);
  rules.add({"CumSum", "CumProd"}, cumulative);
  rules.add("LogCumSumExp", logCumSumExp);
}

}  // namespace opscope::onnx
