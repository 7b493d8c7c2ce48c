#pragma once

#include <functional>

#include "formats/lowering/quantized/fixed_point.h"

// Functions of one quantized tensor, by way of the tables that TFLite's kernels fill. An entry can hang on
// the last bit of each step, so the tables are filled on the host, by the C library and in TFLite's order.
namespace opscope {

template <class Real>
using RealFunction = std::function<Real(Real)>;

// Of int8 or uint8, with an entry for each value.
Value fixedLookup(Builder& b, const Quantized& x, const RealFunction<float>& function,
                  const QuantizedResult& result);

// Of int16, interpolated between 513 entries. `Real` is float, or double inside a softmax.
template <class Real>
Value fixedInterpolate(Builder& b, const Quantized& x, const RealFunction<Real>& function,
                       const QuantizedResult& result);

// Of int16. The result's scale is 1/32768.
Value fixedSigmoid(Builder& b, const Quantized& x);
Value fixedTanh(Builder& b, const Quantized& x);

// The n of a scale that TFLite takes for 2^n.
std::optional<int> exponentOf(double scale);

}  // namespace opscope
