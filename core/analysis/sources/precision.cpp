#include "analysis/sources/precision.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/catalog.h"

namespace opscope {
namespace {

bool isQuantizer(const Node& node) {
  return node.schema != nullptr && node.schema->category == "Quantization";
}

}  // namespace

Precision precisionOf(DType dtype, const Quantization& quantization) {
  switch (dtype) {
    case DType::Float16: return Precision::Float16;
    case DType::BFloat16: return Precision::BFloat16;
    case DType::Int2:
    case DType::UInt2:
    case DType::Int4:
    case DType::UInt4:
    case DType::Float4E2M1: return Precision::FewBits;
    default: break;
  }
  if (isFloat(dtype)) return elementSize(dtype) == 1 ? Precision::Quantized : Precision::Full;
  if (!quantization.codebook.empty()) return Precision::FewBits;
  return quantization.empty() ? Precision::Full : Precision::Quantized;
}

Precision precisionOfWeights(const Model& model, const NodeRef& node) {
  Precision coarsest = Precision::Full;
  for (const ValueId input : nodeAt(model, node).inputs) {
    if (input == noId) continue;
    const ValueInfo& info = model.graphs[node.scope.graph()].values[input];
    if (!info.weight) continue;
    coarsest = std::max(coarsest, precisionOf(info.weight->dtype(), info.quantization));
    if (info.storedBits > 0)
      coarsest = std::max(coarsest, info.storedBits < 8 ? Precision::FewBits : Precision::Quantized);
  }
  return coarsest;
}

bool changesEncoding(const Node& node) {
  // TensorFlow files its integer kernels, such as QuantizedConv2D, under the same category.
  return (isQuantizer(node) && !node.op.starts_with("Quantized")) || lowerCase(node.op) == "cast";
}

bool quantizesUnseen(const Model& model, const NodeRef& ref) {
  const Node& node = nodeAt(model, ref);
  if (!isQuantizer(node) || node.inputs.empty() || node.outputs.empty()) return false;
  const auto tellsItsPrecision = [&](ValueId value) {
    if (value == noId) return false;
    const ValueInfo& info = model.graphs[ref.scope.graph()].values[value];
    return !info.quantization.empty() || info.declared.dtype == DType::Float16;
  };
  return !tellsItsPrecision(node.inputs[0]) && !tellsItsPrecision(node.outputs[0]);
}

Grid Grid::of(DType dtype, const Quantization& quantization) {
  if (!isInteger(dtype) || quantization.scales.empty()) return {};
  Grid grid{0, HUGE_VAL, -HUGE_VAL};
  for (size_t i = 0; i < quantization.scales.size(); ++i) {
    const double scale = std::abs(quantization.scales[i]);
    const auto zero =
        static_cast<double>(i < quantization.zeroPoints.size() ? quantization.zeroPoints[i] : 0);
    grid = {std::max(grid.step, scale), std::min(grid.lowest, (lowestValue(dtype) - zero) * scale),
            std::max(grid.highest, (highestValue(dtype) - zero) * scale)};
  }
  return std::isfinite(grid.highest - grid.lowest) ? grid : Grid();
}

}  // namespace opscope
