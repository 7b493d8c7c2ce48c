#include "window/models/tensor_mark.h"

#include <algorithm>
#include <cmath>

#include "engine/device.h"
#include "window/models/tensor_look.h"

namespace opscope::gui {
namespace {

double saturatedShareOf(const DeviceTensor& stored, const Quantization& quantization) {
  const DType dtype = stored.dtype();
  if (!isInteger(dtype) || elementSize(dtype) > 2 || quantization.scales.empty() || stored.size() < 64)
    return 0;
  int64_t count = 0;
  for (const double end : {lowestValue(dtype), highestValue(dtype)}) {
    const bool isZero =
        quantization.zeroPoints.empty() ? end == 0 : static_cast<double>(quantization.zeroPoints[0]) == end;
    if (!isZero) count += stored.histogram(end - 0.5, end + 0.5, 1)[0];
  }
  return static_cast<double>(count) / static_cast<double>(stored.size());
}

double deadShareOf(const Tensor& tensor, int axis) {
  const int64_t channels = tensor.shape()[axis];
  const int64_t inner = product(Ints(tensor.shape().begin() + axis + 1, tensor.shape().end()));
  int64_t dead = 0;
  for (int64_t channel = 0; channel < channels; ++channel) {
    bool isDead = true;
    for (int64_t i = 0; isDead && i < tensor.size() / channels; ++i)
      isDead = tensor.at((i / inner * channels + channel) * inner + i % inner) == 0;
    dead += isDead ? 1 : 0;
  }
  return static_cast<double>(dead) / static_cast<double>(channels);
}

}  // namespace

TensorMark markOf(const Model& model, const TensorRef& ref, const DeviceTensor& stored) {
  constexpr int bins = 16;
  constexpr int64_t fewestPixels = 16;
  const Quantization& quantization = valueAt(model, ref).quantization;
  const DeviceTensor tensor = quantization.empty() ? stored : stored.dequantized(quantization);
  TensorMark mark{ref, tensor.statistics(), {}, 0, saturatedShareOf(stored, quantization)};
  const Statistics& figures = mark.statistics;
  if (!std::isnan(figures.min)) mark.histogram = tensor.histogram(figures.min, figures.max, bins);
  // Only a mostly zero tensor is worth the search, and only where it need not be copied back.
  if (tensor.shape().size() != 4 || 2 * figures.zeros < std::max<int64_t>(figures.count, 1) ||
      tensor.device->name() != "cpu")
    return mark;
  const TensorLook look = lookOf(model, ref, tensor.shape(), nullptr);
  if (look.kind == TensorLook::Kind::FeatureMap &&
      tensor.size() >= fewestPixels * tensor.shape()[look.plane->channels])
    mark.deadShare = deadShareOf(tensor.download(), look.plane->channels);
  return mark;
}

}  // namespace opscope::gui
