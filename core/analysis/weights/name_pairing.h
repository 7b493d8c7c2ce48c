#pragma once

#include "analysis/weights/selection.h"

namespace opscope {

struct NamePairing {
  std::vector<std::pair<ValueId, ValueId>> pairs;
  std::vector<ValueId> onlyA;
  std::vector<ValueId> onlyB;
  std::vector<std::string> notes;
};

// Pairs the stored tensors of two main graphs by name. One prefix on each side is left out if more pair
// without it, and a tied tensor that one side lacks pairs through its twin. A tensor is chosen by what either
// side would call it.
NamePairing pairByName(const Model& a, const Model& b, const TensorChoice& choice);

}  // namespace opscope
