#include "analysis/nan/nan_hunt.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/masks.h"
#include "analysis/nan/origin_tracker.h"
#include "analysis/tensor_stream.h"
#include "base/parallel.h"
#include "engine/device.h"
#include "tensor/buffers.h"
#include "tensor/flat_index.h"

namespace opscope {
namespace {

// Other inputs may well give four times as much.
constexpr double nearLimitShare = 0.25;

class Hunt {
 public:
  // `recurrent` collects the nodes that are loops, for a second hunt in which they are unrolled.
  Hunt(Session& session, const std::vector<TensorRef>& outputs, std::set<NodeRef>& recurrent,
       const Task& task)
      : session_(session), outputs_(outputs), recurrent_(recurrent), task_(task) {
    for (const TensorRef& output : outputs) ends_.push_back(session.lower(output, task));
    ends_.insert(ends_.end(), session.decidingSlots().begin(), session.decidingSlots().end());
    report_.roundedTo = session.options().roundTo;
    report_.generatedInputs =
        std::ranges::count(session.notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
    findPlaces();
  }

  NanReport run() {
    std::vector<Slot> watched;
    watched.reserve(places_.size());
    for (const auto& [slot, place] : places_) watched.push_back(slot);
    std::map<Slot, float> worstAtEnd;
    for (const Slot end : ends_) {
      if (end >= 0 && worstAtEnd.emplace(end, 0).second && !places_.contains(end)) watched.push_back(end);
    }
    watched.insert(watched.end(), loopChecks_.begin(), loopChecks_.end());
    std::ranges::sort(watched);
    Device& device = *session_.executor().device();
    SlotWalk walk(program(), session_.executor(), watched, 1, task_);
    OriginTracker tracker(program(), walk, device);
    std::set<Slot> pending(watched.begin(), watched.end());
    walk.onDropped = [&](Slot slot) { tracker.forget(slot); };
    walk.onComputed = [&](Slot slot) {
      if (loopChecks_.contains(slot) && device.download(walk.value(slot).buffer).at(0) == 0)
        throw NonFiniteInLoop();
      const Statistics figures = scan(walk.value(slot).buffer, device);
      tracker.follow(slot, figures.nan + figures.inf > 0 || hasUnrolledSteps(slot),
                     places_.contains(slot) && !places_.at(slot).computed);
      if (worstAtEnd.contains(slot)) worstAtEnd[slot] = tracker.worstMark(slot);
      if (const float mark = places_.contains(slot) ? tracker.worstMark(slot) : 0; mark > 0)
        marks_[slot] = mark;
      note(slot, figures);
      if (pending.erase(slot) > 0) walk.release(slot);
    };
    // Stored tensors are scanned as they are first read, so that they do not wait in memory.
    for (const bool stored : {false, true}) {
      for (const Slot slot : watched) {
        task_.report("Scanning tensors",
                     1 - static_cast<double>(pending.size()) / static_cast<double>(watched.size()));
        if (pending.contains(slot) && (stored || !places_.contains(slot) || places_.at(slot).computed))
          walk.require(slot);
      }
    }
    conclude(worstAtEnd, tracker.origins);
    return std::move(report_);
  }

 private:
  const Program& program() const { return session_.program(); }

  bool isComputed(Slot slot) const {
    const Instruction& instruction = program().producer(slot);
    if (instruction.origin < 0 || std::holds_alternative<prim::Input>(instruction.primitive)) return false;
    return nodeAt(session_.model(), session_.step(instruction.origin).node).role != Role::Constant;
  }

  // NaN may come and go between the steps of a recurrent op, and leave a finite result that is wrong.
  bool hasUnrolledSteps(Slot slot) const {
    const StepNumber origin = program().producer(slot).origin;
    return loopChecks_.empty() && !recurrent_.empty() && origin >= 0 &&
           recurrent_.contains(session_.step(origin).node);
  }

  void findLoops(const std::vector<bool>& needed) {
    for (Slot slot = 0; slot < std::ssize(needed); ++slot) {
      const Instruction& instruction = program().producer(slot);
      if (!needed[slot] || !holds<prim::Loop>(instruction.primitive)) continue;
      loopChecks_.insert(instruction.results.back());
      recurrent_.insert(session_.step(instruction.origin).node);
    }
  }

  // The slots that are tensors of the model, as opposed to steps of one node's rule.
  void findPlaces() {
    const std::vector<bool> needed = ancestorsOf(program(), ends_);
    findLoops(needed);
    const auto add = [&](Slot slot, const TensorRef& tensor, const NodeRef& node) {
      if (slot < 0 || !needed[slot] || places_.contains(slot) || !isReal(program().type(slot).dtype)) return;
      if (!isFloat(program().type(slot).dtype) && !isComputed(slot)) return;
      // A stored tensor that is a node of its own answers for itself.
      const NodeId producer = valueAt(session_.model(), tensor).producer;
      places_[slot] = {tensor, producer == noId ? node : NodeRef{tensor.scope, producer}, isComputed(slot)};
    };
    for (const NodeResult& result : distinctResults(session_))
      add(result.slot, result.tensor, session_.step(result.step).node);
    for (StepNumber origin = 0; origin < session_.stepCount(); ++origin) {
      const Session::Step step = session_.step(origin);
      const std::vector<ValueId>& inputs = nodeAt(session_.model(), step.node).inputs;
      for (size_t i = 0; i < inputs.size(); ++i)
        add(step.inputSlots[i], {step.node.scope, inputs[i]}, step.node);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) add(ends_[i], outputs_[i], {outputs_[i].scope, noId});
  }

  // Most tensors need no figures, and a search is several times quicker.
  Statistics scan(const Tensor& buffer, Device& device) const {
    const bool isWanted = isFloat(buffer.dtype()) &&
                          (report_.roundedTo != DType::Float32 || device.nonFinite(buffer, 0, task_));
    return isWanted ? device.statistics(buffer) : Statistics{.count = buffer.size()};
  }

  void note(Slot slot, const Statistics& figures) {
    if (!isFloat(program().type(slot).dtype)) return;
    const auto place = places_.find(slot);
    if (place == places_.end()) {
      if (figures.nan + figures.inf > 0) innerFigures_[slot] = figures;
      return;
    }
    place->second.statistics = figures;
    ++report_.tensorsChecked;
    // A clamped mask or bound lies at the limit on purpose.
    const double top = highestValue(report_.roundedTo);
    const double magnitude = std::max(isMaskValue(figures.min) ? 0 : -figures.min,
                                      !place->second.computed && figures.max == top ? 0 : figures.max);
    if (report_.roundedTo != DType::Float32 && magnitude >= nearLimitShare * top)
      largest_[place->second.tensor] = std::max(largest_[place->second.tensor], magnitude);
  }

  // A piece inside a rule goes by its node; one that no node made, by the next tensor.
  NanOrigin placeOf(Slot slot) const {
    if (places_.contains(slot)) return places_.at(slot);
    const StepNumber step = program().producer(slot).origin;
    const auto later = places_.upper_bound(slot);
    NanOrigin place =
        later != places_.end() ? later->second : NanOrigin{outputs_[0], {outputs_[0].scope, noId}};
    if (step >= 0 && !outputsOf(session_.model(), session_.step(step).node).empty())
      place = {outputsOf(session_.model(), session_.step(step).node)[0], session_.step(step).node, true};
    place.statistics = innerFigures_.contains(slot) ? innerFigures_.at(slot) : Statistics();
    return place;
  }

  NanOrigin describe(const TrackedOrigin& origin) const {
    NanOrigin place = placeOf(origin.piece);
    place.unrounded = origin.unrounded;
    place.narrowType = origin.narrowType;
    return place;
  }

  NanReport::Sample sampleOf(const Element& element) const {
    return {places_.at(element.slot).tensor,
            unflatten(toInts(*program().type(element.slot).shape), element.index), element.value};
  }

  void blame(const TrackedOrigin& origin) {
    report_.culprit = describe(origin);
    if (origin.hiddenAt >= 0 && program().producer(origin.hiddenAt).origin >= 0)
      report_.hiddenAt = session_.step(program().producer(origin.hiddenAt).origin).node;
    if (!origin.example || !places_.contains(origin.piece)) return;
    report_.result = sampleOf(*origin.example);
    for (const Element& cause : origin.causes) {
      if (places_.contains(cause.slot)) report_.causes.push_back(sampleOf(cause));
    }
  }

  void conclude(const std::map<Slot, float>& worstAtEnd, const std::vector<TrackedOrigin>& origins) {
    float worst = 0;
    for (size_t i = 0; i < ends_.size(); ++i) {
      const float mark = ends_[i] < 0 ? 0 : worstAtEnd.at(ends_[i]);
      if (mark == 0) continue;
      worst = std::max(worst, mark);
      if (i >= outputs_.size()) {
        report_.decidesControlFlow = true;
        continue;
      }
      report_.affectedOutputs.push_back(outputs_[i]);
      const Statistics figures = placeOf(ends_[i]).statistics;
      report_.outputsAreFinite = report_.outputsAreFinite && figures.nan + figures.inf == 0;
    }
    std::set<TensorRef> listed;
    if (worst > 0) {
      blame(origins[Mark::origin(worst)]);
      listed.insert(report_.culprit->tensor);
      for (const auto& [slot, mark] : marks_) {
        const NanOrigin& place = places_.at(slot);
        if (mark != worst || !place.computed) continue;
        bool& isFinite = report_.path.try_emplace(place.node, true).first->second;
        isFinite = isFinite && place.statistics.nan + place.statistics.inf == 0;
      }
    }
    for (const TrackedOrigin& origin : origins) {
      if (origin.leavesPiece && places_.contains(origin.piece) &&
          listed.insert(places_.at(origin.piece).tensor).second)
        report_.otherOrigins.push_back(describe(origin));
    }
    for (const auto& [tensor, magnitude] : largest_) report_.nearLimit.push_back({tensor, magnitude});
    std::ranges::stable_sort(report_.nearLimit, std::greater(), &NanReport::Magnitude::largest);
  }

  Session& session_;
  const std::vector<TensorRef>& outputs_;
  std::set<NodeRef>& recurrent_;
  const Task& task_;
  std::vector<Slot> ends_;  // The outputs, then all that decided which nodes run.
  std::map<Slot, NanOrigin> places_;
  std::map<Slot, float> marks_;  // The worst in each place that has any.
  std::set<Slot> loopChecks_;    // Whether all values in all steps of a recurrent op are finite.
  std::map<Slot, Statistics> innerFigures_;
  std::map<TensorRef, double> largest_;
  NanReport report_;
};

}  // namespace

NanReport huntNan(Session& session, const std::vector<TensorRef>& outputs, const Task& task) {
  const ThreadCount threads(session.options().execution.threads);
  const BufferReuse reuse;
  session.unroll(Unrolling::Graphs, task);
  std::set<NodeRef> recurrent;
  try {
    return Hunt(session, outputs, recurrent, task).run();
  } catch (const NonFiniteInLoop&) {
    session.unroll(Unrolling::Everything, task);
    return Hunt(session, outputs, recurrent, task).run();
  }
}

}  // namespace opscope
