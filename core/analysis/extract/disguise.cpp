#include "analysis/extract/disguise.h"

#include <algorithm>
#include <cmath>

#include "analysis/extract/learned_weights.h"
#include "base/error.h"
#include "base/text.h"
#include "runner/inputs.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

double powerOfTwoBelow(double value) { return value > 0 ? std::exp2(std::floor(std::log2(value))) : 0; }

// A uniform distribution whose figures are so coarse that they give no weight away.
struct Distribution {
  Distribution(const Statistics& old, DType dtype) {
    const double largest = std::max(std::abs(old.min), std::abs(old.max));
    const double spread = std::max(std::isfinite(old.std) ? old.std : largest, std::abs(old.mean) / 8);
    const double step = powerOfTwoBelow(std::sqrt(2.0) * spread);
    centre = step > 0 && std::isfinite(old.mean) ? std::round(old.mean / step) * step : 0;
    width = std::sqrt(12.0) * step;
    // Narrow integers may have fewer bits than their type, and their range tells nothing.
    const bool keepsRange = isInteger(dtype) && elementSize(dtype) < 4;
    highest = keepsRange ? old.max : old.max <= 0 ? 0 : powerOfTwoBelow(largest);
    lowest = keepsRange ? old.min : old.min >= 0 ? 0 : -powerOfTwoBelow(largest);
  }

  // What falls outside the range is mirrored back into it.
  double at(double fraction) const {
    double value = centre + (fraction - 0.5) * width;
    if (value > highest) value = highest - (value - highest);
    if (value < lowest) value = lowest + (lowest - value);
    return std::clamp(value, lowest, highest);
  }

  double centre = 0;
  double width = 0;
  double lowest = 0;
  double highest = 0;
};

void requireOnlySettings(const Node& node) {
  // These have had their tensors replaced.
  const bool holdsWeights = node.role == Role::Constant || node.domain == "ai.onnx.ml";
  for (const Attribute& attribute : node.attributes) {
    const auto* text = std::get_if<std::string>(&attribute.value);
    const auto* data = holdsWeights ? nullptr : std::get_if<Weight>(&attribute.value);
    if (text != nullptr) requireSetting(node.op, attribute.name, text->size());
    if (data != nullptr && data->dtype() == DType::UInt8)
      requireSetting(node.op, attribute.name, data->size());
  }
}

}  // namespace

SeededDisguise::SeededDisguise(const Model& model, uint64_t seed)
    : learned_(learnedWeights(model)), seed_(seed << 32) {}

bool SeededDisguise::hides(const ValueInfo& value) const {
  if (!value.weight) return false;
  return learned_.contains(value.weight->identity()) ||
         (value.isVariable() && isFloat(value.weight->dtype()));
}

Tensor SeededDisguise::replaced(const Tensor& weights) {
  if (weights.dtype() == DType::String) {
    std::vector<std::string> texts;
    for (const std::string& text : weights.strings()) texts.push_back(alias(text));
    return Tensor::fromStrings(weights.shape(), std::move(texts));
  }
  if (isComplex(weights.dtype())) {
    const DType half = weights.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64;
    const Tensor parts = replaced(Tensor::fromBytes(half, {2 * weights.size()}, weights.bytes()));
    return Tensor::fromBytes(weights.dtype(), weights.shape(), parts.bytes());
  }
  const Statistics old = computeStatistics(weights);
  // Zeros and ones are what a layer starts with.
  if (std::isnan(old.min) || (old.min == old.max && (old.min == 0 || old.min == 1))) return weights;
  const Distribution distribution(old, weights.dtype());
  const Tensor noise =
      generateTensor(DType::Float32, weights.shape(), seed_ + static_cast<uint64_t>(++replacedCount_));
  const std::span<const float> fractions = noise.values<float>();
  std::vector<double> values = weights.toDoubles();
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;  // A mask.
    const double drawn = distribution.at(fractions[i]);
    values[i] = isFloat(weights.dtype()) ? drawn : std::round(drawn);
  }
  return Tensor::fromDoubles(weights.dtype(), weights.shape(), values);
}

Tensor SeededDisguise::replacedScales(const Tensor& scales) {
  ++replacedCount_;
  const double mean = computeStatistics(scales).mean;
  std::vector<double> values = generateTensor(DType::Float32, scales.shape(), seed_).toDoubles();
  for (double& value : values) value = mean * (0.5 + value);
  return Tensor::fromDoubles(scales.dtype(), scales.shape(), values);
}

std::string SeededDisguise::alias(std::string_view name) {
  if (name.empty() || ports_.contains(name)) return std::string(name);
  std::string& alias = aliases_[std::string(name)];
  while (alias.empty() || ports_.contains(alias)) alias = fmt::format("n{}", aliasCount_++);
  return alias;
}

std::vector<std::string> SeededDisguise::describeRemains(const Model& part) const {
  const std::set<const void*> random = learnedWeights(part);
  int64_t numbers = 0;
  int64_t indices = 0;
  bool quantized = false;
  std::set<std::string> foreignOps;
  for (const Graph& graph : part.graphs) {
    for (const ValueInfo& value : graph.values) {
      quantized = quantized || !value.quantization.empty();
      if (value.weight && !random.contains(value.weight->identity()))
        ++(isFloat(value.weight->dtype()) ? numbers : indices);
    }
    for (const Node& node : graph.nodes) {
      requireOnlySettings(node);
      if (node.schema == nullptr && node.role != Role::Call) foreignOps.insert(inQuotes(node.op));
    }
  }
  std::vector<std::string> remains = {
      "the ops, how they connect, and their settings, such as strides or the branches of a tree",
      "types and shapes", "the names of the inputs and outputs",
      "each weight's rough mean and spread, and where it is infinite or left out as sparse"};
  if (numbers > 0) {
    remains.push_back(
        fmt::format("{} constants that are one number, such as an epsilon, or a setting of up to {}", numbers,
                    longestSetting));
  }
  if (indices > 0) remains.push_back(fmt::format("{} constants that hold sizes, indices or flags", indices));
  if (quantized) remains.emplace_back("the scales, zero points and ranges of quantized tensors");
  if (!foreignOps.empty()) {
    remains.push_back("the short attributes of ops that opscope does not know: " +
                      joined(std::vector(foreignOps.begin(), foreignOps.end()), ", "));
  }
  return {fmt::format("{} tensors were made random; inner names, texts and the exporter's notes were "
                      "replaced or left out",
                      replacedCount_),
          "what remains of the model: " + joined(remains, "; ")};
}

}  // namespace opscope
