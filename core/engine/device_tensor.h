#pragma once

#include <memory>

#include "tensor/statistics.h"

namespace opscope {

class Device;

// A result that is still where it was computed. From a GPU, only what is asked for is copied back.
struct DeviceTensor {
  std::shared_ptr<Device> device;
  Tensor buffer;

  Statistics statistics() const;
  Ints histogram(double lowest, double highest, int bins) const;
  Tensor download() const;
};

}  // namespace opscope
