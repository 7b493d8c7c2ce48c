#include <algorithm>

#include "engine/loop_tracer.h"
#include "runner/interpreter/interpreter.h"

// The attempt to lower a node's loop as one primitive, and the way back from it.
namespace opscope {
namespace {

void forgetCalls(CallFrame& frame, NodeId node) {
  for (const GraphId graph : frame.graph.nodes[node].calledGraphs()) frame.calls.erase({node, graph});
}

}  // namespace

// Whatever goes wrong is left for the unrolled loop to report, in its own words and only if it gets there.
bool Interpreter::tryRolling(CallFrame& frame, NodeId id, const std::function<void()>& work) {
  if (!rollsGraphs || !builder_.running() || frame.loops.of(id) != noId || frame.place.unrolled.contains(id))
    return false;
  hasTriedRolling = true;
  bool& isRolled = frame.nodes[id].isRolled;
  struct Attempt {
    int& count;
    ~Attempt() { --count; }
  } const attempt{++attempts_};
  try {
    work();
    isRolled = true;
  } catch (const NotRollable&) {
    isRolled = false;
  } catch (const UpstreamFailure&) {
    isRolled = false;
  } catch (const Error&) {
    isRolled = false;
  }
  forgetCalls(frame, id);
  // Or a loop inside others would try again in each of their iterations.
  if (!isRolled) frame.place.unrolled.insert(id);
  return isRolled;
}

void Interpreter::requireUnrolled() const {
  if (attempts_ > 0) throw NotRollable();
}

// An attempt has no effects, so the node can be lowered again. Its readers keep the results that it has.
void Interpreter::unrollNode(CallFrame& frame, NodeId id) {
  if (!std::exchange(frame.nodes[id].isRolled, false)) return;
  frame.place.unrolled.insert(id);
  const Values values = frame.values;
  Iteration outside;
  finishNode(frame, id, outside);
  frame.values = values;
}

}  // namespace opscope
