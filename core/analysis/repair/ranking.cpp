#include "analysis/repair/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/diff/measure.h"
#include "analysis/diff/wording.h"
#include "analysis/repair/layers.h"
#include "base/counted.h"
#include "base/parallel.h"
#include "base/text.h"
#include "model/origin.h"
#include "tensor/buffers.h"

// Each layer's own error is put into a run of A that is otherwise exact, and followed to the outputs.
// Restoring it in B instead would change how all later layers round, and that noise would drown the small
// gains. That errors of different layers may cancel is left out: it is far from linear, and counting on it
// gave worse orders on ResNet-18.
namespace opscope {
namespace {

constexpr size_t layersAtOnce = 8;
constexpr int samplesToSplit = 3;

// The runs of one layer.
enum Trial : uint8_t { WholeError, OnlyActivations, OutliersClipped, TrialCount };

Tensor roundedTo(const Tensor& real, const Grid& grid) {
  std::vector<double> values = real.toDoubles();
  for (double& value : values)
    value = std::clamp(std::nearbyint(value / grid.step) * grid.step, grid.lowest, grid.highest);
  return Tensor::fromDoubles(DType::Float32, real.shape(), values);
}

// With `steps` steps from the lowest to the highest value, but for the share `clipped` at each end.
Grid gridFitting(const Tensor& real, double steps, double clipped) {
  std::vector<double> values = real.toDoubles();
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  values.push_back(0);
  const auto valueAtRank = [&](size_t rank) {
    std::nth_element(values.begin(), values.begin() + static_cast<ptrdiff_t>(rank), values.end());
    return values[rank];
  };
  const auto skipped = static_cast<size_t>(std::ceil(clipped * static_cast<double>(values.size() - 1)));
  const double lowest = std::min(valueAtRank(skipped), 0.0),
               highest = std::max(valueAtRank(values.size() - 1 - skipped), 0.0);
  return {std::max((highest - lowest) / steps, 1e-30), lowest, highest};
}

// One output of A, and how far B's is from it.
struct Probe {
  size_t tensor = 0;
  bool isLabel = false;
  std::vector<double> exact;
  std::vector<double> error;
  double signal = 0;

  std::vector<double> errorOf(const Tensor& other) const {
    std::vector<double> apart = other.toDoubles();
    for (size_t i = 0; i < apart.size(); ++i) {
      const bool agrees = apart[i] == exact[i] || isLeftOut(exact[i], apart[i], true);
      // What is not finite counts as far as the whole signal, so that the sums stay finite.
      apart[i] = agrees                               ? 0
                 : isLabel                            ? 1
                 : std::isfinite(apart[i] - exact[i]) ? apart[i] - exact[i]
                                                      : std::sqrt(signal);
    }
    return apart;
  }
  double share(const std::vector<double>& apart) const {
    return std::inner_product(apart.begin(), apart.end(), apart.begin(), 0.0) / signal;
  }
};

class SampleTrials {
 public:
  SampleTrials(const PairedModels& models, std::map<TensorRef, Ranker::Sums>& sums, bool splits,
               const Task& task)
      : a_(*models.a), b_(*models.b), layers_(models), sums_(sums), splits_(splits), task_(task) {
    std::set<size_t> needed;
    for (const OutputMatch& output : models.pairing.outputs) {
      if (!output.match || !layers_.matches.contains(models.pairing.matches[*output.match].a)) continue;
      const size_t tensor = models.pairing.matches[*output.match].a;
      if (needed.insert(tensor).second) probes.push_back({tensor, a_.tensors[tensor].isLabel()});
    }
    if (probes.empty()) unsupported("no output of A has a partner in B, so there is nothing to rank by");
    for (const Layer& layer : layers_.all) {
      needed.insert(layer.match->a);
      needed.insert(layer.starts.begin(), layer.starts.end());
    }
    readB(needed);
    std::vector<size_t> outputs;
    for (const Probe& probe : probes) outputs.push_back(probe.tensor);
    const TensorReader readA = a_.read(outputs, task);
    for (Probe& probe : probes) {
      probe.exact = readA(probe.tensor).inRowMajor().toDoubles();
      for (const double value : probe.exact)
        probe.signal += probe.isLabel ? 1 : isLeftOut(value, value, true) ? 0 : value * value;
      probe.signal = std::max(probe.signal, 1e-30);
      probe.error = probe.errorOf(ofB_.at(probe.tensor));
    }
  }

