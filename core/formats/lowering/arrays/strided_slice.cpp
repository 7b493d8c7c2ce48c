#include "formats/lowering/arrays/strided_slice.h"

namespace opscope {
namespace {

constexpr size_t maskBits = 64;

bool hasBit(int64_t mask, size_t bit) {
  return bit < maskBits && ((static_cast<uint64_t>(mask) >> bit) & 1U) != 0;
}

// A slice as three steps, in this order.
struct SlicePlan {
  std::vector<std::pair<int, Dim>> picks;  // (axis, index), by ascending axis.
  std::vector<SliceRange> ranges;          // For the axes that are left.
  Ints newAxes;                            // Of the result.
};

// How many axes the ellipsis stands for.
int64_t ellipsisLength(int rank, size_t entries, const SliceMasks& masks) {
  int64_t named = 0;
  int ellipses = 0;
  for (size_t i = 0; i < entries; ++i) {
    if (hasBit(masks.ellipsis, i)) {
      ++ellipses;
    } else if (!hasBit(masks.newAxis, i)) {
      ++named;
    }
  }
  if (ellipses > 1) malformed("a slice has {} ellipses", ellipses);
  if (named > rank) malformed("a slice names {} axes of a tensor of rank {}", named, rank);
  return rank - named;
}

SlicePlan planSlice(int rank, const Dims& begin, const Dims& end, const Ints& strides,
                    const SliceMasks& masks) {
  if (begin.size() != strides.size() || end.size() != strides.size()) {
    malformed("begin, end and strides have {}, {} and {} entries", begin.size(), end.size(), strides.size());
  }
  const int64_t skipped = ellipsisLength(rank, strides.size(), masks);
  SlicePlan plan;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (hasBit(masks.ellipsis, i)) {
      plan.ranges.resize(plan.ranges.size() + skipped);
    } else if (hasBit(masks.newAxis, i)) {
      plan.newAxes.push_back(static_cast<int64_t>(plan.ranges.size() + plan.newAxes.size()));
    } else if (hasBit(masks.shrinkAxis, i)) {
      plan.picks.emplace_back(plan.ranges.size() + plan.picks.size(), begin[i]);
    } else {
      if (strides[i] == 0) malformed("stride {} of a slice is 0", i);
      SliceRange& range = plan.ranges.emplace_back();
      if (!hasBit(masks.begin, i)) range.start = begin[i];
      if (!hasBit(masks.end, i)) range.stop = end[i];
      range.step = strides[i];
    }
  }
  return plan;
}

}  // namespace

Value stridedSlice(Value x, const Dims& begin, const Dims& end, const Ints& strides,
                   const SliceMasks& masks) {
  Builder& b = x.builder();
  const SlicePlan plan = planSlice(x.rank(), begin, end, strides, masks);
  for (auto pick = plan.picks.rbegin(); pick != plan.picks.rend(); ++pick)
    x = b.pick(x, pick->first, pick->second);
  return b.unsqueeze(b.slice(x, plan.ranges), plan.newAxes);
}

Value stridedSliceUpdate(Value x, const Dims& begin, const Dims& end, const Ints& strides,
                         const SliceMasks& masks, Value update) {
  Builder& b = x.builder();
  const Value everyPlace = b.reshape(b.iota(DType::Int64, x.size()), x.shape());
  const Value places = stridedSlice(everyPlace, begin, end, strides, masks);
  const Value flat = b.scatterND(b.reshape(x, {x.size()}), b.unsqueeze(places, {-1}),
                                 b.broadcast(update, places.shape()), ScatterKind::Replace);
  return b.reshape(flat, x.shape());
}

Value sliceBySize(Value x, const Dims& begin, const Dims& size) {
  if (begin.size() != x.shape().size() || size.size() != begin.size()) {
    malformed("begin and size have {} and {} entries for a tensor of rank {}", begin.size(), size.size(),
              x.rank());
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim length = size[axis].is(-1) ? x.dim(axis) - begin[axis] : size[axis];
    if (!begin[axis].is(0) || !length.sameAs(x.dim(axis)))
      x = x.builder().narrow(x, axis, begin[axis], length);
  }
  return x;
}

}  // namespace opscope
