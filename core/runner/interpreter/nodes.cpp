#include "base/limits.h"
#include "engine/default_input.h"
#include "engine/program.h"
#include "model/describe.h"
#include "runner/interpreter/interpreter.h"
#include "runner/model_summary.h"

// Lowers one node whose predecessors have been lowered.
namespace opscope {

class NodeLowering : public NodeView {
 public:
  NodeLowering(Interpreter& interpreter, CallFrame& frame, NodeId id)
      : interpreter_(interpreter),
        frame_(frame),
        id_(id),
        origin_(static_cast<StepNumber>(interpreter.steps_.size() - 1)) {}

  const Model& model() const override { return interpreter_.model_; }
  const Graph& graph() const override { return frame_.graph; }
  const Node& node() const override { return frame_.graph.nodes[id_]; }

  Value read(Value raw) const override { return interpreter_.read(raw, writes()); }

  Values call(GraphId graph, const Values& arguments) const override {
    interpreter_.task().throwIfCancelled();
    Values results = interpreter_.call(frame_, {id_, graph}, arguments, writes());
    interpreter_.builder_.setOrigin(origin_);
    return results;
  }

  bool tryRolling(const std::function<void()>& work) const override {
    const bool isRolled = interpreter_.tryRolling(frame_, id_, work);
    interpreter_.builder_.setOrigin(origin_);
    return isRolled;
  }

  void assign(Value handle, Value value) const override {
    interpreter_.requireUnrolled();
    Builder& builder = interpreter_.builder_;
    // Shape inference lowers both sides of a branch, so it must not believe what one of them writes.
    if (!builder.running() && value.object() == nullptr) value = builder.unknown(value.type());
    writes() = writes().with(variable(handle).number, ++interpreter_.writeCount_, value);
  }

  bool isVariable(Value raw) const override { return raw && raw.as<VariableHandle>() != nullptr; }

  bool isInitialized(Value handle) const override {
    return variable(handle).initial || writes().latest(variable(handle).number);
  }

  uint64_t seed() const override {
    uint64_t hash = 0xcbf29ce484222325 ^ interpreter_.options_.seed;  // FNV-1a: the same on every platform.
    for (const char letter : qualifiedName(model(), NodeRef{frame_.place.scope, id_})) {
      hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    }
    return hash;
  }

  int64_t repetition() const override {
    interpreter_.requireUnrolled();
    if (!repetition_) repetition_ = frame_.place.repetitions[id_]++;
    return *repetition_;
  }

  void note(const std::string& text) const override {
    const std::vector<TensorRef> outputs = outputsOf(model(), {frame_.place.scope, id_});
    interpreter_.note(RunNote::Kind::Op, outputs.empty() ? TensorRef{frame_.place.scope} : outputs[0],
                      describeNode(model(), {frame_.place.scope, id_}) + ": " + text);
  }

 private:
  Value valueOfInput(int index) const override {
    return node().inputs[index] == noId ? Value() : frame_.values[node().inputs[index]];
  }

  Writes& writes() const { return frame_.nodes[id_].writes; }

  const VariableHandle& variable(Value handle) const {
    if (const auto* held = handle.as<VariableHandle>()) return *held;
    read(handle);  // A failure further up is the better message.
    if (!interpreter_.builder_.running()) throw NotKnown();
    malformed("expected a variable, but got {}", handle.type().toString());
  }