  void run() {
    const std::span<const Layer> all = layers_.all;
    for (size_t done = 0; done < all.size(); done += layersAtOnce) {
      task_.report("Trying each layer", static_cast<double>(done) / static_cast<double>(all.size()));
      tryOut(all.subspan(done, std::min(layersAtOnce, all.size() - done)));
    }
  }

  std::vector<Probe> probes;

 private:
  void readB(const std::set<size_t>& inA) {
    std::vector<size_t> inB;
    inB.reserve(inA.size());
    for (const size_t tensor : inA) inB.push_back(layers_.matches.at(tensor)->b);
    const TensorReader read = b_.read(inB, task_);
    for (const size_t tensor : inA) {
      const Match& match = *layers_.matches.at(tensor);
      ofB_[tensor] =
          read(match.b).transposed(match.permutation).inRowMajor().reshaped(a_.tensors[tensor].shape);
    }
  }

  Ranker::Sums& sumsOf(const Layer& layer) {
    const auto [entry, isNew] = sums_.try_emplace(a_.tensors[layer.match->a].ref);
    if (!isNew) return entry->second;
    const ValueInfo* weight = largestWeightOf(*a_.model, layer.nodesA);
    entry->second = {{.tensorA = entry->first,
                      .tensorB = b_.tensors[layer.match->b].ref,
                      .a = layer.a,
                      .b = layer.b,
                      .weights = weight != nullptr ? weight->weight->size() : 0}};
    entry->second.hasRoundedWeights = layer.roundsWeights;
    entry->second.leftByChannels = leftByChannelScales(layer, *a_.model, *b_.model);
    return entry->second;
  }

  // What A's nodes make of B's inputs, each after `prepare`.
  Tensor onInputsOfB(const Layer& layer, const std::function<Tensor(const Tensor&)>& prepare) {
    std::map<size_t, OrderedTensor> given;
    for (const size_t start : layer.starts)
      given[start] =
          OrderedTensor::rowMajor(a_.tensors[start].isLabel() ? ofB_.at(start) : prepare(ofB_.at(start)));
    return a_.recompute(layer.match->a, given, task_).inRowMajor();
  }

  // The layer's result with exact weights: as B rounds activations, and with outliers left out of the range.
  std::map<Trial, Tensor> withRoundedActivations(const Layer& layer, const Tensor& exact,
                                                 Ranker::Sums& sums) {
    constexpr double outliers = 1e-3, dynamicSteps = 255;
    const Grid& grid = b_.tensors[layer.match->b].grid;
    const bool isDynamic = grid.step == 0 && layer.starts.size() == 1 &&
                           std::ranges::any_of(layer.nodesB, [&](const NodeRef& node) {
                             return nodeAt(*b_.model, node).op.starts_with("DynamicQuantize");
                           });
    sums.isSplit = isDynamic || grid.step > 0 ||
                   (!layer.roundsInside && b_.tensors[layer.match->b].stored == Precision::Full);
    if (!isDynamic && grid.step == 0) return {};
    const Tensor& rounded = isDynamic ? ofB_.at(layer.starts[0]) : exact;
    const Grid used = isDynamic ? gridFitting(rounded, dynamicSteps, 0) : grid;
    const Grid narrow = gridFitting(rounded, (used.highest - used.lowest) / used.step, outliers);
    const auto on = [&](const Grid& steps) {
      return isDynamic ? onInputsOfB(layer, [&](const Tensor& input) { return roundedTo(input, steps); })
                       : roundedTo(exact, steps);
    };
    sums.saturation = std::max(sums.saturation, clampedTo(rounded, used).second);
    std::map<Trial, Tensor> results{{OnlyActivations, on(used)}};
    if (narrow.step * 3 > used.step) return results;
    sums.clipAt = std::max({sums.clipAt, narrow.highest, -narrow.lowest});
    results[OutliersClipped] = on(narrow);
    return results;
  }

