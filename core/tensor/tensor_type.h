#pragma once

#include <optional>
#include <string>

#include "tensor/dim.h"
#include "tensor/dtype.h"

namespace opscope {

// Nothing when even the rank is unknown.
using Shape = std::optional<Dims>;

// As much as is known of a tensor without its values.
struct TensorType {
  DType dtype = DType::Unknown;
  Shape shape;

  bool operator==(const TensorType&) const = default;
  bool isConcrete() const;       // The type and every size are known.
  Dim elementCount() const;      // Unknown without a rank.
  std::string toString() const;  // "float32[batch, 3]"; "float32" without a rank.
};

// What holds for a tensor that has either type.
TensorType commonType(const TensorType& a, const TensorType& b);

}  // namespace opscope
