#pragma once

#include "model/model.h"

namespace opscope {

// Whether a stored tensor of this type counts toward a model's size. Shapes, axes and the like are settings.
inline bool isParameter(const ValueInfo& value, const TensorType& type) {
  if (!type.isConcrete() || !isReal(type.dtype) || type.shape->empty()) return false;
  return isFloat(type.dtype) || !value.quantization.empty() || elementSize(type.dtype) < 4;
}

}  // namespace opscope
