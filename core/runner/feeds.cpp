#include "runner/feeds.h"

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

// Gives what was done to the tensor, if anything.
std::string fitType(Tensor& tensor, DType dtype, const Quantization& quantization) {
  const DType given = tensor.dtype();
  if (given == dtype || dtype == DType::Unknown) return "";
  if (!isReal(given) || !isReal(dtype))
    malformed("the model takes {}, but {} was given", dtypeName(dtype), dtypeName(given));
  if (isFloat(given) && isInteger(dtype) && !quantization.scales.empty()) {
    if (computeStatistics(tensor).nan > 0) malformed("it holds NaN, which {} cannot", dtypeName(dtype));
    tensor = quantize(tensor, quantization, dtype);
    return fmt::format("was taken as real values and quantized to {}", dtypeName(dtype));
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
    if (dim.names().size() == 1 && dim.factor() == 1) sizes.emplace(dim.names()[0], tensor.shape()[i]);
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
      const std::string change = fitType(tensor, expected.dtype, info.quantization);
      if (!change.empty())
        notes.push_back({RunNote::Kind::ConvertedInput, ref, fmt::format("{} {}", name, change)});
    });
    if (isInput) bindNames(tensor, expected, options.dims);
  }
  return notes;
}

}  // namespace opscope
