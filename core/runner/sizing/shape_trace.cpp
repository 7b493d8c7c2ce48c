#include "runner/sizing/shape_trace.h"

#include <algorithm>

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

ShapeTrace::ShapeTrace(const Model& model, const RunOptions& options, InputTypes inputs, const Task& task)
    : model_(model),
      options_{.root = options.root, .feeds = options.feeds},
      interpreter_(model, options_, builder_, program_) {
  interpreter_.setTask(task);
  interpreter_.setInputTypes(std::move(inputs));
  try {
    interpreter_.lowerEverything(interpreter_.root());
  } catch (const Abort& abort) {
    // What was found so far still holds. The node that was being lowered gets the blame.
    CallFrame& frame = interpreter_.root();
    const auto last = std::find_if(interpreter_.steps().rbegin(), interpreter_.steps().rend(),
                                   [&](const Interpreter::Step& step) { return step.place == &frame.place; });
    if (last != interpreter_.steps().rend()) frame.refusals[last->node] = abort.error.what();
  }
}

Inference ShapeTrace::inference() { return collect(interpreter_, interpreter_.root()); }

Slot ShapeTrace::slotOf(ValueId value) {
  const Value lowered = interpreter_.root().values[value];
  return lowered && lowered.object() == nullptr ? lowered.slot() : -1;
}

bool ShapeTrace::isConditional(const Instruction& instruction) const {
  if (instruction.origin < 0) return false;
  GraphId graph = options_.root;
  for (const Call& call : interpreter_.steps()[instruction.origin].place->scope.calls) {
    if (model_.graphs[graph].nodes[call.node].role != Role::Call) return true;
    graph = call.graph;
  }
  return false;
}

std::optional<Tensor> ShapeTrace::smallValue(Slot slot) {
  try {
    if (!isReal(program_.type(slot).dtype)) return std::nullopt;
    return builder_.tryEvaluate(Value(&builder_, slot));
  } catch (const Error&) {
    return std::nullopt;  // A run that needs it will say why.
  }
}

std::optional<double> ShapeTrace::uniformValue(Slot slot) {
  constexpr int mostViews = 16;
  for (int views = 0; views < mostViews; ++views) {
    if (const std::optional<Tensor> known = smallValue(slot)) {
      const std::vector<double> values = known->toDoubles();
      const bool isUniform = !values.empty() && std::ranges::count(values, values[0]) == std::ssize(values);
      return isUniform ? std::optional(values[0]) : std::nullopt;
    }
    const Instruction& instruction = program_.producer(slot);
    if (familyOf(instruction.primitive) != Family::View && !holds<prim::Cast>(instruction.primitive)) break;
    slot = instruction.operands[0];
  }
  return std::nullopt;
}

}  // namespace opscope