  // Gives the trials that it has started.
  std::set<Trial> inject(const Layer& layer, int firstRun, EngineSource::Replay& replay) {
    const size_t tensor = layer.match->a;
    Ranker::Sums& sums = sumsOf(layer);
    const OrderedTensor ofA = replay.value(tensor, 0);
    const Tensor exact = layer.starts.empty() ? ofA.inRowMajor() : onInputsOfB(layer, std::identity());
    const double own = measureDifference(exact, ofB_.at(tensor), {}).relative();
    if (own < 1e-6) return {};
    sums.own += std::min(own * own, 1e6);
    std::map<Trial, Tensor> results =
        splits_ ? withRoundedActivations(layer, exact, sums) : std::map<Trial, Tensor>();
    if (!layer.roundsWeights) results.erase(OnlyActivations);
    results[WholeError] = ofB_.at(tensor);
    const auto likeA = [&](const Tensor& values) {
      return OrderedTensor::rowMajor(values).laidOutLike(ofA).data;
    };
    std::set<Trial> started;
    for (const auto& [trial, result] : results) {
      replay.replace(tensor, firstRun + trial,
                     {withOwnError(ofA.data, likeA(exact), likeA(result), false), ofA.order});
      started.insert(trial);
    }
    return started;
  }

  void measure(const Layer& layer, const std::set<Trial>& started, int firstRun, const Probe& probe,
               EngineSource::Replay& replay) {
    Ranker::Sums& sums = sumsOf(layer);
    std::map<Trial, double> effects;
    for (const Trial trial : started)
      effects[trial] = probe.share(probe.errorOf(replay.value(probe.tensor, firstRun + trial).inRowMajor()));
    sums.effect += effects[WholeError];
    if (!splits_) return;
    const double ofActivations = effects[layer.roundsWeights ? OnlyActivations : WholeError];
    sums.effectWhenSplit += effects[WholeError];
    sums.ofActivations += ofActivations;
    sums.whenClipped += started.contains(OutliersClipped) ? effects[OutliersClipped] : ofActivations;
  }

  void tryOut(std::span<const Layer> layers) {
    // In A's order, a tensor is changed before it is read.
    std::multimap<size_t, std::pair<bool, size_t>> events;
    for (size_t i = 0; i < layers.size(); ++i) events.insert({layers[i].match->a, {false, i}});
    for (size_t i = 0; i < probes.size(); ++i) events.insert({probes[i].tensor, {true, i}});
    std::vector<size_t> watched;
    watched.reserve(events.size());
    for (const auto& event : events) watched.push_back(event.first);
    const auto firstRunOf = [](size_t layer) { return 1 + static_cast<int>(layer) * TrialCount; };
    EngineSource::Replay replay(a_, watched, firstRunOf(layers.size()), task_);
    std::vector<std::set<Trial>> started(layers.size());
    for (const auto& [tensor, event] : events) {
      const auto [isProbe, number] = event;
      if (!isProbe) started[number] = inject(layers[number], firstRunOf(number), replay);
      for (size_t i = 0; isProbe && i < layers.size(); ++i)
        measure(layers[i], started[i], firstRunOf(i), probes[number], replay);
      replay.release(tensor);
    }
  }

