#include "analysis/diff/tolerances.h"

#include <algorithm>

#include "tensor/convert.h"

namespace opscope {
namespace {

// One float32 node's rounding is near 1e-6 of its result, and a folded batch norm's near 1e-5.
constexpr Tolerance full = {.rtol = 1e-4, .atol = 1e-6};
// float16 has 11 bits; bfloat16, with 8, still passes.
constexpr double halfNoise = 0.01;
// 8-bit weights with one scale for the whole tensor cost a depthwise layer up to about 16 dB.
constexpr double quantizedNoise = 0.2;
// Integer kernels of different runtimes round differently.
constexpr double stepsBetweenKernels = 2;

double stepOf(const SideTensor& tensor) {
  const std::vector<double>& scales = tensor.quantization.scales;
  return scales.empty() ? 0 : *std::max_element(scales.begin(), scales.end());
}

bool isHalf(DType dtype) { return isFloat(dtype) && elementSize(dtype) < 4; }

// Whether a float32 model's weights were widened from float16, so that no rounding lies between the two.
bool holdsWidenedHalves(const Model& model) {
  int tried = 0;
  int exact = 0;
  for (const Graph& graph : model.graphs) {
    for (const ValueInfo& value : graph.values) {
      if (tried == 16 || !value.weight || value.weight->dtype() != DType::Float32) continue;
      if (value.weight->size() < 64 || value.weight->size() > 1 << 20 ||
          value.weight->repeatedElement().valid())
        continue;
      const Tensor weights = withContext(model.path, [&] { return value.weight->load(); });
      ++tried;
      exact +=
          asText(convert(convert(weights, DType::Float16), DType::Float32).bytes()) == asText(weights.bytes())
              ? 1
              : 0;
    }
  }
  return exact * 4 > tried * 3;
}

}  // namespace

Tolerances::Tolerances(const ComparisonRequest& request)
    : a_(precisionOf(*request.a)), b_(precisionOf(*request.b)) {
  if (a_ == Precision::Half && b_ == Precision::Full && holdsWidenedHalves(*request.b)) b_ = Precision::Half;
  if (b_ == Precision::Half && a_ == Precision::Full && holdsWidenedHalves(*request.a)) a_ = Precision::Half;
  if (request.rtol || request.atol)
    chosen_ = {.rtol = request.rtol.value_or(full.rtol), .atol = request.atol.value_or(full.atol)};
}

Tolerances::Precision Tolerances::precisionOf(const Model& model) {
  constexpr int64_t fewestWeights = 8;
  Precision precision = Precision::Full;
  for (const Graph& graph : model.graphs) {
    for (const ValueInfo& value : graph.values) {
      const DType dtype = value.weight ? value.weight->dtype() : value.declared.dtype;
      const bool weights = value.weight && value.weight->size() >= fewestWeights;
      if (isInteger(dtype) && (!value.quantization.empty() || (weights && elementSize(dtype) == 1)))
        return Precision::Quantized;
      if (isHalf(dtype)) precision = Precision::Half;
    }
  }
  return precision;
}

Tolerance Tolerances::forPair(const SideTensor& a, const SideTensor& b) const {
  if (chosen_) return *chosen_;
  const double step = std::max(stepOf(a), stepOf(b));
  // Two files that were quantized alike should give the same integers.
  if (step > 0 && std::abs(stepOf(a) - stepOf(b)) <= 1e-6 * step)
    return {.atol = (stepsBetweenKernels + 0.01) * step};
  if (step > 0 || oneSideQuantized()) return {.atol = step + full.atol, .noise = quantizedNoise};
  if (a_ != b_ || isHalf(a.dtype) || isHalf(b.dtype)) return {.atol = full.atol, .noise = halfNoise};
  return full;
}

std::string Tolerances::describe() const {
  const Tolerance shown = chosen_.value_or(full);
  std::string elementwise = fmt::format("rtol {:g}, atol {:g}", shown.rtol, shown.atol);
  if (chosen_) return elementwise;
  if (oneSideQuantized())
    return fmt::format("quantization noise of up to {:g}% of the signal plus one step", quantizedNoise * 100);
  if (a_ != b_) return fmt::format("half-precision noise of up to {:g}% of the signal", halfNoise * 100);
  if (a_ == Precision::Half)
    return fmt::format("{}; {:g}% of the signal for half-precision tensors", elementwise, halfNoise * 100);
  return a_ == Precision::Quantized
             ? fmt::format("{}; {:g} steps for quantized tensors", elementwise, stepsBetweenKernels)
             : elementwise;
}

}  // namespace opscope
