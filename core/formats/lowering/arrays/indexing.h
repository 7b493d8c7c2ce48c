#pragma once

#include "engine/builder.h"

// Ops that pick, place or reorder elements, made of the indexing primitives.
namespace opscope {

// Amounts to pad or crop by, one for each axis.
struct Margins {
  Dims before;
  Dims after;
};

// From a tensor [axes, 2] of (before, after) rows.
Margins marginsOf(Value pairs);

// 0, 1, ... along one axis of x, as Int64 and shaped to broadcast against x.
Value positionsAlong(Value x, int64_t axis);

// `axis` is the new axis of the result; `on` and `off` have one element each. An index outside
// [0, depth) gives a row of `off`, but with `wrap`, -1 is the last.
Value oneHot(Value indices, Dim depth, Value on, Value off, int64_t axis, bool wrap = false);

struct TopK {
  Value values;
  Value indices;  // Int64. The lower index comes first among equal values.
};
TopK topK(Value x, Dim count, int64_t axis = -1, bool largest = true);

// The count of segments that ascending ids call for: the last id + 1. Unknown if only a run can tell.
// Throws if the ids are negative or do not ascend.
Dim sortedSegmentCount(Value ids);

// Reduces the slices of x that share an id. The shape of `ids` starts that of x, and the result is
// [count, the rest of x's shape...]. A negative id is dropped. An empty segment gives 1 for Prod, the type's
// finite bottom for Max and top for Min, and else 0.
Value segmentReduce(ReduceKind kind, Value x, Value ids, Dim count);
// The same for ascending ids, where an empty segment gives 0 for Min and Max too.
Value sortedSegmentReduce(ReduceKind kind, Value x, Value ids, Dim count);
// How many slices each segment has, in x's type and shaped to broadcast against segmentReduce's result.
Value segmentSizes(Value x, Value ids, Dim count);

Value reverseAxes(Value x, const Ints& axes);
// Reverses the first lengths[i] steps of batch entry i.
Value reverseSequence(Value x, Value lengths, int64_t sequenceAxis, int64_t batchAxis);

// Of each matrix in the last two axes, keeps the elements whose column - row is within [lowest, highest],
// and zeroes the others. A bound that is left out does not limit.
Value keepDiagonals(Value x, std::optional<int64_t> lowest, std::optional<int64_t> highest);
// Keeps so many diagonals below and above the main one; all of them for a negative count.
Value bandPart(Value x, int64_t below, int64_t above);

}  // namespace opscope
