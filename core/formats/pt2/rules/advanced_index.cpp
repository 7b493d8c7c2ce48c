#include "formats/pt2/rules/advanced_index.h"

#include <algorithm>

namespace opscope::pt2 {

AdvancedIndex::AdvancedIndex(Value x, const Values& indices) : x_(x) {
  Builder& b = x.builder();
  int axis = 0;
  for (const Value index : indices) {
    if (!index) {
      ++axis;
    } else if (index.dtype() == DType::Bool || index.dtype() == DType::UInt8) {
      if (index.rank() == 0) unsupported("an index that is one truth value is not implemented");
      const Value places = b.nonZero(index);
      for (int i = 0; i < index.rank(); ++i) {
        if (index.dim(i).differsFrom(x.dim(axis)))
          malformed("the mask {} does not fit {}", toString(index.shape()), toString(x.shape()));
        axes_.push_back(axis++);
        positions_.push_back(b.pick(places, 1, i));
      }
    } else {
      axes_.push_back(x.axis(axis++));
      positions_.push_back(b.cast(index, DType::Int64));
    }
  }
  if (axes_.empty()) malformed("it has no index");
  for (const Value position : positions_) picked_ = broadcastShapes(picked_, position.shape());
  order_ = axes_;
  for (int i = 0; i < x.rank(); ++i) {
    if (std::ranges::count(axes_, i) == 0) order_.push_back(i);
  }
}

Value AdvancedIndex::coordinates() const {
  Values columns;
  for (const Value position : positions_) columns.push_back(x_.builder().broadcast(position, picked_));
  return x_.builder().stack(columns, -1);
}

// From the picked axes first to the result. They stay in place only if the indexed axes are neighbours.
Ints AdvancedIndex::resultOrder() const {
  const auto count = std::ssize(picked_);
  Ints order = axisRange(0, count + x_.rank() - std::ssize(axes_));
  if (axes_.back() - axes_.front() + 1 == std::ssize(axes_))
    std::rotate(order.begin(), order.begin() + count, order.begin() + count + axes_.front());
  return order;
}

Value AdvancedIndex::gather() const {
  Builder& b = x_.builder();
  if (axes_.size() == 1) return b.gather(x_, positions_[0], axes_[0]);
  return b.transpose(b.gatherND(b.transpose(x_, order_), coordinates()), resultOrder());
}

Value AdvancedIndex::scatter(Value updates, ScatterKind kind) const {
  Builder& b = x_.builder();
  const auto inverse = [](const Ints& order) {
    Ints back(order.size());
    for (int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
    return back;
  };
  const Dims shape = gather().shape();
  updates = b.broadcast(b.squeeze(updates, axisRange(0, updates.rank() - std::ssize(shape))), shape);
  const Value written =
      b.scatterND(b.transpose(x_, order_), coordinates(), b.transpose(updates, inverse(resultOrder())), kind);
  return b.transpose(written, inverse(order_));
}

}  // namespace opscope::pt2
