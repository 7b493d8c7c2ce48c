#pragma once

#include "engine/layout.h"

namespace opscope {

// Elementwise primitives that are computed together, in one pass over memory. Element i of the result comes
// from element i of each read's walk. The values are numbered: first the reads, then the steps. Each step
// rounds to its own type, just as if it ran alone.
struct Chain {
  struct Read {
    int source;  // Which of the tensors that the chain is given.
    DType dtype;
    Layout layout;  // Merged. Broadcasts, slices and transposes are all in here.
  };

  struct Step {
    Primitive primitive;        // Unary, Binary, Compare, Select, Cast or Requantize.
    std::vector<int> operands;  // Earlier values.
    DType dtype;                // Of the result.
  };

  std::vector<Read> reads;
  std::vector<Step> steps;  // The last gives the result.

  DType dtype(size_t value) const {
    return value < reads.size() ? reads[value].dtype : steps[value - reads.size()].dtype;
  }
};

template <class... Kinds>
bool holds(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

inline bool isElementwise(const Primitive& primitive) {
  return holds<prim::Unary, prim::Binary, prim::Compare, prim::Select, prim::Cast, prim::Requantize>(
      primitive);
}

}  // namespace opscope
