#pragma once

#include "analysis/tensor_pictures.h"
#include "model/inference.h"

namespace opscope::gui {

// What a tensor's place in the graph tells of its axes.
struct TensorLook {
  enum class Kind : uint8_t { Plain, FeatureMap, Attention, Filters };

  Kind kind = Kind::Plain;
  std::vector<std::string> axes;  // Empty, or a name for each axis, which may be empty.
  std::optional<PlaneAxes> plane;
};

// `inference` may be null. It gives the names of dynamic dimensions.
TensorLook lookOf(const Model& model, const TensorRef& tensor, const Ints& shape, const Inference* inference);

}  // namespace opscope::gui
