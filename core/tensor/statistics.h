#pragma once

#include <vector>

#include "tensor/tensor.h"

namespace opscope {

// min, max, mean and std (of the population) are over the finite elements, and NaN if there are none.
struct Statistics {
  int64_t count = 0;
  int64_t nan = 0;
  int64_t inf = 0;
  int64_t zeros = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double std = 0;
};

// For tensors of any real type.
Statistics computeStatistics(const Tensor& tensor);

// Counts of the finite elements in `bins` equal parts of [lowest, highest]; the last part includes its end.
std::vector<int64_t> computeHistogram(const Tensor& tensor, double lowest, double highest, int bins);

}  // namespace opscope
