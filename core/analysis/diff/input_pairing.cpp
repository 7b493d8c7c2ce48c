#include "analysis/diff/input_pairing.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "analysis/diff/namesakes.h"
#include "analysis/diff/sketch.h"
#include "base/text.h"
#include "engine/executor.h"
#include "runner/feeds.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

// Data that one model gets, on offer to the other.
struct Offer {
  std::vector<std::string> names;
  Tensor stored;
  Quantization quantization;
  bool isCut = false;  // It is fed to a tensor that is no input.
  bool taken = false;
};

bool fits(const Ints& shape, const Shape& wanted) {
  if (!wanted) return true;
  if (shape.size() != wanted->size()) return false;
  return std::equal(shape.begin(), shape.end(), wanted->begin(),
                    [](int64_t size, Dim dim) { return !dim.differsFrom(size); });
}

// The orders of the axes that give the wanted shape. Beside the first, only a move of the channels is likely.
std::vector<Ints> fittingLayouts(const Ints& shape, const TensorType& wanted) {
  std::vector<Ints> found;
  for (const Ints& permutation : layoutsOf(shape)) {
    if (fits(reordered(shape, permutation), wanted.shape) && (found.empty() || movesChannels(permutation)))
      found.push_back(permutation);
  }
  if (found.empty() && wanted.isConcrete() && withoutOnes(toInts(*wanted.shape)) == withoutOnes(shape))
    found.emplace_back();
  return found;
}

// The session quantizes real values where it must. Raw 8-bit pixels stay raw where the other side takes such.
Tensor valuesFor(const Offer& offer, const TensorType& wanted, const Quantization& quantization) {
  const bool wantsRawIntegers = isInteger(wanted.dtype) && quantization.empty();
  const bool same = offer.stored.dtype() == wanted.dtype && offer.quantization == quantization;
  return same || wantsRawIntegers ? offer.stored : realValues(offer.stored, offer.quantization);
}

class OfferTaker {
 public:
  OfferTaker(std::vector<Offer> offers, const Model& model, const Signature* signature, RunOptions options)
      : offers_(std::move(offers)),
        model_(model),
        scope_{.root = rootGraph(signature)},
        graph_(model.graphs[scope_.root]),
        inputs_(modelInputs(model, scope_.root, signature)),
        options_(std::move(options)) {
    for (Offer& offer : offers_) {
      for (const std::string& name : offer.names) byName_.try_emplace(bareName(name), &offer);
    }
  }

  std::vector<Feeding> take() {
    const bool isFedAlready = !options_.feeds.empty();
    for (const ModelInput& input : inputs_) {
      for (const std::string& name : {input.name, graph_.valueName(input.value)})
        takeByName(name, input.value, input.type);
    }
    // A cut in the middle of the other graph must cut this one at its namesake. So must an input that fits no
    // other.
    for (const bool cutsOnly : {true, false}) {
      for (ValueId value = 0; value < std::ssize(graph_.values) && !isFedAlready; ++value) {
        const auto offer = byName_.find(bareName(graph_.values[value].name));
        if (offer != byName_.end() && (offer->second->isCut || !cutsOnly))
          takeByName(graph_.values[value].name, value, std::nullopt);
      }
      if (cutsOnly) takeByOrder();
    }
    size_t ways = 1;
    for (const Taken& taken : taken_)
      ways = std::min(ways * taken.layouts.size(), threshold::mostInputLayouts);
    std::vector<Feeding> feedings;
    for (size_t way = 0; way < ways; ++way) feedings.push_back(feed(way));
    return feedings;
  }

 private:
  struct Taken {
    const Offer* offer;
    TensorRef tensor;
    TensorType type;
    std::vector<Ints> layouts;
    bool byName;
  };

  bool isOpen(ValueId value) const { return !options_.feeds.contains({scope_, value}); }

  bool tryTaking(Offer& offer, ValueId value, const TensorType& type, bool byName) {
    std::vector<Ints> layouts = fittingLayouts(offer.stored.shape(), type);
    if (layouts.empty()) return false;
    taken_.push_back({&offer, {scope_, value}, type, std::move(layouts), byName});
    options_.feeds[{scope_, value}] = valuesFor(offer, type, graph_.values[value].quantization);
    return offer.taken = true;
  }

