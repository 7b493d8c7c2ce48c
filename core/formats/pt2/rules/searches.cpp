#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/pt2/rules/rules.h"

// Ops that sort, find and count.
namespace opscope::pt2 {
namespace {

// PyTorch leaves the order of equal elements open, unless a sort is stable.
void noteTies(const Operator& op, Value sorted, int64_t axis) {
  Builder& b = op.b;
  const std::vector<ValueId>& outputs = op.node.node().outputs;
  if (!b.running() || outputs.empty() || outputs.back() == noId || sorted.dim(axis).value() < 2) return;
  const Value ties =
      b.compare(CompareKind::Equal, b.slice(sorted, axis, {1}), b.slice(sorted, axis, {0, -1}));
  if (b.number(b.reduceAll(ReduceKind::Max, ties)) != 0)
    op.node.note(
        "some elements are equal; the lower index comes first here, and PyTorch may order them otherwise");
}

Values largest(const Operator& op) {
  const Value x = atLeastVector(op.self());
  const int64_t axis = op.integer("dim");
  const Dim count = op.size("k");
  if (!op.flag("sorted")) op.node.note("its results are sorted here, and PyTorch may give them in any order");
  // One more shows a tie for the last place.
  const bool hasMore = op.b.running() && count.value() < x.dim(axis).value();
  const TopK top = topK(x, hasMore ? count + 1 : count, axis, op.flag("largest"));
  noteTies(op, top.values, axis);
  return {op.b.narrow(top.values, axis, 0, count), op.b.narrow(top.indices, axis, 0, count)};
}

// PyTorch's sort on the CPU is stable, whether or not it is asked to be.
Values sort(const Operator& op) {
  op.ignore("stable");
  const int64_t axis = op.integer("dim");
  const TopK all = topK(op.self(), op.self().dim(axis), axis, op.flag("descending"));
  return op.name() == "argsort" ? Values{all.indices} : Values{all.values, all.indices};
}

Value searchSorted(const Operator& op) {
  Builder& b = op.b;
  op.ignore("out_int32");
  const std::string_view table = op.name() == "bucketize" ? "boundaries" : "sorted_sequence";
  const DType dtype = op.commonType({"self", table});
  const Value sorted = op.operand(table, dtype);
  const Value values = op.operand("self", dtype);
  const bool isRightSide = op.node.text("side", "") == "right";
  const Dim rows = product(sorted.shape(), 0, sorted.rank() - 1);
  const Value places = countBefore(b.reshape(sorted, {rows, sorted.dim(-1)}), b.reshape(values, {rows, -1}),
                                   op.flag("right") || isRightSide);
  return op.asResult(b.reshape(places, values.shape()));
}

Value isIn(const Operator& op) {
  Builder& b = op.b;
  op.ignore("assume_unique");
  const std::string_view elements = op.has("elements") ? "elements" : "element";
  const std::string_view tests = op.has("test_elements") ? "test_elements" : "test_element";
  const DType dtype = op.commonType({elements, tests});
  const Value candidates = op.operand(tests, dtype);
  const Value equal = b.compare(CompareKind::Equal, b.unsqueeze(op.operand(elements, dtype), {-1}),
                                b.reshape(candidates, {candidates.size()}));
  const Value found = b.reduce(ReduceKind::Max, equal, {-1}, false);
  return op.flag("invert") ? b.unary(UnaryKind::Not, found) : found;
}

Value countEach(const Operator& op) {
  Builder& b = op.b;
  const Value bins = op.self();
  const int64_t highest = bins.size().is(0) ? -1 : b.integer(b.reduceAll(ReduceKind::Max, bins));
  const Value weights =
      op.has("weights") ? op.operand("weights", op.resultType()) : b.full(op.resultType(), bins.shape(), 1);
  const Value zeros = b.full(op.resultType(), {std::max(highest, op.integer("minlength") - 1) + Dim(1)}, 0);
  return b.scatterND(zeros, b.unsqueeze(bins, {1}), weights, ScatterKind::Add, false);
}

Value histogram(const Operator& op) {
  Builder& b = op.b;
  const double low = op.number("min");
  const double high = op.number("max");
  if (!(low < high)) unsupported("a histogram without a range of its own is not implemented");
  const auto bins = static_cast<double>(op.integer("bins"));
  const Value flat = b.reshape(op.self(), {op.self().size()});
  const Value x = isFloat(flat.dtype()) ? flat : b.cast(flat, DType::Float64);
  const Value bin = b.cast(b.clamp((x - low) * bins / (high - low), 0, bins - 1), DType::Int64);
  const Value isInside = b.compare(CompareKind::Equal, b.clamp(x, low, high), x);
  return segmentReduce(ReduceKind::Sum, b.full(op.resultType(), x.shape(), 1),
                       b.select(isInside, bin, b.scalarLike(bin, -1)), op.size("bins"));
}

Values nonZero(const Operator& op) {
  if (op.name() != "nonzero_numpy") return {op.b.nonZero(op.self())};
  const Value x = atLeastVector(op.self());
  return unstack(op.b.nonZero(x), 1, x.rank());
}

}  // namespace

void addSearches(const AtenRules& rules) {
  rules.add("topk", largest);
  rules.add({"sort", "argsort"}, sort);
  rules.add({"searchsorted", "bucketize"}, searchSorted);
  rules.add("isin", isIn);
  rules.add("bincount", countEach);
  rules.add("histc", histogram);
  rules.add({"nonzero", "argwhere", "nonzero_numpy"}, nonZero);
}

}  // namespace opscope::pt2
