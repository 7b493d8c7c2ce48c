#include "base/limits.h"
#include "formats/lowering/control/control_flow.h"
#include "model/describe.h"
#include "runner/interpreter/interpreter.h"

// Switch, Merge and the loops built from them, for TensorFlow 1 and SameDiff.
namespace opscope {
namespace {

// What each node of a loop gave in the last iteration in which it ran.
class LastResults {
 public:
  LastResults(CallFrame& frame, const Loop& loop, Value dead)
      : frame_(frame), loop_(loop), dead_(dead), outcomes_(loop.nodes.size()) {
    for (const NodeId node : loop.nodes) {
      for (const ValueId output : frame.graph.nodes[node].outputs) {
        if (output != noId && isComputed(frame, output)) values_.emplace_back(output, dead);
      }
    }
    for (NodeOutcome& outcome : outcomes_) outcome = {.progress = Progress::Done, .obstacle = dead};
  }

  void startIteration() {
    for (const NodeId node : loop_.nodes) frame_.nodes[node] = {};
    for (const LoopId nested : loop_.nested) frame_.loopProgress[nested] = Progress::Untouched;
    for (const auto& [value, last] : values_) frame_.values[value] = {};
  }

  void keepLive() {
    for (size_t i = 0; i < loop_.nodes.size(); ++i) {
      const NodeOutcome& outcome = frame_.nodes[loop_.nodes[i]];
      if (outcome.obstacle == dead_ || outcome.progress != Progress::Done) continue;
      const int64_t iterations = outcomes_[i].iterations + std::max<int64_t>(outcome.iterations, 1);
      outcomes_[i] = outcome;
      outcomes_[i].iterations = iterations;
    }
    for (auto& [value, last] : values_) {
      if (frame_.values[value] && frame_.values[value] != dead_) last = frame_.values[value];
    }
  }

  void failAll(Value failure) {
    for (NodeOutcome& outcome : outcomes_) outcome.obstacle = failure;
    for (auto& [value, last] : values_) last = failure;
  }

  void publish() {
    for (size_t i = 0; i < loop_.nodes.size(); ++i) frame_.nodes[loop_.nodes[i]] = outcomes_[i];
    for (const auto& [value, last] : values_) frame_.values[value] = last;
  }

 private:
  CallFrame& frame_;
  const Loop& loop_;
  Value dead_;
  std::vector<NodeOutcome> outcomes_;
  std::vector<std::pair<ValueId, Value>> values_;
};

// Hands the NextIteration values on. Gives whether the loop goes on.
bool carryOver(const CallFrame& frame, Iteration& iteration, Value dead, bool running) {
  iteration.carried.clear();
  bool left = false;
  for (const NodeId id : frame.loops.loops[iteration.loop].nodes) {
    const Node& node = frame.graph.nodes[id];
    const NodeOutcome& outcome = frame.nodes[id];
    if (frame.loops.of(id) != iteration.loop || outcome.obstacle == dead) continue;
    left = left || node.role == Role::Exit;
    if (node.role == Role::NextIteration && !node.outputs.empty() && node.outputs[0] != noId) {
      iteration.carried[node.outputs[0]] = {frame.values[node.outputs[0]], outcome.writes};
    }
  }
  const bool unsettled = std::exchange(iteration.widened, false) || iteration.number == 0;
  return !iteration.carried.empty() && (running ? !left : unsettled);
}

}  // namespace

Values Interpreter::lowerSwitch(const NodeView& node) {
  const Value data = node.rawInput(0);
  const std::optional<bool> taken = truthOf(builder_, node.input(1));
  return {taken == true ? dead_ : data, taken == false ? dead_ : data};
}

Values Interpreter::lowerEnter(const NodeView& node, const Iteration& iteration) {
  const bool arrives = iteration.number == 0 || node.flag("is_constant", false);
  return {arrives ? node.rawInput(0) : dead_};
}

Values Interpreter::lowerMerge(CallFrame& frame, NodeId id, Iteration& iteration) {
  const Node& node = frame.graph.nodes[id];
  NodeOutcome& outcome = frame.nodes[id];
  Value merged;
  int position = 0;
  bool closesLoop = false;
  // A stored tensor that no node gives cannot die with its branch, so it yields to the other branch's result.
  const auto isStored = [&](int i) {
    const ValueInfo& info = frame.graph.values[node.inputs[i]];
    return info.producer == noId && info.weight.has_value();
  };
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const ValueId input = node.inputs[i];
    Value arrived = input == noId ? Value() : frame.values[input];
    if (isBackEdge(frame, input, iteration)) {
      closesLoop = true;
      const Iteration::Carried& carried = iteration.carried[input];
      arrived = carried.value;
      outcome.writes = outcome.writes.merged(carried.writes);
    }
    if (!arrived || arrived == dead_) continue;
    if (builder_.running() && merged) {
      if (merged.as<Failure>() != nullptr || (isStored(i) && !isStored(position))) continue;
      if (arrived.as<Failure>() == nullptr && arrived != merged && isStored(i) == isStored(position)) {
        unsupported("more than one input arrives, so the result would be a matter of timing");
      }
    }
    merged = builder_.running() ? arrived : joinValues(builder_, merged, arrived);
    position = i;
  }
  if (closesLoop && !builder_.running()) {
    Value& before = iteration.merged[id];
    merged = joinValues(builder_, before, merged);
    iteration.widened = std::exchange(before, merged) != merged || iteration.widened;
  }
  if (!merged || merged.as<Failure>() != nullptr) {
    outcome.obstacle = merged ? merged : dead_;
    return {};
  }
  return {merged, builder_.running() ? builder_.scalar(DType::Int32, position)
                                     : builder_.unknown({DType::Int32, Dims()})};
}

void Interpreter::runLoop(CallFrame& frame, LoopId id) {
  const Loop& loop = frame.loops.loops[id];
  std::vector<Need> needs;
  for (auto node = loop.nodes.rbegin(); node != loop.nodes.rend(); ++node)
    needs.push_back({Need::Kind::Node, *node});
  LastResults last(frame, loop, dead_);
  for (Iteration iteration{.loop = id};; ++iteration.number) {
    last.startIteration();
    satisfy(frame, needs, iteration);
    last.keepLive();
    if (!carryOver(frame, iteration, dead_, builder_.running())) break;
    if (iteration.number == limits::loopIterations) {
      last.failAll(failure(Error(
          ErrorKind::Limit,
          fmt::format("{}: its loop has not ended after {} iterations, which is the limit",
                      describeNode(model_, {frame.place.scope, loop.nodes[0]}), limits::loopIterations))));
      break;
    }
  }
  last.publish();
  frame.loopProgress[id] = Progress::Done;
}

}  // namespace opscope