  Interpreter& interpreter_;
  CallFrame& frame_;
  NodeId id_;
  StepNumber origin_;
  mutable std::optional<int64_t> repetition_;
};

namespace {

bool addsUnknown(const ProgramWriter& writer, size_t firstInstruction) {
  for (size_t i = firstInstruction; i < writer.program().instructions.size(); ++i) {
    const Instruction& instruction = writer.program().instructions[i];
    if (holds<prim::Unknown>(instruction.primitive) && !writer.variesInLoop(instruction.results[0])) return true;
  }
  return false;
}

int32_t tensorSlot(Value value) { return value && value.object() == nullptr ? value.slot() : -1; }

}  // namespace

Value Interpreter::failure(const Error& error) {
  if (std::ssize(program_.instructions) >= limits::primitivesPerRun) throw Abort{error};
  return builder_.object(std::make_shared<Failure>(error));
}

// Collects the writes that the node has seen, and gives whatever keeps it from running at all.
Value Interpreter::gatherPredecessors(CallFrame& frame, NodeId id, const Iteration& iteration) {
  const Node& node = frame.graph.nodes[id];
  Writes writes = frame.writesBefore;
  Value obstacle;
  bool dead = false;
  bool cyclic = false;
  for (const ValueId input : node.inputs) {
    if (input == noId || (node.role == Role::Merge && isBackEdge(frame, input, iteration))) continue;
    cyclic = cyclic || !frame.values[input];
    dead = dead || frame.values[input] == dead_;
    if (frame.values[input] != dead_) writes = writes.merged(writesAt(frame, input));
  }
  for (const NodeId control : node.controlInputs) {
    const NodeOutcome& outcome = frame.nodes[control];
    cyclic = cyclic || outcome.progress != Progress::Done;
    dead = dead || outcome.obstacle == dead_;
    if (outcome.obstacle && outcome.obstacle != dead_) obstacle = outcome.obstacle;
    writes = writes.merged(outcome.writes);
  }
  frame.nodes[id].writes = std::move(writes);
  if (cyclic) malformed("it depends on its own result through a cycle that is not a loop");
  return dead && node.role != Role::Merge ? dead_ : obstacle;
}

Values Interpreter::compute(CallFrame& frame, NodeId id, Iteration& iteration) {
  const Node& node = frame.graph.nodes[id];
  const NodeLowering view(*this, frame, id);
  switch (node.role) {
    case Role::Switch: return lowerSwitch(view);
    case Role::Merge: return lowerMerge(frame, id, iteration);
    case Role::Enter: return lowerEnter(view, iteration);
    case Role::Exit:
    case Role::NextIteration: return {view.rawInput(0)};
    case Role::Input: return node.inputs.empty() ? Values() : Values{markAsInput(view.rawInput(0))};
    case Role::Variable: return {};
    default: break;
  }
  const ValueId first = node.outputs.empty() ? noId : node.outputs[0];
  if (node.role == Role::Constant && first != noId && frame.graph.values[first].weight) {
    return isComputed(frame, first) ? Values{source(frame, first)} : Values();
  }
  if (node.role == Role::Call && node.calledGraphs().size() == 1)
    return view.call(node.calledGraphs()[0], view.rawInputs());
  const Rule* rule = rules_.find(node.domain, node.op);
  if (rule == nullptr) {
    if (node.role == Role::Call) malformed("the model lacks the function that it calls");
    unsupported("{}", opRefusal(model_.formatId, node.domain, node.op));
  }
  const size_t firstInstruction = program_.instructions.size();
  Values results = (*rule)(builder_, view);
  const std::string unread = firstUnread(node, view.reads(), rules_.hasNoEffect());
  // A rule that only tells the shape of its result need not have read what the values depend on.
  if (!unread.empty() && !addsUnknown(builder_.writer(), firstInstruction))
    unsupported("{} is not implemented", unread);
  return results;
}

// Gives the node's results, or none and sets its obstacle.
Values Interpreter::computeOrFail(CallFrame& frame, NodeId id, Iteration& iteration) {
  Value& obstacle = frame.nodes[id].obstacle;
  const auto refuse = [&](const Error& error) {
    frame.refusals[id] = error.what();
    if (builder_.running()) obstacle = failure(atNode(model_, {frame.place.scope, id}, error));
  };
  try {
    obstacle = gatherPredecessors(frame, id, iteration);
    if (!obstacle) return compute(frame, id, iteration);
  } catch (const UpstreamFailure& upstream) {
    obstacle = upstream.failure;
  } catch (const Error& error) {
    refuse(error);
  } catch (const NotKnown& unknown) {
    if (builder_.running()) refuse(Error(ErrorKind::Unsupported, unknown.what()));
  } catch (const std::logic_error& error) {
    // A checked access has failed. Whether the node is wrong or its rule, the rule should have said so.
    refuse(Error(ErrorKind::Internal, std::string("opscope's rule for this op has a fault, and may not have "
                                                  "expected the node's inputs or attributes: ") +
                                          error.what()));
  }
  return {};
}

Value Interpreter::withoutResult(const CallFrame& frame, NodeId id, size_t output, Value obstacle) {
  if (obstacle) return obstacle;
  const Node& node = frame.graph.nodes[id];
  if (builder_.running()) {
    return failure(
        Error(ErrorKind::Unsupported, fmt::format("{}: opscope does not compute its output {}",
                                                  describeNode(model_, {frame.place.scope, id}), output)));
  }
  // Stored shapes of inner tensors are often stale, so they count only where no rule could know better.
  const TensorType& declared = frame.graph.values[node.outputs[output]].declared;
  const bool hasRule = rules_.find(node.domain, node.op) != nullptr;
  return builder_.unknown(hasRule ? TensorType{.dtype = declared.dtype} : declared);
}

void Interpreter::finishNode(CallFrame& frame, NodeId id, Iteration& iteration) {
  work_.spend(1);
  if (steps_.size() % 256 == 0) task().report(builder_.running() ? "Running" : "Inferring shapes");
  const Node& node = frame.graph.nodes[id];
  const auto origin = static_cast<StepNumber>(steps_.size());
  Step& step = steps_.emplace_back(Step{&frame.place, id, {}, {}});
  builder_.setOrigin(origin);
  frame.refusals.erase(id);
  const size_t firstInstruction = program_.instructions.size();

  Values results = computeOrFail(frame, id, iteration);

  NodeOutcome& outcome = frame.nodes[id];
  outcome.progress = Progress::Done;
  outcome.step = origin;
  results.resize(node.outputs.size());
  builder_.setOrigin(origin);
  for (Value& result : results) result = rounded(result);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId output = node.outputs[i];
    if (output == noId || !isComputed(frame, output) || frame.graph.values[output].producer != id) continue;
    frame.values[output] = results[i] ? results[i] : withoutResult(frame, id, i, outcome.obstacle);
  }
  if (builder_.running()) {
    for (const ValueId input : node.inputs)
      step.inputSlots.push_back(input == noId ? -1 : tensorSlot(frame.values[input]));
    for (const Value result : results) step.outputSlots.push_back(tensorSlot(result));
    return;
  }
  outcome.flops = 0;
  for (size_t i = firstInstruction; i < program_.instructions.size(); ++i) {
    const Instruction& instruction = program_.instructions[i];
    if (instruction.origin == origin && !builder_.writer().variesInLoop(instruction.results[0]))
      outcome.flops += countFlops(program_, instruction);
  }
}

}  // namespace opscope
