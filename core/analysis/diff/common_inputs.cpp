#include "analysis/diff/common_inputs.h"

#include <algorithm>

#include "analysis/diff/namesakes.h"
#include "analysis/diff/sketch.h"
#include "analysis/sources/ordered_tensor.h"
#include "runner/inputs.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

std::vector<ModelInput> inputsToGive(const Model& model, const Signature* signature) {
  std::vector<ModelInput> inputs = modelInputs(model, rootGraph(signature), signature);
  std::erase_if(inputs, [](const ModelInput& input) { return input.hasDefault; });
  return inputs;
}

Dims inOrder(const Dims& shape, const Ints& permutation) {
  Dims result = shape;
  for (size_t axis = 0; axis < permutation.size(); ++axis) result[axis] = shape[permutation[axis]];
  return result;
}

// The order of B's axes in which they fit A's: as they are, or with the channels moved.
std::optional<Ints> orderThatFits(const Dims& ofB, const Dims& ofA) {
  if (ofA.size() != ofB.size()) return std::nullopt;
  for (const Ints& permutation : layoutsOf(Ints(ofB.size(), 2))) {
    const bool fits =
        std::ranges::equal(inOrder(ofB, permutation), ofA, [](Dim a, Dim b) { return !a.differsFrom(b); });
    if (fits && (permutation.empty() || movesChannels(permutation))) return permutation;
  }
  return std::nullopt;
}

std::optional<Weight> sampleFor(const ValueInfo& input, const TensorType& type, const ValueInfo& partner) {
  if (!partner.sample || !partner.quantization.empty()) return std::nullopt;
  const Weight& sample = *partner.sample;
  const std::optional<Ints> order = type.shape ? orderThatFits(toDims(sample.shape()), *type.shape) : Ints();
  const bool quantizes = isFloat(sample.dtype()) && isInteger(type.dtype);
  if (!order || !isReal(type.dtype) || !isReal(sample.dtype()) || (quantizes && input.quantization.empty()))
    return std::nullopt;
  const auto load = [sample, order, quantizes, dtype = type.dtype, quantization = input.quantization] {
    const Tensor values = OrderedTensor::rowMajor(sample.load()).transposed(*order).inRowMajor();
    return quantizes ? quantize(values, quantization, dtype) : convert(values, dtype);
  };
  return Weight(type.dtype, toInts(inOrder(toDims(sample.shape()), *order)), load);
}

void addFixedSizes(const Dims& ofA, const Dims& ofB, DimSizes& sizes) {
  const std::optional<Ints> order = orderThatFits(ofB, ofA);
  if (!order) return;
  const Dims fixed = inOrder(ofB, *order);
  for (size_t axis = 0; axis < fixed.size(); ++axis) {
    if (fixed[axis].isInteger() && !ofA[axis].name().empty())
      sizes.emplace(ofA[axis].name(), fixed[axis].value());
  }
}

}  // namespace

RunOptions optionsSuitingBoth(const ComparisonRequest& request) {
  RunOptions options = request.options;
  const std::vector<ModelInput> ofA = inputsToGive(*request.a, request.signatureA);
  const std::vector<ModelInput> ofB = inputsToGive(*request.b, request.signatureB);
  std::map<std::string, const ModelInput*> byName;
  for (const ModelInput& input : ofB) byName.emplace(bareName(input.name), &input);
  DimSizes fixed;
  std::vector<std::string> shownByFeeds;
  for (size_t i = 0; i < ofA.size(); ++i) {
    const ModelInput& input = ofA[i];
    const TensorRef ref{{.root = options.root}, input.value};
    if (options.feeds.contains(ref)) {
      for (const Dim dim : input.type.shape.value_or(Dims())) shownByFeeds.push_back(dim.name());
      continue;
    }
    const auto namesake = byName.find(bareName(input.name));
    const ModelInput* partner = namesake != byName.end()   ? namesake->second
                                : ofA.size() == ofB.size() ? &ofB[i]
                                                           : nullptr;
    if (partner == nullptr) continue;
    const ValueInfo& other = request.b->graphs[rootGraph(request.signatureB)].values[partner->value];
    if (const std::optional<Weight> sample = sampleFor(valueAt(*request.a, ref), input.type, other))
      options.samples.emplace(input.value, *sample);
    if (input.type.shape && partner->type.shape)
      addFixedSizes(*input.type.shape, *partner->type.shape, fixed);
  }
  for (const std::string& name : shownByFeeds) fixed.erase(name);
  options.dims.merge(fixed);
  return options;
}

}  // namespace opscope
