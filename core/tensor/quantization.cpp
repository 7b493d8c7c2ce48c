#include "tensor/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/parallel.h"
#include "tensor/convert.h"
#include "tensor/element_blocks.h"

namespace opscope {
namespace {

template <class T>
double entry(const std::vector<T>& list, int64_t channel) {
  return list.empty() ? 0 : static_cast<double>(list[list.size() == 1 ? 0 : channel]);
}

template <class Map>
void mapRun(double* values, int64_t count, double scale, double zeroPoint, double offset, const Map& map) {
  for (int64_t i = 0; i < count; ++i) values[i] = map(values[i], scale, zeroPoint, offset);
}

// Replaces each element by map(element, scale, zeroPoint, offset).
template <class Map>
Tensor mapChannels(const Tensor& tensor, const Quantization& quantization, DType result, Map map) {
  const size_t channels =
      std::max({quantization.scales.size(), quantization.zeroPoints.size(), quantization.offsets.size()});
  int64_t run = tensor.size();
  if (channels > 1) {
    const int axis = quantization.axis;
    const auto fits = [&](size_t length) { return length <= 1 || length == channels; };
    if (axis < 0 || axis >= tensor.rank() || static_cast<size_t>(tensor.shape()[axis]) != channels ||
        !fits(quantization.scales.size()) || !fits(quantization.zeroPoints.size()) ||
        !fits(quantization.offsets.size())) {
      malformed("{} sets of quantization parameters do not fit axis {} of the shape {}", channels, axis,
                toString(tensor.shape()));
    }
    run = product(Ints(tensor.shape().begin() + axis + 1, tensor.shape().end()));
  }
  Tensor mapped = Tensor::uninitialized(result, tensor.shape());
  constexpr int64_t blockSize = 1024;
  parallelFor(
      (tensor.size() + blockSize - 1) / blockSize, blockSize, [&](int64_t firstBlock, int64_t endBlock) {
        std::array<double, blockSize> values;
        for (int64_t start = firstBlock * blockSize; start < endBlock * blockSize; start += blockSize) {
          const int64_t count = std::min(blockSize, tensor.size() - start);
          readDoubles(tensor, start, count, values.data());
          for (int64_t first = 0, end = 0; first < count; first = end) {
            end = std::min(count, first + run - (start + first) % run);
            const int64_t channel =
                (start + first) / run % static_cast<int64_t>(std::max<size_t>(channels, 1));
            mapRun(&values[first], end - first, entry(quantization.scales, channel),
                   entry(quantization.zeroPoints, channel), entry(quantization.offsets, channel), map);
          }
          writeDoubles(mapped, start, count, values.data());
        }
      });
  return mapped;
}

Tensor lookUp(const Tensor& stored, const std::vector<float>& codebook) {
  std::vector<float> values;
  values.reserve(stored.size());
  for (const double code : stored.toDoubles()) {
    const double index = code - lowestValue(stored.dtype());
    if (!(index < static_cast<double>(codebook.size()))) {
      malformed("the stored value {} is not among the {} clusters", code, codebook.size());
    }
    values.push_back(codebook[static_cast<size_t>(index)]);
  }
  return Tensor::of(stored.shape(), values);
}

}  // namespace

std::string Quantization::toString() const {
  if (!codebook.empty()) return fmt::format("{} clusters", codebook.size());
  if (scales.empty()) return "";
  if (perChannel()) return fmt::format("{} scales along axis {}", scales.size(), axis);
  const double zeroPoint = entry(zeroPoints, 0);
  std::string text = zeroPoint == 0 ? fmt::format("{:.7g} × q", scales[0])
                                    : fmt::format("{:.7g} × (q {} {})", scales[0], zeroPoint < 0 ? '+' : '-',
                                                  std::abs(zeroPoint));
  return entry(offsets, 0) == 0 ? text : text + fmt::format(" + {:.7g}", offsets[0]);
}

Tensor dequantize(const Tensor& stored, const Quantization& quantization) {
  if (quantization.empty()) return convert(stored, DType::Float32);
  if (!quantization.codebook.empty()) return lookUp(stored, quantization.codebook);
  return mapChannels(
      stored, quantization, DType::Float32,
      [](double q, double scale, double zero, double offset) { return (q - zero) * scale + offset; });
}

Tensor quantize(const Tensor& real, const Quantization& quantization, DType dtype) {
  if (quantization.scales.empty()) unsupported("values cannot be quantized without a scale");
  const double lowest = lowestValue(dtype);
  const double highest = highestValue(dtype);
  return mapChannels(real, quantization, dtype, [=](double x, double scale, double zero, double offset) {
    return std::clamp(std::round((x - offset) / scale) + zero, lowest, highest);
  });
}

}  // namespace opscope
