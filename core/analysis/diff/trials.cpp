#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "analysis/diff/measure.h"
#include "tensor/element_blocks.h"

// Measures what one node's own error does to the outputs.
namespace opscope {

Tensor withOwnError(const Tensor& ofA, const Tensor& onInputsOfB, const Tensor& ofB, bool isLabel) {
  Tensor moved = Tensor::uninitialized(
      isLabel || ofA.dtype() == DType::Float64 ? ofA.dtype() : DType::Float32, ofA.shape());
  constexpr int64_t blockSize = 1024;
  std::array<double, blockSize> a, fed, b;
  for (int64_t start = 0; start < ofA.size(); start += blockSize) {
    const int64_t count = std::min(blockSize, ofA.size() - start);
    readDoubles(ofA, start, count, a.data());
    readDoubles(onInputsOfB, start, count, fed.data());
    readDoubles(ofB, start, count, b.data());
    for (int64_t i = 0; i < count; ++i) {
      if (fed[i] == b[i] || isLeftOut(fed[i], b[i], true)) continue;
      a[i] = isLabel || !std::isfinite(a[i] - fed[i]) ? b[i] : a[i] - fed[i] + b[i];
    }
    writeDoubles(moved, start, count, a.data());
  }
  return moved;
}

void Measurer::tryOut(const std::vector<size_t>& pairs, const std::vector<Assessment>& assessments) {
  const auto isTrusted = [&](size_t a) { return leader_[a] && assessments[*leader_[a]].isOneTensor; };
  std::vector<std::vector<size_t>> boundaries;
  std::set<size_t> needed(pairs.begin(), pairs.end());
  for (const size_t pair : pairs) {
    for (const size_t a : boundaries.emplace_back(a_.nearest(result.pairs[pair].match.a, isTrusted)))
      needed.insert(*leader_[a]);
  }
  std::vector<size_t> inB;
  inB.reserve(needed.size());
  for (const size_t pair : needed) inB.push_back(result.pairs[pair].match.b);
  task_.report("Trying the suspects");
  std::map<size_t, OrderedTensor> ofB;
  const TensorReader readB = b_.read(inB, task_);
  for (const size_t pair : needed) ofB[pair] = takeFromB(readB, pair);

  // Each pair has a run of its own, after one that is left as it is. In A's order, a tensor is changed before
  // it is read.
  std::multimap<size_t, std::pair<bool, size_t>> events;
  for (size_t i = 0; i < pairs.size(); ++i) events.insert({result.pairs[pairs[i]].match.a, {false, i}});
  for (size_t i = 0; i < result.probes.size(); ++i)
    events.insert({result.pairs[result.probes[i]].match.a, {true, i}});
  std::vector<size_t> inA;
  inA.reserve(events.size());
  for (const auto& [a, event] : events) inA.push_back(a);
  EngineSource::Replay replay(a_, inA, static_cast<int>(pairs.size()) + 1, task_);

  const auto change = [&](size_t a, int run) {
    std::map<size_t, OrderedTensor> given;
    for (const size_t before : boundaries[run]) given[before] = ofB.at(*leader_[before]);
    const OrderedTensor own = replay.value(a, run + 1);
    const Tensor onInputsOfB = a_.recompute(a, given, task_).laidOutLike(own).data;
    const Tensor moved = withOwnError(own.data, onInputsOfB, ofB.at(pairs[run]).laidOutLike(own).data,
                                      result.pairs[pairs[run]].isLabel);
    replay.replace(a, run + 1, {moved, own.order});
  };
  const auto look = [&](size_t a, size_t probe, int run) {
    const PairMeasurement& at = result.pairs[probe];
    const Tensor before = replay.value(a, 0).inRowMajor(), after = replay.value(a, run + 1).inRowMajor();
    const Difference figures = measureDifference(before, after, policy_.elements());
    result.pairs[pairs[run]].effects.push_back(
        measureOutput(before, after, figures, at.isLabel, at.precision).worst());
  };
  for (const auto& [a, event] : events) {
    const auto [isProbe, number] = event;
    if (!isProbe) change(a, static_cast<int>(number));
    for (int run = 0; isProbe && run < std::ssize(pairs); ++run) look(a, result.probes[number], run);
    replay.release(a);
  }
}

}  // namespace opscope
