#pragma once

#include "engine/primitive_traits.h"
#include "engine/strided_layout.h"

namespace opscope {

// Elementwise primitives that are computed together, in one pass over memory. Element i of the result comes
// from element i of each read's walk. The values are numbered: first the reads, then the steps. Each step
// rounds to its own type, just as if it ran alone.
struct Chain {
  struct Read {
    int source;  // Which of the tensors that the chain is given.
    DType dtype;
    StridedLayout layout;  // Merged. Broadcasts, slices and transposes are all in here.

    bool operator==(const Read&) const = default;
  };

  struct Link {
    Primitive primitive;        // Unary, Binary, Compare, Select, Cast or Requantize.
    std::vector<int> operands;  // Earlier values.
    DType dtype;                // Of the result.
  };

  std::vector<Read> reads;
  std::vector<Link> steps;  // The last gives the result.
};

}  // namespace opscope
