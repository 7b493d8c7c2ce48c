#include <algorithm>

#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// Ops that take overlapping runs of frames or rows. Speech models are [1, frames, features].
namespace opscope::mslite {
namespace {

Value framesOf(const NodeView& node) {
  const Value x = real(node, 0);
  if (x.rank() != 3 || x.dim(0).differsFrom(1))
    unsupported("its input has the shape {}, not [1, frames, features]", toString(x.shape()));
  return x;
}

Ints contextOf(const NodeView& node) {
  Ints context = node.ints("context", {});
  if (context.empty()) malformed("its context is empty");
  return context;
}

// Each frame of the result joins as many listed frames as the context has entries.
Value lowerSplice(Builder& b, const NodeView& node) {
  const Value x = framesOf(node);
  const Ints listed = node.ints("forward_indexes");
  const Value indices = b.constant(Tensor::fromInts(DType::Int64, {std::ssize(listed)}, listed));
  return b.reshape(b.gather(x, indices, 1, 0, false), {1, -1, x.dim(2) * std::ssize(contextOf(node))});
}

// As on the first run. On later ones the runtime takes the input to have moved on by one frame.
Value lowerAffine(Builder& b, const NodeView& node) {
  const Value x = framesOf(node);
  const Ints context = contextOf(node);
  if (!std::ranges::is_sorted(context)) unsupported("its context is not in ascending order");
  Values shifted;
  for (const int64_t offset : context)
    shifted.push_back(b.narrow(x, 1, Dim(offset) - context[0], x.dim(1) - context.back() + context[0]));
  const Value product =
      b.matMul(b.concat(shifted, 2), real(node, 1), node.flag("transpose_a"), node.flag("transpose_b"));
  const Value bias = optionalReal(node, 2);
  return bias ? product + bias : product;
}

Values lowerSplitWithOverlap(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const int axis = x.axis(node.integer("split_dim"));
  const Ints ratios = node.ints("ratio"), before = node.ints("extend_top"),
             after = node.ints("extend_bottom");
  const size_t count = node.outputCount();
  if (ratios.size() != count || before.size() != count || after.size() != count)
    malformed("its lists do not have an entry for each of its {} results", count);
  Dim total = 0, passed = 0, border = 0;
  for (const int64_t ratio : ratios) total = total + ratio;
  if (total.value() <= 0) malformed("its ratios add up to {}", total.value());
  Values parts;
  for (size_t i = 0; i < count; ++i) {
    const Dim start = border - before[i];
    passed = passed + ratios[i];
    border = ceilDiv(x.dim(axis) * passed, total.value());
    parts.push_back(b.narrow(x, axis, start, border + after[i] - start));
  }
  return parts;
}

}  // namespace

void addFrameRules(RuleTable& rules) {
  rules.add("Splice", onReals(lowerSplice));
  rules.add("Affine", onReals(lowerAffine));
  rules.add("SplitWithOverlap", onReals(lowerSplitWithOverlap));
}

}  // namespace opscope::mslite
