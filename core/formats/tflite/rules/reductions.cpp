#include <algorithm>
#include <cmath>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/normalization.h"
#include "formats/tflite/rules/integer_math.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Reductions, and the normalizations that are built on them.
namespace opscope::tflite {
namespace {

// An axis may be listed twice.
Ints reducedAxes(Builder& b, const NodeView& node) {
  if (node.input(0).rank() == 0) {
    node.ignoreInputs({1});
    return {};
  }
  Ints axes = b.ints(node.input(1));
  for (int64_t& axis : axes) axis = node.input(0).axis(axis);
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Rule reduceRule(ReduceKind kind) {
  return [kind](Builder& b, const NodeView& node) -> Values {
    const Ints axes = reducedAxes(b, node);
    const bool keep = node.flag("keep_dims");
    if (!isQuantized(node, 0) || kind == ReduceKind::Min || kind == ReduceKind::Max) {
      return {b.reduce(kind, node.input(0), axes, keep)};
    }
    const Quantized x = quantizedInput(node, 0);
    if (kind == ReduceKind::Prod) return {fixedProduct(b, x, axes, keep, resultOf(node))};
    if (kind == ReduceKind::Sum)
      node.note(
          "computed as TFLite's optimized kernel does; its reference kernel rounds otherwise and misreads "
          "signed types");
    return {(kind == ReduceKind::Mean ? fixedMean : fixedSum)(b, x, axes, keep, resultOf(node))};
  };
}

Rule argRule(bool largest) {
  return [largest](Builder& b, const NodeView& node) {
    return Values{
        b.cast(b.argReduce(largest, node.input(0), b.integer(node.input(1)), false), outputType(node))};
  };
}

Dim countIn(Builder& b, Value count) { return b.dims(b.reshape(count, {1}))[0]; }

Values lowerTopK(Builder& b, const NodeView& node) {
  const TopK best = topK(node.input(0), countIn(b, node.input(1)));
  return {best.values, b.cast(best.indices, outputType(node, 1))};
}

Values lowerCumsum(Builder& b, const NodeView& node) {
  return {finish(node, b.cumulative(ReduceKind::Sum, realInput(node, 0), b.integer(node.input(1)),
                                    node.flag("exclusive"), node.flag("reverse")))};
}

Rule segmentRule(ReduceKind kind) {
  return [kind](Builder& b, const NodeView& node) {
    return Values{segmentReduce(kind, node.input(0), node.input(1), countIn(b, node.input(2)))};
  };
}

Values lowerSegmentSum(Builder& /*b*/, const NodeView& node) {
  const Value ids = node.input(1);
  return {sortedSegmentReduce(ReduceKind::Sum, node.input(0), ids, sortedSegmentCount(ids))};
}

Values lowerSoftmax(Builder& b, const NodeView& node) {
  const double beta = node.number("beta");
  if (!isQuantized(node, 0)) return {b.softmax(beta == 1 ? node.input(0) : node.input(0) * beta, -1)};
  const Quantized x = quantizedInput(node, 0);
  // The int16 kernel shifts each distance from the largest logit up, to 6553.5 steps for 1.
  const int shift = std::ilogb(std::max(beta * x.scale() * 6553.5, 1.0)) + 1;
  if (x.stored.dtype() == DType::Int16 && shift > 30) {
    node.note(
        "TFLite's result is undefined for logits of so large a scale; opscope shares the weight among the "
        "largest");
  } else if (x.stored.dtype() == DType::Int16 && shift > 14) {
    const Value logits = b.cast(x.stored, DType::Float64);
    const Value distances = b.reduce(ReduceKind::Max, logits, {-1}, true) - logits;
    noteIfAny(node, b.compare(CompareKind::Greater, distances, std::ldexp(1, 31 - shift)),
              "TFLite's kernel overflows on logits this far apart, as a mask of -1e9 makes them; so does "
              "this result");
  }
  return {fixedSoftmax(b, x, beta, resultOf(node))};
}

Values lowerLogSoftmax(Builder& b, const NodeView& node) {
  if (isQuantized(node, 0) && elementSize(node.input(0).dtype()) == 1 && resultOf(node).scale() == 1.0 / 16)
    return {fixedLogSoftmax(b, quantizedInput(node, 0))};
  return {finish(node, b.softmax(realInput(node, 0), -1, true))};
}

Values lowerL2Normalization(Builder& b, const NodeView& node) {
  if (isQuantized(node, 0) && elementSize(node.input(0).dtype()) == 1 && resultOf(node).scale() == 1.0 / 128)
    return {fixedL2Normalize(b, quantizedInput(node, 0), resultOf(node))};
  constexpr double leastSquaredNorm = 1e-12;
  return {finish(node, l2Normalize(realInput(node, 0), {-1}, leastSquaredNorm))};
}

Values lowerLocalResponse(Builder& /*b*/, const NodeView& node) {
  const int64_t radius = node.integer("radius");
  const LocalResponse response{radius, radius, node.number("bias"), node.number("alpha"),
                               node.number("beta")};
  node.note(
      "computed as TFLite's optimized kernel does; its reference kernel leaves a channel out of the window");
  return {finish(node, localResponseNorm(realInput(node, 0), response, -1))};
}

}  // namespace

void addReductionRules(RuleTable& rules) {
  rules.add("MEAN", reduceRule(ReduceKind::Mean));
  rules.add("SUM", reduceRule(ReduceKind::Sum));
  rules.add("REDUCE_PROD", reduceRule(ReduceKind::Prod));
  rules.add("REDUCE_MAX", reduceRule(ReduceKind::Max));
  rules.add("REDUCE_MIN", reduceRule(ReduceKind::Min));
  rules.add("REDUCE_ANY", reduceRule(ReduceKind::Max));
  rules.add("REDUCE_ALL", reduceRule(ReduceKind::Min));
  rules.add("ARG_MAX", argRule(true));
  rules.add("ARG_MIN", argRule(false));
  rules.add("TOPK_V2", lowerTopK);
  rules.add("CUMSUM", lowerCumsum);
  rules.add("SEGMENT_SUM", lowerSegmentSum);
  rules.add("UNSORTED_SEGMENT_SUM", segmentRule(ReduceKind::Sum));
  rules.add("UNSORTED_SEGMENT_PROD", segmentRule(ReduceKind::Prod));
  rules.add("UNSORTED_SEGMENT_MAX", segmentRule(ReduceKind::Max));
  rules.add("UNSORTED_SEGMENT_MIN", segmentRule(ReduceKind::Min));
  rules.add("SOFTMAX", lowerSoftmax);
  rules.add("LOG_SOFTMAX", lowerLogSoftmax);
  rules.add("L2_NORMALIZATION", lowerL2Normalization);
  rules.add("LOCAL_RESPONSE_NORMALIZATION", lowerLocalResponse);
}

}  // namespace opscope::tflite
