#include "support/shape_checks.h"

#include <algorithm>

namespace opscope::test {

Dim withSizes(Dim dim, const DimSizes& sizes) {
  const Dim size = dim.with(sizes);
  return size.isInteger() ? size : Dim::unknown();
}

bool contradicts(const TensorType& inferred, const Tensor& computed, const DimSizes& sizes) {
  if (inferred.dtype == DType::Variant) return false;  // A sequence is shown stacked.
  if (inferred.dtype != DType::Unknown && inferred.dtype != computed.dtype()) return true;
  const auto fits = [&](Dim dim, int64_t size) { return !withSizes(dim, sizes).differsFrom(size); };
  return inferred.shape && !std::equal(inferred.shape->begin(), inferred.shape->end(),
                                       computed.shape().begin(), computed.shape().end(), fits);
}

}  // namespace opscope::test
