#include "analysis/diff/policy.h"

#include "base/error.h"

namespace opscope {

Allowance allowanceOf(Precision precision) {
  switch (precision) {
    // Rounding one result costs 0.02% in float16 and 0.16% in bfloat16; cancellation multiplies that.
    case Precision::Float16: return {.output = 0.02, .noise = 0.01, .result = 0.002, .gain = 0.01};
    case Precision::BFloat16: return {.output = 0.05, .noise = 0.04, .result = 0.016, .gain = 0.04};
    // With one scale for all its weights, an 8-bit depthwise layer loses up to 16%. An 8-bit float loses 7%.
    case Precision::Quantized: return {.output = 0.1, .noise = 0.2, .result = 0.1, .gain = 0.08};
    // 4-bit weights cost a layer 10% to 30%, and so do activations that an outlier quantizes on the fly.
    case Precision::FewBits: return {.output = 0.1, .noise = 0.4, .result = 0.4, .gain = 0.2};
    case Precision::Full: break;
  }
  return {.output = 0.001, .noise = threshold::float32Noise, .result = threshold::float32Noise, .gain = 1};
}

ElementTolerance Policy::elements() const {
  if (!choosesElements()) return threshold::float32Elements;
  return {rtol.value_or(threshold::unchosenElements.rtol), atol.value_or(threshold::unchosenElements.atol)};
}

double Policy::boundOn(Precision precision) const {
  return maxError.value_or(choosesElements() ? 0 : allowanceOf(precision).output);
}

std::string Policy::describe(Precision precision) const {
  if (choosesElements()) return fmt::format("rtol {:g}, atol {:g}", elements().rtol, elements().atol);
  if (precision == Precision::Full) return "the rounding of float32";
  return fmt::format(
      "the rounding of its result, and up to {:g}% of the signal where its weights are rounded",
      allowanceOf(precision).noise * 100);
}

}  // namespace opscope
