#pragma once

#include "runner/sizing/shape_trace.h"

namespace opscope {

// What a graph asks of two sizes, of which at least one has a name. To meet it is enough, though not always
// needed: a size of 1 broadcasts to any other, and a tensor may be longer than what is picked from it.
struct Demand {
  Dim size;
  Dim wanted;
  bool orMore = false;
};

// Each once, and those that are least certain last.
std::vector<Demand> demandsOf(ShapeTrace& trace);

}  // namespace opscope
