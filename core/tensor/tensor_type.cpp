#include "tensor/tensor_type.h"

#include <algorithm>

namespace opscope {

bool TensorType::isConcrete() const {
  return dtype != DType::Unknown && shape &&
         std::all_of(shape->begin(), shape->end(), [](Dim dim) { return dim.isInteger(); });
}

Dim TensorType::elementCount() const { return shape ? product(*shape) : Dim::unknown(); }

std::string TensorType::toString() const {
  return std::string(dtypeName(dtype)) + (shape ? opscope::toString(*shape) : "");
}

TensorType commonType(const TensorType& a, const TensorType& b) {
  TensorType common{a.dtype == b.dtype ? a.dtype : DType::Unknown, std::nullopt};
  if (a.shape && b.shape && a.shape->size() == b.shape->size()) {
    common.shape = a.shape;
    for (size_t i = 0; i < a.shape->size(); ++i) {
      if ((*a.shape)[i] != (*b.shape)[i]) (*common.shape)[i] = Dim::unknown();
    }
  }
  return common;
}

}  // namespace opscope
