#pragma once

#include "runner/sizing/relations.h"

namespace opscope {

// What a named dimension stands for, and the size that suits it.
struct DimensionUse {
  enum class Kind : uint8_t { Batch, Cache, Image, Sequence };  // In the order in which they get their sizes.

  Kind kind = Kind::Sequence;
  int64_t size = 1;    // Of the axis.
  int64_t factor = 1;  // The axis is so many times the name.
};

// For the names that are left in the inputs once the relations are applied, and for every cache's.
std::map<std::string, DimensionUse> usesOfDimensions(Relations& relations);

}  // namespace opscope
