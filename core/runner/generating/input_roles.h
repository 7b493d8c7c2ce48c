#pragma once

#include "runner/session.h"

namespace opscope {

// What an input is to its graph, and so which values make sense.
struct InputRole {
  enum class Kind : uint8_t { Data, Ids, Positions, Mask, Lengths };

  Kind kind = Kind::Data;
  int64_t value = 0;          // The first position, or what a mask or the lengths hold throughout.
  int64_t limit = INT64_MAX;  // Ids and positions are below it.
};

// For the inputs that are not plain data. It goes by how the graph uses them at those sizes; their names only
// settle what that leaves open.
std::map<ValueId, InputRole> rolesOfInputs(const Model& model, const RunOptions& options,
                                           const DimSizes& sizes, const Task& task);

}  // namespace opscope
