#pragma once

#include "runner/generating/readers.h"
#include "runner/sizing/shape_trace.h"

namespace opscope {

// What a graph does with an input as whole numbers.
struct IndexUses {
  struct Lookup {
    Slot table;
    Slot result;
  };

  std::optional<int64_t> limit;  // As indices, they must be below this.
  std::vector<Lookup> lookups;   // In tables of weights.
  bool placesUpdates = false;    // They say where a scatter writes.
  bool givesAngles = false;      // Sines are taken of their multiples, as in a rotary embedding.
  std::optional<int64_t> span;   // They are compared with a count that runs up to this.
  bool sumIsLength = false;      // Their sum is compared with a count.
};

IndexUses indexUsesOf(ShapeTrace& trace, const Readers& readers, Slot input);

}  // namespace opscope
