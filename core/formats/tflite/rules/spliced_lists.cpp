#include "formats/tflite/rules/spliced_lists.h"

#include "formats/lowering/control/rolled_loop.h"
#include "formats/tflite/rules/operands.h"

namespace opscope::tflite {
namespace {

struct MovingSlice : Object {
  MovingSlice(Value x, Value begin, Value size) : x(x), begin(begin), size(size) {}
  std::string kind() const override { return "a slice that differs between iterations"; }

  Value x, begin, size;
};

// `bounds` has for each iteration the begin and size of the first slice, then those of the second.
Ints splicedRows(const Ints& bounds, int rank, int64_t length) {
  Ints rows;
  for (auto given = bounds.begin(); given != bounds.end(); given += int64_t{4} * rank) {
    const int64_t row = rows.emplace_back(given[rank]);
    Ints expected;
    for (const int64_t all : {0, -1, 0, -1}) expected.insert(expected.end(), rank, all);
    expected[rank] = row;
    expected[int64_t{2} * rank] = row + 1;
    if (row < 0 || row >= length || !std::equal(expected.begin(), expected.end(), given)) throw NotRollable();
  }
  return rows;
}

Value applySplices(Value first, const Ints& bounds, Value elements, Value /*last*/) {
  Builder& b = first.builder();
  const Ints rows = splicedRows(bounds, first.rank(), first.dim(0).value());
  elements = b.squeeze(elements, {1});
  if (rows == axisRange(0, first.dim(0).value())) return elements;
  const Value indices = b.constant(Tensor::fromInts(DType::Int64, {std::ssize(rows), 1}, rows));
  return b.scatterND(first, indices, elements, ScatterKind::Replace);
}

}  // namespace

Value sliceInLoop(Builder& b, const NodeView& slice) {
  if (!variesInLoop(slice.input(1)) && !variesInLoop(slice.input(2))) return {};
  return b.object(std::make_shared<MovingSlice>(slice.input(0), slice.input(1), slice.input(2)));
}

Value spliceInLoop(Builder& b, const NodeView& concatenation) {
  const Values parts = concatenation.inputs();
  const auto* before = parts.size() == 3 ? parts[0].as<MovingSlice>() : nullptr;
  if (before == nullptr) return {};
  const auto* after = parts[2].as<MovingSlice>();
  const Value list = before->x, element = parts[1];
  if (after == nullptr || after->x != list || list.rank() == 0 || concatenation.integer("axis") != 0 ||
      !isFloat(list.dtype()) || finish(concatenation, element) != element)
    throw NotRollable();
  TensorType row = list.type();
  row.shape->front() = 1;
  Values bounds = {before->begin, before->size, after->begin, after->size};
  for (Value& bound : bounds) bound = b.cast(b.reshape(bound, {list.rank()}), DType::Int64);
  if (element.type() != row) throw NotRollable();
  return b.object(std::make_shared<Deposit>(list, b.concat(bounds, 0), element, applySplices));
}

}  // namespace opscope::tflite
