#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"
#include "formats/lowering/media/sampling.h"
#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {
namespace {

Value lowerResize(Builder& b, const NodeView& node) {
  const Value x = inputOfRank(node, 0, 4);
  const Dims size = imageSize(node.input(1));
  const bool alignCorners = node.flag("align_corners");
  if (node.op() == "ResizeArea") return resizeImageByArea(b, x, size[0], size[1], alignCorners);
  Interpolation interpolation = Interpolation::Nearest;
  if (node.op() == "ResizeBilinear") interpolation = Interpolation::Linear;
  if (node.op() == "ResizeBicubic") interpolation = Interpolation::Cubic;
  return resizeImage(b, x, size[0], size[1], interpolation, alignCorners, node.flag("half_pixel_centers"));
}

Value lowerCropAndResize(Builder& b, const NodeView& node) {
  const Dims size = imageSize(node.input(3));
  const std::string method = node.text("method");
  if (method != "bilinear" && method != "nearest") malformed("the method {} is unknown", inQuotes(method));
  return cropAndResize(b, inputOfRank(node, 0, 4), node.input(1), node.input(2), size[0], size[1],
                       method == "nearest" ? Interpolation::Nearest : Interpolation::Linear,
                       node.number("extrapolation_value"));
}

struct Filter {
  std::string_view name;
  float radius;
  float (*weight)(float distance, float radius);  // For a distance from 0 to the radius.
};

float lanczos(float distance, float radius) {
  const float angle = std::numbers::pi_v<float> * distance;
  return distance <= 1e-3F ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

float mitchell(float d, float /*radius*/) {
  return d < 1 ? ((21 * d - 36) * d * d + 16) / 18 : (((-7 * d + 36) * d - 60) * d + 32) / 18;
}

constexpr Filter filters[] = {
    {"lanczos1", 1, lanczos},
    {"lanczos3", 3, lanczos},
    {"lanczos5", 5, lanczos},
    {"gaussian", 1.5F, [](float d, float radius) { return d < radius ? std::exp(-2 * d * d) : 0.0F; }},
    {"box", 0.5F, [](float d, float radius) { return d < radius ? 1.0F : 0.5F; }},
    {"triangle", 1, [](float d, float) { return 1 - d; }},
    {"keyscubic", 2,
     [](float d, float) {
       return d < 1 ? (1.5F * d - 2.5F) * d * d + 1 : ((2.5F - 0.5F * d) * d - 4) * d + 2;
     }},
    {"mitchellcubic", 2, mitchell},
};

const Filter& filterNamed(const std::string& name) {
  for (const Filter& filter : filters) {
    if (filter.name == lowerCase(name)) return filter;
  }
  malformed("the kernel type {} is unknown", inQuotes(name));
}

struct AxisScaling {
  int axis;
  int64_t size;
  float scale;
  float shift;
  bool antialias;
};

// Each result pixel is a weighted mean of those under the filter; 0 if its centre is outside the image.
Value scaleAxis(Value x, const AxisScaling& scaling, const Filter& filter) {
  if (!(scaling.scale > 0) || !std::isfinite(scaling.shift))
    malformed("the scale must be positive, and the translation finite");
  const int64_t length = x.dim(scaling.axis).value();
  const float inverse = 1 / scaling.scale;
  const float stretch = scaling.antialias ? std::max(inverse, 1.0F) : 1.0F;
  const float reach = std::min(filter.radius * stretch + 1, static_cast<float>(length));
  const int64_t taps = std::min(2 * static_cast<int64_t>(reach) + 2, length);
  Tensor positions = Tensor::zeros(DType::Int64, {scaling.size, taps});
  Tensor weights = Tensor::zeros(DType::Float32, {scaling.size, taps});
  for (int64_t i = 0; i < scaling.size; ++i) {
    const auto rowPositions = positions.mutableValues<int64_t>().subspan(i * taps, taps);
    const auto rowWeights = weights.mutableValues<float>().subspan(i * taps, taps);
    std::fill(rowPositions.begin(), rowPositions.end(), -1);
    const float centre = (static_cast<float>(i) + 0.5F) * inverse - inverse * scaling.shift;
    if (!(centre >= 0 && centre <= static_cast<float>(length))) continue;
    const int64_t first = std::clamp<int64_t>(static_cast<int64_t>(centre - reach), 0, length - taps);
    float total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float distance = std::abs((static_cast<float>(first + tap) + 0.5F - centre) * (1 / stretch));
      if (distance > filter.radius) continue;
      rowPositions[tap] = first + tap;
      total += rowWeights[tap] = filter.weight(distance, filter.radius);
    }
    for (float& weight : rowWeights) weight = total == 0 ? 0 : weight / total;
  }
  Builder& b = x.builder();
  return b.resample(x, scaling.axis, b.constant(positions), b.constant(weights));
}

// What tf.image.resize uses for its other filters, and for antialiasing.
Value lowerScaleAndTranslate(Builder& b, const NodeView& node) {
  Value x = b.cast(inputOfRank(node, 0, 4), DType::Float32);
  const Dims size = imageSize(node.input(1));
  const Filter& filter = filterNamed(node.text("kernel_type"));
  if (!b.running()) return b.unknown({DType::Float32, Dims{x.dim(0), size[0], size[1], x.dim(3)}});
  const std::vector<double> scales = b.numbers(node.input(2));
  const std::vector<double> shifts = b.numbers(node.input(3));
  if (scales.size() != 2 || shifts.size() != 2)
    malformed("the scale and the translation must have two numbers each");
  for (int i = 0; i < 2; ++i) {
    x = scaleAxis(x,
                  {i + 1, size[i].value(), static_cast<float>(scales[i]), static_cast<float>(shifts[i]),
                   node.flag("antialias")},
                  filter);
  }
  return x;
}

Value lowerAdjustContrast(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value mean = b.reduce(ReduceKind::Mean, x, {-3, -2}, true);
  return (x - mean) * b.cast(node.input(1), x.dtype()) + mean;
}

}  // namespace

void addImageRules(RuleTable& rules) {
  rules.add({"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"}, lowerResize);
  rules.add("ScaleAndTranslate", lowerScaleAndTranslate);
  rules.add("CropAndResize", lowerCropAndResize);
  rules.add("AdjustContrastv2", lowerAdjustContrast);
}

}  // namespace opscope::tensorflow
