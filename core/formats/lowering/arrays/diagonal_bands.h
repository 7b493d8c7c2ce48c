#pragma once

#include "engine/builder.h"

// Several neighbouring diagonals of each matrix in the last two axes. They are packed as the rows of
// [..., count, longest], the highest diagonal first.
namespace opscope {

struct Band {
  int64_t lowest = 0;  // A positive offset is above the main diagonal.
  int64_t highest = 0;
  // At which end of its row a shorter diagonal lies.
  bool upperAtRight = false;
  bool lowerAtRight = false;
};

Value bandOf(Value matrices, const Band& band, Value padding);
Value withBand(Value matrices, Value diagonals, const Band& band);

// A size of -1 is the least that holds the band; if both are, the matrices are square.
Value bandMatrices(Value diagonals, const Band& band, Dim rows, Dim columns, Value padding);

}  // namespace opscope
