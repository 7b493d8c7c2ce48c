#include "runner/feeds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "runner/inputs.h"
#include "tensor/convert.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

void checkShape(const Tensor& tensor, const TensorType& expected, bool sizesToo) {
  if (!expected.shape) return;
  bool fits = tensor.rank() == std::ssize(*expected.shape);
  for (int i = 0; fits && sizesToo && i < tensor.rank(); ++i)
    fits = !(*expected.shape)[i].differsFrom(tensor.shape()[i]);
  if (!fits)
    malformed("the model takes the shape {}, but {} was given", toString(*expected.shape),
              toString(tensor.shape()));
}

bool keepsItsValues(const Tensor& tensor, const Tensor& converted) {
  if (isFloat(tensor.dtype()) && isFloat(converted.dtype())) {
    const Statistics before = computeStatistics(tensor);
    const Statistics after = computeStatistics(converted);
    return before.inf == after.inf && before.nan == after.nan;
  }
  // Doubles tell a wrapped sign, and the way back tells integers above 2^53.
  return tensor.toDoubles() == converted.toDoubles() &&
         (isFloat(tensor.dtype()) ||
          asText(convert(converted, tensor.dtype()).bytes()) == asText(tensor.bytes()));
}

// Gives what quantizing has clipped, if anything. Calibration leaves a few values outside the range, but to
// lose most of the signal, the values must be on another scale than the model expects.
std::string checkClipping(const Tensor& given, const Tensor& stored, const Quantization& quantization,
                          bool mayClip) {
  const std::vector<double> wanted = given.toDoubles();
  const std::vector<double> kept = dequantize(stored, quantization).toDoubles();
  const double step = *std::max_element(quantization.scales.begin(), quantization.scales.end());
  int64_t clipped = 0;
  double lost = 0;
  double signal = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    signal += wanted[i] * wanted[i];
    if (std::abs(wanted[i] - kept[i]) <= 1.5 * step) continue;
    ++clipped;
    lost += (wanted[i] - kept[i]) * (wanted[i] - kept[i]);
  }
  if (clipped == 0) return "";
  const auto [low, high] = std::minmax_element(wanted.begin(), wanted.end());
  const auto realOf = [&](double end) {
    const Tensor filled = Weight::repeated(Tensor::scalar(DType::Float32, end), given.shape()).load();
    return computeStatistics(dequantize(quantize(filled, quantization, stored.dtype()), quantization));
  };
  const std::string facts = fmt::format(
      "{} of its {} values, which go from {:g} to {:g}, lie outside the model's range of {:g} to {:g}",
      clipped, wanted.size(), *low, *high, realOf(-1e30).min, realOf(1e30).max);
  if (!mayClip && !(std::sqrt(lost) < 0.5 * std::sqrt(signal))) {
    malformed("{}; scale them as in training, or give the stored integers as {}", facts,
              dtypeName(stored.dtype()));
  }
  return "; " + facts + " and were clipped";
}

// Gives what was done to the tensor, if anything.
std::string fitType(Tensor& tensor, DType dtype, const Quantization& quantization, bool mayClip) {
  const DType given = tensor.dtype();
  if (given == dtype || dtype == DType::Unknown) return "";
  if (!isReal(given) || !isReal(dtype))
    malformed("the model takes {}, but {} was given", dtypeName(dtype), dtypeName(given));
  if (isFloat(given) && isInteger(dtype) && !quantization.scales.empty()) {
    if (computeStatistics(tensor).nan > 0) malformed("it holds NaN, which {} cannot", dtypeName(dtype));
    const Tensor real = std::exchange(tensor, quantize(tensor, quantization, dtype));
    return fmt::format("was taken as real values and quantized to {}{}", dtypeName(dtype),
                       checkClipping(real, tensor, quantization, mayClip));
  }
  const Tensor converted = convert(tensor, dtype);
  if (!keepsItsValues(tensor, converted)) {
    malformed("the model takes {}, which cannot hold the {} values that were given", dtypeName(dtype),
              dtypeName(given));
  }
  tensor = converted;
  return fmt::format("was converted from {} to {}", dtypeName(given), dtypeName(dtype));
}

void bindNames(const Tensor& tensor, const TensorType& type, DimSizes& sizes) {
  for (int i = 0; type.shape && i < tensor.rank(); ++i) {
    const Dim dim = (*type.shape)[i];
    if (!dim.name().empty()) sizes.emplace(dim.name(), tensor.shape()[i]);
  }
}

TensorType inferredType(const Model& model, const TensorRef& tensor, const Inference& inference) {
  const Inference* found = inference.find(tensor.scope);
  return found != nullptr ? found->types[tensor.value]
                          : TensorType{.dtype = valueAt(model, tensor).declared.dtype};
}

}  // namespace

TensorType expectedType(const Model& model, const TensorRef& tensor, const DimSizes& dims) {
  const std::map<ValueId, TensorType> inputs = inputTypes(model.graphs.at(tensor.scope.root), dims);
  if (tensor.scope.calls.empty() && inputs.contains(tensor.value)) return inputs.at(tensor.value);
  return inferredType(model, tensor, inferShapes(model, tensor.scope.root, dims));
}

std::vector<RunNote> fitFeeds(const Model& model, RunOptions& options) {
  const std::map<ValueId, TensorType> inputs = inputTypes(model.graphs.at(options.root), options.dims);
  std::optional<Inference> inference;
  std::vector<RunNote> notes;
  for (auto& feed : options.feeds) {
    const TensorRef& ref = feed.first;
    Tensor& tensor = feed.second;
    const ValueInfo& info = valueAt(model, ref);
    const bool isInput = ref.scope.calls.empty() && inputs.contains(ref.value);
    if (!isInput && !inference) inference = inferShapes(model, options.root, options.dims);
    const TensorType expected = isInput ? inputs.at(ref.value) : inferredType(model, ref, *inference);
    const std::string name = "input " + inQuotes(qualifiedName(model, ref));
    withContext(name, [&] {
      // A cut inside the graph may well take another batch size; the nodes after it check the rest.
      checkShape(tensor, expected, isInput || info.weight || info.isVariable());
      const std::string change = fitType(tensor, expected.dtype, info.quantization, options.mayClipFeeds);
      if (!change.empty())
        notes.push_back({RunNote::Kind::ConvertedInput, ref, fmt::format("{} {}", name, change)});
    });
    if (isInput) bindNames(tensor, expected, options.dims);
  }
  return notes;
}

}  // namespace opscope
