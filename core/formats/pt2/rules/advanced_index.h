#pragma once

#include "engine/builder.h"

namespace opscope::pt2 {

// x[indices] as numpy has it: each entry is a tensor of positions, a mask, or a false Value for a whole axis.
class AdvancedIndex {
 public:
  AdvancedIndex(Value x, const Values& indices);

  Value gather() const;
  Value scatter(Value updates, ScatterKind kind) const;  // The updates broadcast to what `gather` gives.

 private:
  Value coordinates() const;
  Ints resultOrder() const;

  Value x_;
  Ints axes_;  // Those that are indexed.
  Values positions_;
  Dims picked_;  // The shape that the positions broadcast to.
  Ints order_;   // The indexed axes, then the others.
};

}  // namespace opscope::pt2
