#pragma once

#include <deque>
#include <set>

#include "base/task.h"
#include "formats/lowering/rule_table.h"
#include "runner/interpreter/call_frame.h"
#include "runner/interpreter/work_budget.h"
#include "runner/session.h"

namespace opscope {

// Walks a model and has its format's rules build a program: for a run, or with a Builder that is not
// running, for shapes alone. It follows calls and dataflow control, and lowers each node at most once for
// each instance of its graph, when something first needs it.
class Interpreter {
 public:
  struct Step {
    const Place* place;
    NodeId node;
    std::vector<int32_t> inputSlots;
    std::vector<int32_t> outputSlots;
  };

  // `options.feeds` must fit their tensors already.
  Interpreter(const Model& model, const RunOptions& options, Builder& builder, const Program& program);

  void setTask(const Task& task) { task_ = &task; }
  const Task& task() const { return *task_; }
  CallFrame& root() { return *root_; }
  const std::deque<Step>& steps() const { return steps_; }
  const std::vector<RunNote>& notes() const { return notes_; }

  // These throw Abort past a limit and Cancelled on request, after which the interpreter is spent.
  void lowerValue(CallFrame& frame, ValueId value);
  void lowerNode(CallFrame& frame, NodeId node);
  void lowerEverything(CallFrame& frame);
  // Gives a lowered node's graphs their frames, if its loop was rolled.
  void unrollNode(CallFrame& frame, NodeId id);

  // The writes that whoever reads a lowered value has seen.
  static Writes writesAt(const CallFrame& frame, ValueId value);
  // The tensor or object that a raw value stands for. Throws UpstreamFailure.
  Value read(Value raw, const Writes& writes);
  Value failure(const Error& error);

  bool rollsGraphs = true;
  bool hasTriedRolling = false;

 private:
  friend class NodeLowering;

  // Something that must be lowered before something else.
  struct Need {
    enum class Kind : uint8_t { Value, Node, Loop } kind;
    int32_t id;
    bool expanded = false;
  };

  // traversal.cpp
  void satisfy(CallFrame& frame, std::vector<Need> needs, Iteration& iteration);
  bool expand(CallFrame& frame, Need need, const Iteration& iteration, std::vector<Need>& needs);
  std::unique_ptr<CallFrame> makeFrame(Place& place);
  Values call(CallFrame& caller, Call call, Values arguments, Writes& writes);

  // nodes.cpp
  void finishNode(CallFrame& frame, NodeId id, Iteration& iteration);
  Value gatherPredecessors(CallFrame& frame, NodeId id, const Iteration& iteration);
  Values compute(CallFrame& frame, NodeId id, Iteration& iteration);
  Values computeOrFail(CallFrame& frame, NodeId id, Iteration& iteration);
  Value withoutResult(const CallFrame& frame, NodeId id, size_t output, Value obstacle);

  // dataflow.cpp
  Values lowerSwitch(const NodeView& node);
  Values lowerMerge(CallFrame& frame, NodeId id, Iteration& iteration);
  Values lowerEnter(const NodeView& node, const Iteration& iteration);
  void runLoop(CallFrame& frame, LoopId id);

  // rolling.cpp
  bool tryRolling(CallFrame& frame, NodeId id, const std::function<void()>& work);
  void requireUnrolled() const;  // For what makes one iteration differ from the next.

  // sources.cpp
  void placeFeeds();
  Value rounded(Value value);
  Value given(const Weight& data);
  Value source(CallFrame& frame, ValueId id);
  Value variable(CallFrame& frame, ValueId id);
  Value generatedInput(const CallFrame& frame, ValueId id);
  void note(RunNote::Kind kind, const TensorRef& tensor, const std::string& text);

  const Model& model_;
  const RunOptions& options_;
  Builder& builder_;
  const Program& program_;
  const RuleTable& rules_;
  const Task* task_ = &Task::none();

  std::map<GraphId, Loops> loops_;
  Place rootPlace_;
  std::unique_ptr<CallFrame> root_;
  std::map<ValueId, TensorType> inputTypes_;
  Value dead_;
  std::deque<Step> steps_;
  WorkBudget work_;
  int64_t writeCount_ = 0;
  int attempts_ = 0;  // At rolling a loop, one inside the other.

  std::map<std::string, Weight> fedVariables_;
  std::map<std::string, Weight> storedVariables_;
  std::map<std::string, Value> variables_;
  std::map<std::string, size_t> variableNumbers_;
  std::map<int32_t, Value> rounded_;  // By the slot before rounding, and by its own.
  std::vector<RunNote> notes_;
  std::set<std::string> noted_;
};

// Whether a value comes from lowering its producer, as opposed to being given, stored or generated.
bool isComputed(const CallFrame& frame, ValueId value);

// Whether a Merge's input is the edge that closes the loop of this iteration.
bool isBackEdge(const CallFrame& frame, ValueId input, const Iteration& iteration);

}  // namespace opscope
