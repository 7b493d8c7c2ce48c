#include "analysis/extract/scrambler.h"

#include <algorithm>
#include <cmath>

#include "runner/inputs.h"
#include "tensor/statistics.h"

namespace opscope {

bool SeededScrambler::replaces(DType dtype, int64_t count, bool quantized) const {
  return count > longestSetting &&
         (isFloat(dtype) || (isInteger(dtype) && (quantized || elementSize(dtype) < 4)));
}

Tensor SeededScrambler::scrambled(const Tensor& weights) {
  const Statistics old = computeStatistics(weights);
  const Tensor noise =
      generateTensor(DType::Float32, weights.shape(), seed_ + static_cast<uint64_t>(++count_));
  const std::span<const float> fractions = noise.values<float>();
  const double width = std::sqrt(12.0) * old.std;  // Of a uniform distribution with that deviation.
  std::vector<double> values = weights.toDoubles();
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;  // A mask.
    const double drawn = std::clamp(old.mean + (fractions[i] - 0.5) * width, old.min, old.max);
    values[i] = isFloat(weights.dtype()) ? drawn : std::round(drawn);
  }
  return Tensor::fromDoubles(weights.dtype(), weights.shape(), values);
}

}  // namespace opscope
