#include "analysis/diff/input_pairing.h"

#include <algorithm>

#include "analysis/diff/metrics.h"
#include "analysis/diff/pairing.h"
#include "base/text.h"
#include "runner/feeds.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

// Data that one model gets, on offer to the other.
struct Offer {
  std::vector<std::string> names;
  Tensor stored;
  Quantization quantization;
  bool taken = false;
};

bool fits(const Ints& shape, const Shape& wanted) {
  if (!wanted) return true;
  if (shape.size() != wanted->size()) return false;
  return std::equal(shape.begin(), shape.end(), wanted->begin(),
                    [](int64_t size, Dim dim) { return !dim.differsFrom(size); });
}

// The tensor in the wanted shape, if reordering its axes or dropping those of size 1 gives that.
std::optional<Tensor> arrange(const Tensor& tensor, const TensorType& wanted) {
  for (const Ints& permutation : layoutsOf(tensor.shape())) {
    if (fits(reordered(tensor.shape(), permutation), wanted.shape)) return reordered(tensor, permutation);
  }
  const bool sameButForOnes =
      wanted.isConcrete() && withoutOnes(toInts(*wanted.shape)) == withoutOnes(tensor.shape());
  return sameButForOnes ? std::optional(tensor.reshaped(toInts(*wanted.shape))) : std::nullopt;
}

// The session quantizes real values where it must. Raw 8-bit pixels stay raw where the other side takes such.
Tensor valuesFor(const Offer& offer, const TensorType& wanted, const Quantization& quantization) {
  const bool wantsRawIntegers = isInteger(wanted.dtype) && quantization.empty();
  const bool same = offer.stored.dtype() == wanted.dtype && offer.quantization == quantization;
  if (same || wantsRawIntegers) return offer.stored;
  return offer.quantization.empty() ? offer.stored : realValues(offer.stored, offer.quantization);
}

std::map<TensorRef, Tensor> takeOffers(std::vector<Offer> offers, const Model& model,
                                       const Signature* signature, const std::map<TensorRef, Tensor>& given,
                                       std::vector<std::string>& notes) {
  const Scope scope{.root = rootGraph(signature)};
  const Graph& graph = model.graphs[scope.root];
  std::map<TensorRef, Tensor> feeds = given;
  const auto take = [&](Offer& offer, const TensorRef& tensor, const TensorType& type, bool byName) {
    const std::optional<Tensor> data =
        arrange(valuesFor(offer, type, valueAt(model, tensor).quantization), type);
    const std::string name = inQuotes(qualifiedName(model, tensor));
    if (!data && byName) {
      malformed("{}: input {} is {}, which its namesake's {} does not fit", model.path, name, type.toString(),
                offer.stored.type().toString());
    }
    if (!data) return;
    offer.taken = true;
    feeds[tensor] = *data;
    if (!byName || data->shape() != offer.stored.shape()) {
      notes.push_back(fmt::format(
          "input {} of {} gets the data of {}{}", name, model.path, inQuotes(offer.names[0]),
          data->shape() != offer.stored.shape() ? ", rearranged to " + toString(data->shape()) : ""));
    }
  };
  const auto isCalled = [](const Offer& offer, const std::string& name) {
    return std::any_of(offer.names.begin(), offer.names.end(),
                       [&](const std::string& own) { return bareName(own) == bareName(name); });
  };
  const std::vector<ModelInput> inputs = modelInputs(model, scope.root, signature);
  for (const bool byName : {true, false}) {
    for (const ModelInput& input : inputs) {
      for (Offer& offer : offers) {
        const bool named = isCalled(offer, input.name) || isCalled(offer, graph.valueName(input.value));
        if (offer.taken || feeds.contains({scope, input.value}) || (byName ? !named : input.hasDefault))
          continue;
        take(offer, {scope, input.value}, input.type, byName);
      }
    }
  }
  // What is left cuts the other graph in the middle, and so must cut this one at its namesake.
  for (Offer& offer : offers) {
    for (ValueId value = 0; value < std::ssize(graph.values) && !offer.taken && given.empty(); ++value) {
      if (isCalled(offer, graph.values[value].name))
        take(offer, {scope, value}, expectedType(model, {scope, value}, {}), true);
    }
  }
  return feeds;
}

std::vector<std::string> namesOf(const Model& model, const Signature* signature, const TensorRef& tensor) {
  std::vector<std::string> names = {qualifiedName(model, tensor)};
  for (const Signature::Port& port :
       signature != nullptr ? signature->inputs : std::vector<Signature::Port>()) {
    if (tensor.scope.calls.empty() && port.value == tensor.value) names.insert(names.begin(), port.key);
  }
  return names;
}

}  // namespace

RunOptions feedLikeA(const ComparisonRequest& request, RunSide& a, std::vector<std::string>& notes,
                     const Task& task) {
  std::vector<TensorRef> used;
  for (const auto& [ref, tensor] : request.options.feeds) used.push_back(ref);
  for (const RunNote& note : a.session.notes()) {
    if (note.kind == RunNote::Kind::GeneratedInput) used.push_back(note.tensor);
  }
  // Inputs that no name pairs are paired in the order in which the models list them.
  const std::vector<ModelInput> inputs = modelInputs(*request.a, request.options.root, request.signatureA);
  const auto position = [&](const TensorRef& ref) {
    return std::find_if(inputs.begin(), inputs.end(),
                        [&](const ModelInput& input) { return input.value == ref.value; });
  };
  std::stable_sort(used.begin(), used.end(),
                   [&](const TensorRef& x, const TensorRef& y) { return position(x) < position(y); });
  const std::vector<Tensor> data = a.session.run(used, task);
  std::vector<Offer> offers;
  for (size_t i = 0; i < used.size(); ++i) {
    offers.push_back({namesOf(*request.a, request.signatureA, used[i]), data[i],
                      valueAt(*request.a, used[i]).quantization});
  }
  RunOptions options = request.options;
  options.root = rootGraph(request.signatureB);
  options.dims.clear();
  options.feeds = takeOffers(offers, *request.b, request.signatureB, {}, notes);
  return options;
}

RunOptions feedFromDump(const ComparisonRequest& request, const DumpSide& dump,
                        std::vector<std::string>& notes) {
  std::vector<Offer> offers;
  for (const auto& [value, data] : dump.inputs) {
    const TensorRef ref{{.root = rootGraph(request.signatureB)}, value};
    offers.push_back(
        {namesOf(*request.b, request.signatureB, ref), data.load(), valueAt(*request.b, ref).quantization});
  }
  RunOptions options = request.options;
  options.feeds = takeOffers(offers, *request.a, request.signatureA, options.feeds, notes);
  return options;
}

}  // namespace opscope