  EngineSource& a_;
  TensorSource& b_;
  Layers layers_;
  std::map<TensorRef, Ranker::Sums>& sums_;
  bool splits_;
  const Task& task_;
  std::map<size_t, Tensor> ofB_;  // By A's tensor, in A's shape.
};

std::string cureFor(const Ranker::Sums& sums, double fromWeights) {
  constexpr double muchLess = 0.3, notableSaturation = 1e-3;
  if (fromWeights >= 0.5) {
    const double left = sums.leftByChannels.value_or(1);
    return left > muchLess ? ""
                           : fmt::format("per-channel scales would leave {} of the weights' error",
                                         percent(std::sqrt(left)));
  }
  if (sums.whenClipped < muchLess * sums.ofActivations)
    return fmt::format("clipping outliers at {:.3g} would leave {} of the activations' error", sums.clipAt,
                       percent(std::sqrt(sums.whenClipped / sums.ofActivations)));
  return sums.saturation > notableSaturation
             ? fmt::format("up to {} of its values lie outside its range; calibrate on such inputs",
                           percent(sums.saturation))
             : "";
}

}  // namespace

void Ranker::add(const ComparisonRequest& request, std::vector<std::string>& notes, const Task& task) {
  if (!request.runtimeB.name.empty()) wrongUsage("layers are ranked on opscope's engine, not in a runtime");
  const ThreadCount threads(request.options.execution.threads);
  const BufferReuse reuse;
  ComparisonRequest repeated = request;
  repeated.options.execution.keepsWeights = true;
  const PairedModels models(repeated, notes, task);
  SampleTrials trials(models, sums_, samples_++ < samplesToSplit, task);
  trials.run();
  for (const Probe& probe : trials.probes) error_ += probe.share(probe.error);
  outputs_ += static_cast<int>(trials.probes.size());
}

Ranking Ranker::result() const {
  Ranking ranking{.error = std::sqrt(error_ / std::max(outputs_, 1)), .samples = samples_};
  double allEffects = 0;
  for (const auto& [tensor, sums] : sums_) allEffects += sums.effect;
  for (const auto& [tensor, sums] : sums_) {
    if (sums.own == 0) continue;
    RankedLayer& layer = ranking.layers.emplace_back(sums.layer);
    layer.gain = allEffects > 0 ? sums.effect / allEffects : 0;
    layer.effect = std::sqrt(sums.effect / outputs_);
    layer.ownError = std::sqrt(sums.own / samples_);
    if (sums.effectWhenSplit == 0 || (!sums.isSplit && sums.hasRoundedWeights)) continue;
    layer.fromWeights = std::max(1 - sums.ofActivations / sums.effectWhenSplit, 0.0);
    layer.cure = cureFor(sums, *layer.fromWeights);
  }
  std::ranges::stable_sort(ranking.layers, std::greater(), &RankedLayer::gain);
  return ranking;
}

std::string nameInA(const RankedLayer& layer, const Model& a) {
  return layer.a ? qualifiedName(a, *layer.a) : qualifiedName(a, layer.tensorA);
}
std::string nameInB(const RankedLayer& layer, const Model& b) {
  return layer.b ? qualifiedName(b, *layer.b) : qualifiedName(b, layer.tensorB);
}

Finding findingOf(const Ranking& ranking, const Model& a) {
  constexpr size_t mostListed = 10;
  if (ranking.layers.empty()) return {{"No layer of B is coarser than A's, so there is nothing to rank."}};
  Finding finding{{fmt::format(
      "The outputs' error is {} over {}. Restoring a layer would remove about this share of its square:",
      percent(ranking.error), counted(ranking.samples, "sample"))}};
  for (const RankedLayer& layer :
       std::span(ranking.layers).first(std::min(ranking.layers.size(), mostListed))) {
    Statement& statement = finding.details.emplace_back(
        Statement{fmt::format("{}: {:.0f}%", inQuotes(nameInA(layer, a)), 100 * layer.gain), layer.tensorA});
    if (layer.a) statement.subject = *layer.a;
    if (layer.fromWeights)
      statement.text += *layer.fromWeights >= 0.5 ? ", mostly from weights" : ", mostly from activations";
    if (!layer.cure.empty()) statement.text += "; " + layer.cure;
  }
  return finding;
}

diagram::Overlay rankingOverlay(const Ranking& ranking, ModelSide side) {
  diagram::Overlay overlay{.title = "Gain if restored", .unit = diagram::Overlay::Unit::Share};
  for (const RankedLayer& layer : ranking.layers) {
    if (const std::optional<NodeRef>& node = side == ModelSide::A ? layer.a : layer.b)
      overlay.entries.push_back({*node, layer.gain});
  }
  return overlay;
}

}  // namespace opscope
