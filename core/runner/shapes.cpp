#include "runner/shapes.h"

#include <algorithm>

#include "engine/program.h"
#include "runner/interpreter/interpreter.h"

namespace opscope {
namespace {

TensorType typeShown(Interpreter& interpreter, const CallFrame& frame, ValueId id) {
  const ValueInfo& info = frame.graph.values[id];
  Value value = frame.values[id];
  if (value && value.as<VariableHandle>() != nullptr) {
    try {
      value = interpreter.read(value, Interpreter::writesAt(frame, id));
    } catch (const UpstreamFailure&) {
      value = {};
    }
  }
  if (!value || value.as<Dead>() != nullptr || value.as<Failure>() != nullptr) {
    return info.weight ? info.weight->type() : TensorType{.dtype = info.declared.dtype};
  }
  TensorType type = value.type();
  if (type.dtype == DType::Unknown) type.dtype = info.declared.dtype;
  return type;
}

Inference collect(Interpreter& interpreter, const CallFrame& frame) {
  Inference inference{.graph = frame.place.scope.graph(), .refusals = frame.refusals};
  inference.types.reserve(frame.values.size());
  for (ValueId id = 0; id < std::ssize(frame.values); ++id)
    inference.types.push_back(typeShown(interpreter, frame, id));
  for (const NodeOutcome& outcome : frame.nodes) inference.flops.push_back(outcome.flops);
  for (const auto& [call, inner] : frame.calls) {
    if (inner) inference.calls[call] = collect(interpreter, *inner);
  }
  return inference;
}

}  // namespace

Inference inferShapes(const Model& model, GraphId root, const DimSizes& dims, const Task& task) {
  const RunOptions options{.root = root, .dims = dims};
  Program program;
  Builder builder(program);
  Interpreter interpreter(model, options, builder, program);
  interpreter.setTask(task);
  try {
    interpreter.lowerEverything(interpreter.root());
  } catch (const Abort& abort) {
    // What was found so far still holds. The node that was being lowered gets the blame.
    CallFrame& frame = interpreter.root();
    const auto last = std::find_if(interpreter.steps().rbegin(), interpreter.steps().rend(),
                                   [&](const Interpreter::Step& step) { return step.place == &frame.place; });
    if (last != interpreter.steps().rend()) frame.refusals[last->node] = abort.error.what();
  }
  return collect(interpreter, interpreter.root());
}

}  // namespace opscope