  void takeByName(const std::string& name, ValueId value, std::optional<TensorType> type) {
    const auto found = byName_.find(bareName(name));
    if (found == byName_.end() || found->second->taken) return;
    if (!isOpen(value)) {
      found->second->taken = true;
      return;
    }
    if (!type) type = expectedType(model_, {scope_, value}, {});
    if (!tryTaking(*found->second, value, *type, true)) {
      malformed("{}: input {} is {}, which its namesake's {} does not fit", model_.path,
                inQuotes(graph_.valueName(value)), type->toString(), found->second->stored.type().toString());
    }
  }

  void takeByOrder() {
    std::deque<Offer*> free;
    for (Offer& offer : offers_) {
      if (!offer.taken) free.push_back(&offer);
    }
    for (const ModelInput& input : inputs_) {
      if (input.hasDefault || !isOpen(input.value)) continue;
      const auto found = std::ranges::find_if(
          free, [&](Offer* offer) { return tryTaking(*offer, input.value, input.type, false); });
      if (found != free.end()) free.erase(found);
    }
  }

  // `way` numbers the choices of layouts, with a digit for each input.
  Feeding feed(size_t way) const {
    Feeding feeding{options_};
    for (const Taken& taken : taken_) {
      const Ints& permutation = taken.layouts[way % taken.layouts.size()];
      way /= taken.layouts.size();
      Tensor& data = feeding.options.feeds.at(taken.tensor);
      data = OrderedTensor::rowMajor(data).transposed(permutation).inRowMajor();
      if (!fits(data.shape(), taken.type.shape)) data = data.reshaped(toInts(*taken.type.shape));
      feeding.movesAxes = feeding.movesAxes || !permutation.empty();
      const std::string change =
          !permutation.empty() ? ", with its axes in the order " + toString(permutation)
          : data.shape() != taken.offer->stored.shape() ? ", reshaped to " + toString(data.shape())
                                                        : "";
      if (taken.byName && change.empty()) continue;
      feeding.notes.push_back(fmt::format("input {} of {} gets the data of {}{}",
                                          inQuotes(qualifiedName(model_, taken.tensor)), model_.path,
                                          inQuotes(taken.offer->names[0]), change));
    }
    return feeding;
  }

  std::vector<Offer> offers_;
  const Model& model_;
  Scope scope_;
  const Graph& graph_;
  std::vector<ModelInput> inputs_;
  RunOptions options_;
  std::unordered_map<std::string, Offer*> byName_;
  std::vector<Taken> taken_;
};

// In the order in which the model lists its inputs, which pairs those that no name does; then the rest.
std::vector<Offer> offersOf(const Model& model, const Signature* signature,
                            std::map<TensorRef, Tensor> data) {
  std::vector<Offer> offers;
  const Scope scope{.root = rootGraph(signature)};
  for (const ModelInput& input : modelInputs(model, scope.root, signature)) {
    const TensorRef ref{scope, input.value};
    if (const auto entry = data.extract(ref))
      offers.push_back(
          {{input.name, qualifiedName(model, ref)}, entry.mapped(), valueAt(model, ref).quantization});
  }
  for (const auto& [ref, tensor] : data)
    offers.push_back({{qualifiedName(model, ref)}, tensor, valueAt(model, ref).quantization, true});
  return offers;
}

}  // namespace

std::vector<Feeding> feedLikeA(const ComparisonRequest& request, EngineSource& a, const Task& task) {
  const std::vector<Tensor> values =
      withContext(request.a->path, [&] { return a.session.run(a.inputs, task); });
  std::map<TensorRef, Tensor> data;
  for (size_t i = 0; i < values.size(); ++i) data.emplace(a.inputs[i], values[i]);
  RunOptions options{.root = rootGraph(request.signatureB),
                     .mayClipFeeds = true,  // A range that is too narrow is a finding.
                     .seed = request.options.seed,
                     .execution = request.options.execution,
                     .device = request.options.device};
  return OfferTaker(offersOf(*request.a, request.signatureA, std::move(data)), *request.b, request.signatureB,
                    std::move(options))
      .take();
}

std::vector<Feeding> feedFromDump(const ComparisonRequest& request) {
  const Scope scope{.root = rootGraph(request.signatureB)};
  std::map<TensorRef, Tensor> data;
  for (const ModelInput& input : modelInputs(*request.b, scope.root, request.signatureB)) {
    const auto found = request.dumpB->tensors.find({scope, input.value});
    if (found != request.dumpB->tensors.end()) data.emplace(found->first, found->second.load());
  }
  return OfferTaker(offersOf(*request.b, request.signatureB, std::move(data)), *request.a, request.signatureA,
                    request.options)
      .take();
}

}  // namespace opscope
