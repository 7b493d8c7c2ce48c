#pragma once

#include "engine/device_tensor.h"
#include "model/scope.h"

namespace opscope::gui {

// What the graph shows on a node once its tensor has been computed.
struct TensorMark {
  TensorRef tensor;
  Statistics statistics;
  std::vector<int64_t> histogram;  // A few bins over [min, max].
  double deadShare = 0;            // Of a feature map's channels, those that are all zero.
  double saturatedShare = 0;       // Of a quantized tensor's elements, those at an end that is not zero.
};

TensorMark markOf(const Model& model, const TensorRef& ref, const DeviceTensor& stored);

}  // namespace opscope::gui
